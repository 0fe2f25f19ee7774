"""The time and the memory that labelling adds to a transcription, and how they grow with its length."""

import statistics
from dataclasses import astuple

from measure import Usage
from speaker_audio import spliced
from speaker_bench import Bench, table
from speaker_scores import ROOT
from speaker_words import REFERENCES

CLIP = ROOT / "assets/check.ogg"
# Random weights, and so small that labelling is most of the work.
TINY = str(ROOT / "tests/fixtures/parakeet-tdt")
MOST_ADDED_TIME = 1 / 3
MOST_ADDED_MIB = 300
TIMES_LONGER, MOST_TIMES_SLOWER = 10, 12
# The most that pyannote's design embeds: three speakers for each second, in 256 floats.
EMBEDDINGS_MIB_A_MINUTE = 60 * 3 * 256 * 4 / 2**20

COLUMNS = ["Seconds", "CPU seconds", "Peak MiB"]
RUNS = {False: "Without labels", True: "With labels"}


def cells(usage: Usage) -> list[str]:
    return [f"{usage.seconds:.1f}", f"{usage.cpu_seconds:.1f}", f"{usage.peak_mib:,.0f}"]


def beside_transcription(bench: Bench) -> None:
    """On the clinic's interview. The two go first in turn, so that a drift of the machine favours neither."""
    audio = bench.chosen(list(REFERENCES))[0]
    # A first run converts and checks the models.
    bench.transcribe([CLIP])
    usages: dict[bool, list[Usage]] = {False: [], True: []}
    for number in range(bench.args.rounds):
        for labelled in (False, True) if number % 2 == 0 else (True, False):
            usages[labelled].append(bench.transcribe([audio], labelled))
    medians = {
        labelled: Usage(*map(statistics.median, zip(*map(astuple, own), strict=True)))
        for labelled, own in usages.items()
    }
    rows = [
        [RUNS[labelled], *cells(medians[labelled]), ", ".join(f"{it.seconds:.1f}" for it in own)]
        for labelled, own in usages.items()
    ]
    table([f"{audio.stem}, medians", *COLUMNS, "Each run's seconds"], rows)
    time = medians[True].seconds / medians[False].seconds - 1
    memory = medians[True].peak_mib - medians[False].peak_mib
    bench.aim(time <= MOST_ADDED_TIME, "labels add at most a third to the time", f"{time:.1%}")
    bench.aim(memory <= MOST_ADDED_MIB, f"labels add at most {MOST_ADDED_MIB} MiB", f"{memory:.0f} MiB")


def scaling(bench: Bench) -> None:
    """A transcript grows too, so each length is also run without labels, and that growth is taken off."""
    short, long = bench.args.minutes, bench.args.minutes * TIMES_LONGER
    bench.transcribe([CLIP], model=TINY)
    usages, rows = {}, []
    for minutes in (short, long):
        audio, _ = spliced(bench.scratch, minutes)
        for labelled, name in RUNS.items():
            usage = usages[minutes, labelled] = bench.transcribe([audio], labelled, TINY)
            rows.append([name, f"{minutes:g}", *cells(usage), str(bench.speakers(audio))])
    table(["The tiny model, with random weights", "Minutes", *COLUMNS, "Speakers found"], rows)

    slower = usages[long, True].seconds / usages[short, True].seconds
    aim = f"{TIMES_LONGER} times the length takes at most {MOST_TIMES_SLOWER} times as long"
    bench.aim(slower <= MOST_TIMES_SLOWER, aim, f"{slower:.1f} times")
    added = {it: usages[it, True].peak_mib - usages[it, False].peak_mib for it in (short, long)}
    growth, allowed = added[long] - added[short], EMBEDDINGS_MIB_A_MINUTE * (long - short)
    whole = usages[long, True].peak_mib - usages[short, True].peak_mib
    aim = f"the memory that labels add grows by at most the embeddings' {allowed:.0f} MiB"
    bench.aim(growth <= allowed, aim, f"{growth:.0f} MiB, and the whole peak by {whole:.0f}")
