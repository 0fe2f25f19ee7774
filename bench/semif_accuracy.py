"""`transcribe decide` on labelled rows: parity with transformers, accuracy, and what each precision changes.

Fails if f32 is over 1e-3 from transformers, or the default precision changes a clear winner.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import semif_rows
import torch
from semif_reference import Reference
from semif_rows import FIXTURES, ROOT, SMOLLM, Json

MARGIN = 0.25


def logits(results: list[Json]) -> list[np.ndarray]:
    return [np.array(one["option_logits"]) for result in results for one in result.get("orderings", [result])]


def distance(ours: list[np.ndarray], theirs: list[np.ndarray]) -> float:
    return max(float(np.abs(a - b).max()) for a, b in zip(ours, theirs, strict=False) if len(a) == len(b))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=Path, help="labelled rows, such as SemIf's authored144.jsonl")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/transcribe")
    parser.add_argument("--model", default=SMOLLM)
    parser.add_argument("--prompt", type=Path, default=FIXTURES / "prompt.json")
    parser.add_argument("--dtypes", nargs="+", default=["auto", "int8-blocks", "int8"])
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    rows, work, failures = semif_rows.read(args.rows), ROOT / "target/bench/semif", []

    def run(dtype: str) -> list[Json]:
        flags = ["--model", args.model, "--prompt", args.prompt, "--dtype", dtype, "--orderings", "rotations"]
        return semif_rows.decide(args.binary, rows, work / dtype, args.threads, *flags)[0]

    results = {dtype: run(dtype) for dtype in ["float32", *args.dtypes]}
    print("| Precision | Largest change in a logit | Winners changed | Clear winners changed ", end="")
    print("| Right in one order | Right averaged |\n" + "| --- " * 6 + "|")
    exact = logits(results["float32"])
    clear = np.array([np.diff(np.sort(row))[-1] > MARGIN for row in exact])
    for dtype, result in results.items():
        changed = np.array([a.argmax() != b.argmax() for a, b in zip(logits(result), exact, strict=True)])
        files = ["--labels", args.rows, "--predictions", work / dtype / "results.jsonl"]
        report = json.loads(subprocess.check_output([args.binary, "decide", "accuracy", *files]))
        cells = [result[0]["orderings"][0]["model"]["dtype"], f"{distance(logits(result), exact):.3f}"]
        cells += [f"{changed.sum()} of {len(exact)}", f"{(changed & clear).sum()} of {clear.sum()}"]
        cells += [f"{report[key]['right']} of {report[key]['rows']}" for key in ("one_order", "averaged")]
        print("|", " | ".join(cells), "|", flush=True)
        if dtype == "auto" and (changed & clear).any():
            failures.append("the default precision changes a clear winner")

    reference = Reference(args.model, args.prompt)
    theirs = [reference.direct(row) for row in rows]
    ours = [result["orderings"][0] for result in results["float32"]]
    same = sum(
        all(a[key] == b[key] for key in ("prompt_sha256", "input_tokens"))
        for a, b in zip(ours, theirs, strict=True)
    )
    error = distance(logits(ours), logits(theirs))
    control = sum(
        distance([a], [b]) <= 1e-3
        for a, b in zip(logits(ours), logits(theirs)[1:], strict=False)
        if len(a) == len(b)
    )
    print(f"\nAgainst transformers: {same} of {len(rows)} prompts equal, f32 logits within {error:.1e}.")
    print(f"Control, each row against the next row's reference: {control} within 1e-3.")
    if same < len(rows) or not error <= 1e-3 or control:
        failures.append("f32 differs from transformers, or the control does not")
    sys.exit("; ".join(failures) or None)


if __name__ == "__main__":
    main()
