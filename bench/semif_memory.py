"""The least budget that `transcribe decide` accepts for a call, beside the peak that it then reaches.

The budget is read from its refusals. Fails if a peak passes its budget.
"""

import argparse
import re
import sys
from pathlib import Path

import measure
import semif_rows
from semif_rows import ROOT, SMOLLM, Json


def least(binary: Path, rows: list[Json], flags: list[str]) -> tuple[int, Json, measure.Usage]:
    """The budget in MiB, the call's timing, and what the process took."""
    budget = 1
    while True:
        try:
            limit = ["--mode", "shared", "--memory-budget", str(budget)]
            results, usage = semif_rows.decide(binary, rows, ROOT / "target/bench/semif", 2, *flags, *limit)
            return budget, results[0]["shared_timing"], usage
        except measure.Failure as failure:
            if not (needed := re.search(r"needs (\d+) MiB", str(failure))) or int(needed[1]) <= budget:
                raise
            budget = int(needed[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/transcribe")
    parser.add_argument("--model", default=SMOLLM)
    parser.add_argument("--dtype", default="auto")
    parser.add_argument("--words", type=int, nargs="+", default=[60, 400, 1650, 3300], help="in each state")
    parser.add_argument("--rows", type=int, default=16)
    args = parser.parse_args()
    flags, within = ["--model", args.model, "--dtype", args.dtype], True
    print("| Prefix tokens | Rows | Least budget, MiB | Peak, MiB |\n| --- | --- | --- | --- |")
    for words in args.words:
        budget, timing, usage = least(args.binary, semif_rows.criteria(words, args.rows), flags)
        print(f"| {timing['prefix_tokens']} | {args.rows} | {budget} | {usage.peak_mib:.0f} |", flush=True)
        within &= usage.peak_mib <= budget
    sys.exit(None if within else "a peak passed its budget")


if __name__ == "__main__":
    main()
