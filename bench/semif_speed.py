"""`transcribe decide` beside transformers in f32: one long decision, and 21 criteria about one state.

Times run from the rows to the logits, without loading the model. Ours is a fresh process each time, so it has
no prefix from an earlier call. The engines take turns, and the table gives medians.
"""

import argparse
import os
import statistics
import time
from collections import defaultdict
from pathlib import Path

import measure
import semif_rows
import torch
from semif_reference import Reference
from semif_rows import FIXTURES, ROOT, SMOLLM

PEER = "transformers float32"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/transcribe")
    parser.add_argument("--model", default=SMOLLM)
    parser.add_argument("--dtypes", nargs="+", default=["float32", "auto", "int8-blocks", "int8"])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: args.threads])
    torch.set_num_threads(args.threads)
    reference = Reference(args.model, FIXTURES / "prompt.json")
    reference.direct(semif_rows.criteria(100, 1)[0])
    cases = {"direct": semif_rows.criteria(1690, 1), "shared": semif_rows.criteria(400, 21)}
    seconds: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    titles = {}
    for _ in range(args.rounds):
        for mode, rows in cases.items():
            for dtype in args.dtypes:
                flags = ["--model", args.model, "--dtype", dtype, "--mode", mode]
                ours = semif_rows.decide(
                    args.binary, rows, ROOT / "target/bench/semif", args.threads, *flags
                )[0][0]
                timing = ours.get("shared_timing", ours)
                seconds[f"transcribe {ours['model']['dtype']}"][mode].append(timing["total_seconds"])
            start = time.perf_counter()
            if mode == "direct":
                theirs = reference.direct(rows[0])["option_logits"]
                titles[mode] = f"One decision of {ours['input_tokens']} tokens"
            else:
                theirs = reference.shared(rows, timing["prefix_tokens"])[0]
                titles[mode] = f"{len(rows)} criteria, prefix of {timing['prefix_tokens']} tokens"
            seconds[PEER][mode].append(time.perf_counter() - start)
            if max(abs(a - b) for a, b in zip(ours["option_logits"], theirs, strict=True)) > 1:
                raise measure.Failure("the two engines did not compute the same thing")
    print(f"{args.model} on {args.threads} threads of {measure.cpu()['name']}, torch {torch.__version__}\n")
    print("| Engine |", " | ".join(titles.values()), "|\n| --- | --- | --- |")
    for engine, times in seconds.items():
        medians = [(statistics.median(times[mode]), statistics.median(seconds[PEER][mode])) for mode in cases]
        print(f"| {engine} |", " | ".join(f"{own:.2f} s, {peer / own:.2f}x" for own, peer in medians), "|")


if __name__ == "__main__":
    main()
