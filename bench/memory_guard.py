"""Fails if transcribing a long file with the full-size twin of Parakeet v3 takes too much memory.

The peak is measured from outside the process: resident memory on a CPU, NVML on a GPU (which needs the
nvidia-ml-py package). It must be within bench/memory_budget.json, and the program's own cost model must be
at least the peak and at most 25% over it. Needs Linux, numpy, httpx and ffmpeg.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from served import looped

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
# No budget may be set above the default of --memory-budget on a GPU.
CEILING_MIB = 5600
MOST_OVER = 1.25


def peak_mib(command: list[str | Path], on_gpu: bool) -> float:
    process = subprocess.Popen(command)
    if on_gpu:
        return gpu_peak_mib(process)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit("the transcription failed")
    return usage.ru_maxrss / 1024


def gpu_peak_mib(process: subprocess.Popen[bytes]) -> float:
    """Sampled every 10 ms, so a shorter spike can be missed."""
    import pynvml

    pynvml.nvmlInit()
    gpus = [pynvml.nvmlDeviceGetHandleByIndex(index) for index in range(pynvml.nvmlDeviceGetCount())]
    peak = 0
    while process.poll() is None:
        tenants = [tenant for gpu in gpus for tenant in pynvml.nvmlDeviceGetComputeRunningProcesses(gpu)]
        peak = max(peak, sum(tenant.usedGpuMemory or 0 for tenant in tenants if tenant.pid == process.pid))
        time.sleep(0.01)
    if process.returncode or not peak:
        raise SystemExit("the transcription failed, or NVML did not list its process (as in a container)")
    return peak / 2**20


def faults(peak: float, planned: int, budget: int) -> list[str]:
    checks = [
        (budget > CEILING_MIB, f"the budget is above {CEILING_MIB} MiB"),
        (peak > budget, "the peak is over the budget"),
        (planned < peak, "the cost model is under the peak"),
        (planned > MOST_OVER * peak, "the cost model is more than 25% over the peak"),
    ]
    return [fault for found, fault in checks if found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="cpu or cuda[:N] (default: cpu)")
    parser.add_argument("--seconds", type=int, default=35 * 60, help="of audio (default: 35 minutes)")
    parser.add_argument("--budget", type=int, metavar="MIB", help="in place of memory_budget.json's")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/transcribe")
    parser.add_argument("--work", type=Path, default=ROOT / "target/bench", help="for the twin and the audio")
    args = parser.parse_args()
    kind = args.device.split(":")[0]
    budget = args.budget or json.loads((BENCH / "memory_budget.json").read_text())[f"{kind}_mib"]

    twin, audio, out = args.work / "twins/transformers", args.work / "guard.flac", args.work / "guard.json"
    if not twin.exists():
        subprocess.run([sys.executable, BENCH / "twin.py", twin], check=True)
    looped(audio, args.seconds)

    settings = ["--model", twin, "--device", args.device, "--slice", "120", "--threads", "2"]
    pulled = subprocess.run([args.binary, "pull", *settings], stderr=subprocess.PIPE, encoding="utf-8")
    plan = re.search(r"within (\d+) MiB", pulled.stderr)
    if pulled.returncode or not plan:
        raise SystemExit(pulled.stderr)
    peak = peak_mib([args.binary, audio, *settings, "-o", out], kind == "cuda")
    transcript = json.loads(out.read_text(encoding="utf-8"))
    if transcript["words"][-1]["end"] < args.seconds - 5:
        raise SystemExit("the transcript stops short of the recording's end")

    print(f"memory guard: peak {peak:.0f} MiB, cost model {plan[1]} MiB, budget {budget} MiB ", end="")
    print(f"({args.seconds} s, random weights, {transcript['precision']} on {transcript['device']})")
    if found := faults(peak, int(plan[1]), budget):
        raise SystemExit(f"memory guard failed: {'; '.join(found)}")


if __name__ == "__main__":
    main()
