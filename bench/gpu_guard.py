"""Fails if the cost models stray from what ONNX Runtime's arena takes on the mock GPU.

A server runs the twin alone at 2,800 MiB, and then beside a language model. For each piece of work, the most
that the ledger leased must be at least the arena's peak and at most 25% over it, and the whole must be within
the budget. The mock is stopped every few launches to read the leases, so nothing depends on timing. Needs
Linux, numpy, httpx and ffmpeg.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import httpx
from joint_guard import OPTIONS, SMOLLM
from memory_guard import MOST_OVER
from mock_gpu import MIB, MockGpu
from served import ROOT, completed, looped, running, submit

SPEECH_BUDGET = 2800
# What the program allows for a context. A real one's size is unknown, so it is left out of the comparison.
CONTEXT = 700
# Fewer than any run of a model has.
LAUNCHES_BETWEEN_READINGS = 100


def transcribe(client: httpx.Client, audio: Path) -> None:
    job = submit(client, audio)
    while not completed(client, job):
        time.sleep(0.05)


def decide(client: httpx.Client, sentences: int, rows: int) -> None:
    decisions = [
        {"id": str(row), "question": f"Is it over {row}?", "options": OPTIONS} for row in range(rows)
    ]
    state = f"{rows}. " + "The repair costs forty dollars. " * sentences
    client.post("/decide/shared", json={"state": state, "decisions": decisions}).raise_for_status()


def most_leased(gpu: MockGpu, client: httpx.Client, work: Callable[[], None]) -> int:
    """Does the work, and gives the most bytes that the card's tenants had leased at any stop."""
    most = 0
    gpu.pause()
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(work)
        try:
            while not outcome.done():
                if gpu.waiting():
                    tenants = client.get("/budget").json()["devices"][0]["tenants"]
                    parts = ("model_bytes", "cache_bytes", "working_bytes")
                    most = max(most, sum(tenant[part] for tenant in tenants for part in parts))
                    gpu.pause(after=LAUNCHES_BETWEEN_READINGS)
                time.sleep(0.001)
        finally:
            gpu.resume()
    outcome.result()
    return most


def faults(name: str, gpu: MockGpu, client: httpx.Client, work: Callable[[], None], budget: int) -> list[str]:
    gpu.reset_peaks()
    leased = most_leased(gpu, client, work) / MIB
    arena, whole = gpu.counts().peak_allocated_bytes / MIB, gpu.counts().peak_bytes / MIB
    print(f"mock GPU guard, {name}: arena {arena:.0f} MiB, cost model {leased:.0f} MiB, budget {budget} MiB")
    checks = [
        (whole > budget, "the peak is over the budget"),
        (leased < arena, "the cost model is under the arena's peak"),
        (leased > MOST_OVER * arena, "the cost model is more than 25% over the arena's peak"),
    ]
    return [f"{name}: {fault}" for found, fault in checks if found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=35 * 60, help="of audio (default: 35 minutes)")
    parser.add_argument("--semif-model", default=SMOLLM, help=f"(default: {SMOLLM})")
    parser.add_argument("--joint-budget", type=int, default=3600, metavar="MIB", help="(default: 3600)")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/transcribe")
    parser.add_argument("--twin", type=Path, default=ROOT / "target/bench/twins/transformers")
    args = parser.parse_args()
    if not args.twin.exists():
        subprocess.run([sys.executable, ROOT / "bench/twin.py", args.twin], check=True)

    with tempfile.TemporaryDirectory() as folder:
        gpu, audio = MockGpu(Path(folder), context_mib=CONTEXT), looped(Path(folder, "a.wav"), args.seconds)
        os.environ.update(gpu.environment)
        speech = ["--model", args.twin, "--device", "cuda", "--precision", "f16"]
        semif = ["--semif-model", args.semif_model]
        subprocess.run([args.binary, "pull", *speech, *semif], check=True)
        serve = [args.binary, "serve", "--port", 0, "--data-dir", Path(folder, "data"), *speech]

        with running(*serve, "--memory-budget", SPEECH_BUDGET) as server, server.client() as client:
            found = faults("speech alone", gpu, client, partial(transcribe, client, audio), SPEECH_BUDGET)
        with (
            running(*serve, *semif, "--memory-budget", args.joint_budget) as server,
            server.client() as client,
        ):
            # The speech model loads at its first job, so its weights do not dilute the first three.
            for name, work in {
                "a short decision": partial(decide, client, 2, 1),
                "a long decision": partial(decide, client, 500, 1),
                "32 decisions on one state": partial(decide, client, 80, 32),
                "speech beside the language model": partial(transcribe, client, audio),
                "a long decision beside speech": partial(decide, client, 500, 2),
            }.items():
                found += faults(name, gpu, client, work, args.joint_budget)
    if found:
        raise SystemExit("mock GPU guard failed:\n" + "\n".join(found))


if __name__ == "__main__":
    main()
