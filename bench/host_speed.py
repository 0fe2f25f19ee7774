"""The host's limit on a GPU's speed: today's binary beside a release's, on the mock GPU, with the twin.

The mock's work takes no time, so no card could be faster than this on the same cores, and none of these
figures is a GPU's. The binaries take turns, after an untimed run each. The table has medians, and every run
includes loading the model. Needs Linux, numpy, httpx, ffmpeg and a quiet machine.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import measure
from mock_gpu import HOME, MIB, Counts, MockGpu
from served import ROOT, USUAL_FORMS, looped


@dataclass(frozen=True)
class Run:
    usage: measure.Usage
    counts: Counts
    words: int


def run(name: str, binary: Path, audio: Path, flags: list[str], threads: int) -> Run:
    work = HOME / "host-speed"
    gpu, heard = MockGpu(work, cache=work / f"cache-{name}"), work / "heard.json"
    os.environ.update(gpu.environment)
    try:
        usage = measure.run([binary, audio, "-o", heard, *flags], work / "log", threads)
    except measure.Failure as failure:
        raise SystemExit(f"{binary} failed: {failure}") from failure
    transcript = json.loads(heard.read_text())
    if transcript["gaps"] or transcript["words"][-1]["end"] < transcript["duration"] - 5:
        raise SystemExit(f"{binary} left out some of {audio.name}")
    return Run(usage, gpu.counts(), len(transcript["words"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path, help="the release's binary")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/transcribe")
    parser.add_argument("--seconds", type=int, default=35 * 60, help="of audio (default: 35 minutes)")
    parser.add_argument("--budget", type=int, metavar="MIB", help="--memory-budget for both")
    parser.add_argument("--threads", type=int, default=2, help="the cores that a run is held to (default: 2)")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--twin", type=Path, default=ROOT / "target/bench/twins/transformers")
    args = parser.parse_args()
    if not args.twin.exists():
        subprocess.run([sys.executable, ROOT / "bench/twin.py", args.twin], check=True)
    flags = ["--model", str(args.twin), "--device", "cuda", "--threads", str(args.threads)]
    flags += ["--memory-budget", str(args.budget)] if args.budget else []
    binaries = {"release": args.release, "today": args.binary}
    recordings = [
        looped(args.twin.with_name(f"host.{kind}"), args.seconds, *form) for kind, form in USUAL_FORMS.items()
    ]

    for name, binary in binaries.items():
        run(name, binary, recordings[0], flags, args.threads)
    runs = defaultdict[tuple[Path, str], list[Run]](list)
    for _ in range(args.rounds):
        for audio in recordings:
            for name, binary in binaries.items():
                runs[audio, name].append(run(name, binary, audio, flags, args.threads))

    def seconds(audio: Path, name: str) -> float:
        return statistics.median(run.usage.seconds for run in runs[audio, name])

    print(f"Mock GPU, random weights, {args.seconds} s, {args.threads} cores of {measure.cpu()['name']}.\n")
    columns = ["Audio", "Binary", "Seconds", "CPU seconds", "Times real time", "Times the release", "Words"]
    columns += [
        "Launches and products",
        "Synchronizations",
        "All waits",
        "Downloaded MiB",
        "Arenas' peak MiB",
    ]
    print("|", " | ".join(columns), "|\n" + "| --- " * len(columns) + "|")
    for (audio, name), rounds in runs.items():
        wall, counts = seconds(audio, name), rounds[-1].counts
        times = [wall, statistics.median(run.usage.cpu_seconds for run in rounds)]
        cells = [audio.suffix[1:].upper(), name, *(f"{time:.2f}" for time in times)]
        cells += [f"{args.seconds / wall:,.0f}", f"{seconds(audio, 'release') / wall:.2f}"]
        numbers = [rounds[-1].words, counts.launches + counts.products + counts.convolutions]
        numbers += [counts.synchronizations, counts.waits]
        numbers += [counts.download_bytes // MIB, counts.peak_allocated_bytes // MIB]
        print("|", " | ".join([*cells, *(f"{number:,}" for number in numbers)]), "|")


if __name__ == "__main__":
    main()
