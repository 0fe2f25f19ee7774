"""Words that go to the wrong speaker, and how many speakers are found, on the longer recordings."""

from pathlib import Path

from speaker_audio import CHAPTERS, mono, spliced
from speaker_bench import SHARED, Bench, table
from speaker_scores import evaluate

CLINIC = SHARED / "speech/clinic/CAR0001.mp3"
COURT = SHARED / "corpus/scotus/85-1088-bench.mp3"
REFERENCES = {
    CLINIC: SHARED / "speech/clinic/CAR0001.turns.tsv",
    SHARED / "speech/simulated/six-readers.opus": SHARED / "speech/simulated/six-readers.turns.tsv",
    COURT: SHARED / "corpus/scotus/85-1088-bench.utterances.tsv",
}
# The Court's recording is one Justice's turns, and from this one on another's.
SECOND_JUSTICE = 7
# The clinic's transcript has this for one "D:", so its table gives 27 of the doctor's words to the patient.
STRAY_MARK = " D; "
MOST_WRONG_AT_CLINIC = 0.02
MOST_WRONG_IN_HOUR = 0.015
COLUMNS = ["Recording", "Speakers", "Found", "Words with the wrong speaker"]


def judge(bench: Bench, name: str, audio: Path, reference: Path, limit: float | None = None) -> list[str]:
    """A row of a table. With a `limit`, it must have the right count, and no greater share of wrong words."""
    score = evaluate(bench.args.binary, bench.transcript(audio), reference)
    words, found, speakers = score["words"], score["found"], score["reference"]
    wrong = f"{words['rate']:.2%} ({words['wrong']} of {words['judged']})"
    if limit:
        is_met = words["judged"] > 0 and words["rate"] <= limit
        bench.aim(is_met, f"at most {limit:.1%} of words wrong in {name}", wrong)
        bench.aim(found == speakers, f"{speakers} speakers in {name}", str(found))
    return [name, str(speakers), str(found), wrong]


def conversations(bench: Bench) -> None:
    recordings = {audio: mono(audio, bench.scratch) for audio in bench.chosen(list(REFERENCES))}
    bench.transcribe(list(recordings.values()))
    rows, own = [], bench.scratch / "reference.tsv"
    for audio in recordings:
        text = REFERENCES[audio].read_text(encoding="utf-8")
        if audio == COURT:
            header, *turns = text.splitlines()
            labelled = [f"{turn}\t{int(index >= SECOND_JUSTICE)}" for index, turn in enumerate(turns)]
            text = "\n".join([f"{header}\tspeaker", *labelled])
        own.write_text(text, encoding="utf-8")
        rows.append(judge(bench, audio.stem, audio, own))
        if audio == CLINIC:
            own.write_text(text.replace(STRAY_MARK, "\n\t\tD\t"), encoding="utf-8")
            name = f"{audio.stem} with its reference's stray mark mended"
            rows.append(judge(bench, name, audio, own, MOST_WRONG_AT_CLINIC))
    table(COLUMNS, rows)


def readers(bench: Bench) -> None:
    chapters = bench.chosen(CHAPTERS)
    bench.transcribe(chapters)
    found = {chapter.stem: bench.speakers(chapter) for chapter in chapters}
    table(["Chapter", "Speakers found"], [[name, str(count)] for name, count in found.items()])
    right = sum(count == 1 for count in found.values())
    bench.aim(right == len(found), "one speaker in each chapter", f"in {right} of {len(found)}")


def hour(bench: Bench) -> None:
    audio, reference = spliced(bench.scratch, bench.args.minutes)
    bench.transcribe([audio])
    table(COLUMNS, [judge(bench, audio.stem, audio, reference, MOST_WRONG_IN_HOUR)])
