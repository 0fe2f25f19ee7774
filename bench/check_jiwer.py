"""Checks that `transcribe eval` counts as many errors as jiwer does on the same normalised text.

Each reference is scored against seeded, damaged copies of itself. A made-up text of three hours is always
among them. Exits non-zero if any total differs.
"""

import argparse
import json
import random
import string
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import jiwer

ROOT = Path(__file__).resolve().parents[1]
ERROR_RATES = [0.0, 0.05, 0.3, 0.9]
THREE_HOURS = 33_000


def evaluate(binary: Path, transcript: Path, reference: Path) -> dict[str, Any]:
    command = [str(binary), "eval", str(transcript), str(reference), "--json", "--whole"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    if done.returncode != 0:
        sys.exit(done.stderr.strip())
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def made_up(rng: random.Random) -> str:
    """Words whose frequencies fall off as a language's do."""
    vocabulary = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 8))) for _ in range(4000)]
    weights = [1 / rank for rank in range(1, len(vocabulary) + 1)]
    return " ".join(rng.choices(vocabulary, weights, k=THREE_HOURS))


def damaged(words: list[str], rate: float, rng: random.Random) -> str:
    """Substitutes, deletes and inserts in equal shares, and loses one stretch."""
    heard: list[str] = []
    for word in words:
        other = rng.choice(words)
        heard += rng.choice([[other], [], [word, other]]) if rng.random() < rate else [word]
    start = rng.randrange(len(heard) + 1)
    del heard[start : start + int(len(heard) * rate / 10)]
    return " ".join(heard)


def agrees(name: str, report: dict[str, Any]) -> bool:
    theirs = jiwer.process_words(report["normalised"]["reference"], report["normalised"]["hypothesis"])
    our_errors = report["substitutions"] + report["deletions"] + report["insertions"]
    their_errors = theirs.substitutions + theirs.deletions + theirs.insertions
    their_words = theirs.hits + theirs.substitutions + theirs.deletions
    same = (our_errors, report["words"]) == (their_errors, their_words)
    same = same and abs(report["wer"] - theirs.wer) < 1e-12
    verdict = "same" if same else "DIFFERENT"
    print(f"{verdict}: {name}: {our_errors} in {report['words']}, jiwer {their_errors} in {their_words}")
    return same


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("references", nargs="*", type=Path, help="more references, in any supported format")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/transcribe")
    args = parser.parse_args()

    rng = random.Random(1)
    results = []
    with tempfile.TemporaryDirectory() as folder:
        transcript, long = Path(folder, "transcript.txt"), Path(folder, "three-hours.txt")
        long.write_text(made_up(rng), encoding="utf-8")
        for reference in [long, *args.references]:
            transcript.write_text("", encoding="utf-8")
            words = evaluate(args.binary, transcript, reference)["normalised"]["reference"].split()
            for rate in ERROR_RATES:
                transcript.write_text(damaged(words, rate, rng), encoding="utf-8")
                report = evaluate(args.binary, transcript, reference)
                results.append(agrees(f"{reference.name}, {rate:.0%} damaged", report))
    print(f"{sum(results)} of {len(results)} totals equal jiwer's")
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
