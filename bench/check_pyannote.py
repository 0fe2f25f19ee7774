"""Checks that `transcribe eval` gives the diarization error that pyannote.metrics does.

Seeded random turns, and each RTTM file that is named, are scored against damaged copies of themselves at
several collars. Both programs read the same files. Exits non-zero if any part of any score differs.
"""

import argparse
import random
import sys
import tempfile
import warnings
from pathlib import Path

from pyannote.core import Annotation
from pyannote.database.util import load_rttm
from pyannote.metrics.diarization import DiarizationErrorRate
from speaker_scores import ROOT, Turn, evaluate, read_rttm, write_rttm

COLLARS = [0.0, 0.25, 0.5]
# Our key, and pyannote's.
PARTS = {
    "der": "diarization error rate",
    "speech": "total",
    "missed": "missed detection",
    "false_alarm": "false alarm",
    "confusion": "confusion",
}
TOLERANCE = 1e-6


def random_turns(rng: random.Random) -> list[Turn]:
    """They overlap freely, one speaker's too. Some have no length, and some are given twice."""
    speakers, seconds = rng.randint(1, 8), rng.choice([10, 60, 600])
    turns = []
    for _ in range(rng.randint(1, 80)):
        start, length = rng.uniform(0, seconds), rng.expovariate(0.3) * (rng.random() > 0.05)
        turn = Turn(start, start + length, f"s{rng.randrange(speakers)}")
        turns += [turn] * rng.choices([1, 2], [20, 1])[0]
    return turns


def damaged(turns: list[Turn], rng: random.Random) -> list[Turn]:
    """Moves the edges of turns, drops some, gives some to others, and adds more."""
    rate, names = rng.choice([0.1, 0.3, 0.8]), [f"found-{turn.speaker}" for turn in turns] + ["stranger"]
    heard = random_turns(rng)[: rng.choice([0, 3])]
    for turn in turns:
        start, end = sorted(abs(time + rng.gauss(0, rate)) for time in (turn.start, turn.end))
        speaker = rng.choice(names) if rng.random() < rate else f"found-{turn.speaker}"
        if rng.random() > rate / 3:
            heard.append(Turn(start, end, speaker))
    return heard


def annotation(path: Path) -> Annotation:
    return next(iter(load_rttm(path).values()), Annotation())


def agrees(binary: Path, name: str, found: Path, reference: Path, collar: float) -> bool:
    ours = evaluate(binary, found, reference, "--collar", str(collar))["diarization"]
    theirs = DiarizationErrorRate(collar=collar)(annotation(reference), annotation(found), detailed=True)
    differing = [key for key, other in PARTS.items() if abs(ours[key] - theirs[other]) > TOLERANCE]
    for key in differing:
        print(f"DIFFERENT: {name}, collar {collar}: {key} {ours[key]}, pyannote {theirs[PARTS[key]]}")
    return not differing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("references", nargs="*", type=Path, help="RTTM files, each of one recording")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/transcribe")
    parser.add_argument("--cases", type=int, default=200, help="random ones; default: 200")
    args = parser.parse_args()
    # Told of no region to score, pyannote takes all that either side covers, and says so.
    warnings.filterwarnings("ignore", "'uem' was approximated")

    rng = random.Random(1)
    results = []
    with tempfile.TemporaryDirectory() as folder:
        found, made_up = Path(folder, "found.rttm"), Path(folder, "made-up.rttm")
        for number, reference in enumerate([made_up] * args.cases + args.references):
            if reference == made_up:
                write_rttm(made_up, random_turns(rng))
            write_rttm(found, damaged(read_rttm(reference), rng))
            name = f"case {number}, {reference.name}"
            results += [agrees(args.binary, name, found, reference, collar) for collar in COLLARS]
    print(f"{sum(results)} of {len(results)} scores equal pyannote's in every part")
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
