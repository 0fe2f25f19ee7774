"""Speaker labels against their aims: errors in time and in words, time and memory. Fails on a miss.

Needs Linux, ffmpeg, ../shared, sherpa-onnx and onnx, and for the last two stages a quiet machine.
"""

import argparse
import tempfile
from pathlib import Path

import measure
import speaker_cost
import speaker_der
import speaker_words
from speaker_bench import SHARED, Bench
from speaker_scores import ROOT

STAGES = {
    "der": speaker_der.stage,
    "words": speaker_words.conversations,
    "readers": speaker_words.readers,
    "hour": speaker_words.hour,
    "cost": speaker_cost.beside_transcription,
    "scaling": speaker_cost.scaling,
}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stages", nargs="+", choices=list(STAGES), default=list(STAGES))
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/transcribe")
    parser.add_argument(
        "--speaker-models", type=Path, required=True, help="has segmentation.onnx and embedding.onnx"
    )
    parser.add_argument("--model", default="nvidia/parakeet-tdt-0.6b-v3", help="for all stages but scaling")
    parser.add_argument(
        "--thresholds",
        nargs="*",
        type=float,
        default=[0.4, 0.5, 0.6],
        help="sherpa-onnx's first; more are tried while the best is at an end. With none, it is left out",
    )
    parser.add_argument(
        "--only", nargs="+", default=[], metavar="TEXT", help="recordings whose names have it"
    )
    parser.add_argument("--minutes", type=float, default=60, help="of the spliced hour (default: 60)")
    parser.add_argument("--rounds", type=int, default=3, help="of the cost stage (default: 3)")
    parser.add_argument("--threads", type=int, default=2, help="processors (default: 2)")
    parser.add_argument(
        "--work",
        type=Path,
        default=ROOT / "target/bench/speakers",
        help="keeps transcripts and the peer's turns",
    )
    args = parser.parse_args()
    models = [args.speaker_models / name for name in ("segmentation.onnx", "embedding.onnx")]
    for needed in [args.binary, SHARED, *models]:
        if not needed.exists():
            parser.error(f"{needed} is missing")
    if min(args.rounds, args.threads, args.minutes) < 1:
        parser.error("--rounds, --threads and --minutes must be 1 or more")
    return args


def main() -> None:
    args = arguments()
    args.work.mkdir(parents=True, exist_ok=True)
    print(f"{args.model} on {args.threads} cores of {measure.cpu()['name']}.")
    with tempfile.TemporaryDirectory(dir=args.work) as scratch:
        bench = Bench(args, Path(scratch))
        for name in args.stages:
            print(f"\n## {name}\n", flush=True)
            try:
                STAGES[name](bench)
            except measure.Failure as failure:
                bench.aim(False, f"the stage {name} runs", str(failure))
    print("\n## Aims\n")
    if args.only or args.minutes != 60:
        print("These are judged on a part of the recordings, by --only or --minutes.\n")
    for is_met, line in bench.aims:
        print(f"- {'Met' if is_met else 'MISSED'}: {line}")
    if misses := sum(not is_met for is_met, _ in bench.aims):
        raise SystemExit(f"{misses} of {len(bench.aims)} aims were missed")


if __name__ == "__main__":
    main()
