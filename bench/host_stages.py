"""The host's CPU time in each stage, for an hour of WAV and of MP3, on the mock GPU, with the twin.

perf samples one run, and each sample goes to a stage by its thread and its symbol. What a one-second file
takes is subtracted as the start. No figure is a GPU's. Needs Linux, perf, numpy, httpx and ffmpeg.
"""

import argparse
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import measure
from mock_gpu import HOME, MockGpu
from served import ROOT, USUAL_FORMS, looped

HOUR = 3600
# Batched NeMo's published speed, in times real time.
NEMO = 3300
SAMPLES_A_SECOND = 1000
# Each stage, whether it is on the pipeline's thread, and its symbols. The first that matches has the sample.
STAGES = [
    ("Reading the audio", True, r"symphonia|transcribe::audio|rubato|rustfft|realfft"),
    ("Handover, detector, output, and that thread's copies and page faults", True, r""),
    ("Hashing", False, r"blake3"),
    ("Pre-emphasis and launches", False, r"emphasise|BatchedEncoder|libonnxruntime|libcu|libstdc"),
    ("The calls' copies, page faults and allocations", False, r"kernel\.kallsyms|libc\.so"),
    ("Decoding", False, r""),
]


def profile(command: list[str | Path], data: Path) -> Counter[str]:
    """The samples of each stage."""
    record = ["perf", "record", "-q", "-e", "cpu-clock", "-F", str(SAMPLES_A_SECOND), "-o", str(data)]
    subprocess.run([*record, *command], check=True, capture_output=True)
    script = ["perf", "script", "-i", str(data), "-F", "pid,tid,ip,sym,dso"]
    samples = Counter[str]()
    for line in subprocess.run(script, check=True, capture_output=True, text=True).stdout.splitlines():
        process, thread = line.split()[0].split("/")
        own = (stage for stage in STAGES if stage[1] == (process == thread))
        samples[next(name for name, _, symbols in own if re.search(symbols, line))] += 1
    return samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/transcribe")
    parser.add_argument("--twin", type=Path, default=ROOT / "target/bench/twins/transformers")
    args = parser.parse_args()
    if not args.twin.exists():
        subprocess.run([sys.executable, ROOT / "bench/twin.py", args.twin], check=True)
    work = HOME / "host-speed"
    os.environ.update(MockGpu(work, cache=work / "cache-today").environment)

    def run(audio: Path) -> Counter[str]:
        flags = ["--model", args.twin, "--device", "cuda", "-o", work / "heard.json"]
        return profile([args.binary, audio, *flags], work / "perf.data")

    second = looped(work / "second.wav", 1)
    run(second)
    start = run(second)
    hours = [run(looped(work / f"hour.{kind}", HOUR, *form)) - start for kind, form in USUAL_FORMS.items()]

    print(f"Mock GPU, random weights, {measure.cpu()['name']}.", end=" ")
    print(f"The start takes {start.total() / SAMPLES_A_SECOND:.2f} s, and is left out.\n")
    print("| CPU seconds for an hour |", " | ".join(map(str.upper, USUAL_FORMS)), "|\n| --- | --- | --- |")
    rows = {name: [hour[name] / SAMPLES_A_SECOND for hour in hours] for name, _, _ in STAGES}
    rows["All"] = [hour.total() / SAMPLES_A_SECOND for hour in hours]
    rows[f"Cores for {NEMO:,} times real time"] = [seconds * NEMO / HOUR for seconds in rows["All"]]
    for name, figures in rows.items():
        print("|", name, "|", " | ".join(f"{figure:.2f}" for figure in figures), "|")


if __name__ == "__main__":
    main()
