"""Fails unless a long job and a steady stream of decisions share a budget that is too small for both.

Both have real weights. The budget is below what the two take at full size, which is measured first. The
peak is the kernel's figure for the server's resident memory. Needs Linux, httpx and ffmpeg.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from served import ROOT, WAV2VEC2, Running, completed, looped, running, submit

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
OPTIONS = [{"id": name, "description": name.title()} for name in ("yes", "no")]
# Seconds between one decision's answer and the next request.
PAUSE = 1.5


def replay(server: Running, audio: Path) -> tuple[dict[str, Any], list[float]]:
    """The completed job, and the seconds that each decision took meanwhile."""
    client, waits = server.client(), list[float]()
    job = submit(client, audio)
    while not (done := completed(client, job)):
        # Each state is new from its first word, and every tenth is long.
        state = f"{len(waits)}. " + "The repair costs forty dollars. " * (2 if len(waits) % 10 else 60)
        row = {"id": "q", "state": state, "question": "Is a price mentioned?", "options": OPTIONS}
        reply = client.post("/decide", json=row)
        if reply.status_code != 200:
            raise SystemExit(f"joint guard failed: a decision got {reply.text}")
        waits.append(reply.elapsed.total_seconds())
        time.sleep(PAUSE)
    return done, waits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=35 * 60, help="of audio (default: 35 minutes)")
    parser.add_argument("--budget", type=int, metavar="MIB", help="in place of memory_budget.json's")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/transcribe")
    args = parser.parse_args()
    budget = args.budget or json.loads((ROOT / "bench/memory_budget.json").read_text())["joint_mib"]
    for model in (WAV2VEC2, SMOLLM):
        subprocess.run([args.binary, "pull", model, "--device", "cpu"], check=True)

    with tempfile.TemporaryDirectory() as work:
        serve = [args.binary, "serve", "--port", 0, "--data-dir", work, "--device", "cpu", "--threads", 2]
        serve += ["--model", WAV2VEC2, "--slice", 40, "--semif-model", SMOLLM]
        with running(*serve) as server:
            replay(server, looped(Path(work, "short.flac"), 76))
            unlimited = server.peak_mib()
        with running(*serve, "--memory-budget", budget) as server:
            job, waits = replay(server, looped(Path(work, "long.flac"), args.seconds))
            peak = server.peak_mib()

    transcript = json.loads(job["transcript"])
    print(
        f"joint guard: peak {peak:.0f} MiB, budget {budget} MiB, {unlimited:.0f} MiB with no budget; "
        f"{args.seconds} s of audio in {transcript['processing_time'] / 1e9:.0f} s; {len(waits)} decisions, "
        f"median {statistics.median(waits):.2f} s, slowest {max(waits):.2f} s; {job['notices']}"
    )
    checks = [
        (peak > budget, "the peak is over the budget"),
        (unlimited <= budget, "the budget is not too small for both, so this proves nothing"),
        (transcript["segments"][-1]["end"] < args.seconds - 5 or transcript["gaps"], "words are missing"),
    ]
    if faults := [fault for found, fault in checks if found]:
        raise SystemExit(f"joint guard failed: {'; '.join(faults)}")


if __name__ == "__main__":
    main()
