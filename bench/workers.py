"""One one-thread worker against two on the same long file, and what a slice costs the server and the broker.

Needs Linux, httpx, ffmpeg, nats-server and a quiet machine. Loading the model is not timed.
"""

import argparse
import json
import os
import shutil
import socket
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import httpx
from served import ROOT, WAV2VEC2, completed, looped, running, submit

LEAST_GAIN = 1.7


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=WAV2VEC2)
    parser.add_argument("--seconds", type=int, default=900, help="of audio (default: 900)")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/transcribe")
    args = parser.parse_args()
    nats = shutil.which("nats-server", path=os.environ["PATH"] + ":/usr/sbin") or "nats-server"
    port, monitor = free_port(), free_port()
    settings = [
        "--nats",
        f"nats://127.0.0.1:{port}",
        "--model",
        args.model,
        "--device",
        "cpu",
        "--threads",
        1,
    ]

    def traffic() -> list[int]:
        figures = httpx.get(f"http://127.0.0.1:{monitor}/varz", trust_env=False).json()
        return [figures[name] for name in ("in_bytes", "out_bytes", "in_msgs")]

    with ExitStack() as stack:
        work = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        listen = ["-a", "127.0.0.1", "-p", port, "-m", monitor]
        broker = stack.enter_context(running(nats, "-js", "-sd", work, *listen, ready="Server is ready"))
        server = stack.enter_context(
            running(args.binary, "serve", "--port", 0, "--data-dir", work, *settings)
        )
        audio, client, runs = looped(work / "audio.mp3", args.seconds), server.client(), []
        print("Traffic and CPU time are for one slice.\n")
        print("| Workers | Seconds | Times real time | MB in, out | Messages | CPU ms: server, broker |")
        print("| --- | --- | --- | --- | --- | --- |")
        for workers in (1, 2):
            stack.enter_context(running(args.binary, "worker", "--idle-unload", 0, *settings))
            before = [*traffic(), server.cpu_seconds(), broker.cpu_seconds()]
            job = submit(client, audio)
            while not (done := completed(client, job)):
                time.sleep(0.5)
            after = [*traffic(), server.cpu_seconds(), broker.cpu_seconds()]
            transcript = json.loads(done["transcript"])
            seconds, slices = transcript["processing_time"] / 1e9, len(transcript["cuts"]) + 1
            retried = sum(retry["attempts"] for retry in transcript["retries"])
            sent, received, messages, own, brokers = (
                (b - a) / slices for a, b in zip(before, after, strict=True)
            )
            print(
                f"| {workers} | {seconds:.1f} | {args.seconds / seconds:.1f} "
                f"| {sent / 1e6:.2f}, {received / 1e6:.2f} | {messages:.0f} "
                f"| {own * 1000:.0f}, {brokers * 1000:.0f} |"
            )
            runs.append((seconds, transcript["word_segments"]))
    if runs[0][1] != runs[1][1]:
        raise SystemExit("the two transcripts differ")
    print(f"\nTwo workers are {runs[0][0] / runs[1][0]:.2f} times as fast as one, on {slices} slices.")
    print(f"Retries, which a job waits for one by one, took {retried} more windows.")
    if runs[0][0] < LEAST_GAIN * runs[1][0]:
        raise SystemExit(f"that is under {LEAST_GAIN} times")


if __name__ == "__main__":
    main()
