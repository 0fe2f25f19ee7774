"""Words that go to the wrong speaker, and how many speakers are found, on the longer recordings."""

from pathlib import Path

from speaker_audio import CHAPTERS, mono, spliced
from speaker_bench import SHARED, Bench, table
from speaker_scores import evaluate

CLINIC = SHARED / "speech/clinic/CAR0001.mp3"
REFERENCES = {
    CLINIC: SHARED / "speech/clinic/CAR0001.turns.tsv",
    SHARED / "speech/simulated/six-readers.opus": SHARED / "speech/simulated/six-readers.turns.tsv",
    # Two Justices' turns, joined. The reference is the whole argument.
    SHARED / "corpus/scotus/85-1088-bench.mp3": SHARED / "corpus/scotus/raw/85-1088.oyez.json",
}
MOST_WRONG_AT_CLINIC = 0.02
MOST_WRONG_IN_HOUR = 0.015


def judge(bench: Bench, references: dict[Path, Path], limits: dict[str, float]) -> None:
    """One whose stem is in `limits` must have the right count, and no greater share of wrong words."""
    bench.transcribe(list(references))
    rows = []
    for audio, reference in references.items():
        score = evaluate(bench.args.binary, bench.transcript(audio), reference)
        words, found, speakers = score["words"], score["found"], score["reference"]
        wrong = f"{words['rate']:.2%} ({words['wrong']} of {words['judged']})"
        rows.append([audio.stem, str(speakers), str(found), wrong])
        if limit := limits.get(audio.stem):
            is_met = words["judged"] > 0 and words["rate"] <= limit
            bench.aim(is_met, f"at most {limit:.1%} of words wrong in {audio.stem}", wrong)
            bench.aim(found == speakers, f"{speakers} speakers in {audio.stem}", str(found))
    table(["Recording", "Speakers", "Found", "Words with the wrong speaker"], rows)


def conversations(bench: Bench) -> None:
    references = {mono(audio, bench.scratch): REFERENCES[audio] for audio in bench.chosen(list(REFERENCES))}
    judge(bench, references, {CLINIC.stem: MOST_WRONG_AT_CLINIC})


def readers(bench: Bench) -> None:
    chapters = bench.chosen(CHAPTERS)
    bench.transcribe(chapters)
    found = {chapter.stem: bench.speakers(chapter) for chapter in chapters}
    table(["Chapter", "Speakers found"], [[name, str(count)] for name, count in found.items()])
    right = sum(count == 1 for count in found.values())
    bench.aim(right == len(found), "one speaker in each chapter", f"in {right} of {len(found)}")


def hour(bench: Bench) -> None:
    audio, reference = spliced(bench.scratch, bench.args.minutes)
    judge(bench, {audio: reference}, {audio.stem: MOST_WRONG_IN_HOUR})
