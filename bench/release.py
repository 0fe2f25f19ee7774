"""Today's binary against a release's, on three real recordings: by command, by server and by worker.

Needs Linux, httpx, nats-server, ../shared and a quiet machine. The two take turns; the table has medians.
The command's time includes loading the model; a server and a worker have loaded theirs on an untimed clip.
"""

import argparse
import json
import os
import shutil
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import measure
from measure import Usage
from served import ROOT, Running, completed, running, submit
from workers import free_port

# The three whose transcripts tests/e2e/test_release_peer.py compares.
RECORDINGS = [
    ROOT.parent / "shared/corpus/librispeech/8461-281231.mp3",
    ROOT.parent / "shared/corpus/scotus/85-1088-bench.mp3",
    ROOT.parent / "shared/speech/other-languages/de-fleurs.opus",
]
CLIP = ROOT / "assets/check.ogg"
# Runs on a shared host vary by about this much.
MOST_SLOWDOWN = 1.1

# What a run cost, and its text.
Outcome = tuple[Usage, str]
Way = Callable[[Path, list[str], Path, Path], Outcome]


def by_command(binary: Path, flags: list[str], audio: Path, work: Path) -> Outcome:
    output = work / "heard.json"
    usage = measure.run([binary, audio, "-o", output, *flags], work / "log", len(os.sched_getaffinity(0)))
    return usage, json.loads(output.read_text())["text"]


def timed_job(server: Running, others: list[Running], audio: Path) -> Outcome:
    """CPU time and peak memory are sums over the server and the others."""
    processes = [server, *others]

    def text(audio: Path) -> str:
        with server.client() as client:
            job = submit(client, audio)
            while not (done := completed(client, job)):
                time.sleep(0.05)
        return json.loads(done["transcript"])["text"]

    def cpu_seconds() -> float:
        return sum(process.cpu_seconds() for process in processes)

    text(CLIP)
    start, cpu_before = time.perf_counter(), cpu_seconds()
    heard = text(audio)
    seconds, peak = time.perf_counter() - start, sum(process.peak_mib() for process in processes)
    return Usage(seconds, cpu_seconds() - cpu_before, peak), heard


def by_server(binary: Path, flags: list[str], audio: Path, work: Path) -> Outcome:
    with running(binary, "serve", "--port", 0, "--data-dir", work, *flags) as server:
        return timed_job(server, [], audio)


def by_worker(binary: Path, flags: list[str], audio: Path, work: Path) -> Outcome:
    nats = shutil.which("nats-server", path=os.environ["PATH"] + ":/usr/sbin") or "nats-server"
    port = free_port()
    flags = [*flags, "--nats", f"nats://127.0.0.1:{port}"]
    with ExitStack() as stack:
        stack.enter_context(
            running(nats, "-js", "-sd", work, "-a", "127.0.0.1", "-p", port, ready="Server is ready")
        )
        worker = stack.enter_context(running(binary, "worker", *flags))
        server = stack.enter_context(running(binary, "serve", "--port", 0, "--data-dir", work, *flags))
        return timed_job(server, [worker], audio)


WAYS: dict[str, Way] = {"command": by_command, "server": by_server, "worker": by_worker}


def once(way: Way, binary: Path, flags: list[str], audio: Path) -> Outcome:
    with tempfile.TemporaryDirectory() as work:
        return way(binary, flags, audio, Path(work))


def compare(way: Way, binaries: list[Path], flags: list[str], audio: Path, rounds: int) -> list[Usage]:
    """Each binary's median cost. They go first in turn, so that a drift of the machine favours neither."""
    usages, texts = defaultdict(list), defaultdict(set)
    for number in range(rounds):
        for index in (0, 1) if number % 2 == 0 else (1, 0):
            usage, text = once(way, binaries[index], flags, audio)
            usages[index].append(usage)
            texts[index].add(text)
    if any(len(own) > 1 for own in texts.values()):
        raise SystemExit(f"one binary's transcripts of {audio.name} differ")
    columns = [
        zip(*((it.seconds, it.cpu_seconds, it.peak_mib) for it in usages[i]), strict=True) for i in (0, 1)
    ]
    return [Usage(*map(statistics.median, own)) for own in columns]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path, help="the earlier binary")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/transcribe")
    parser.add_argument("--model", default="nvidia/parakeet-tdt-0.6b-v3")
    parser.add_argument("--rounds", type=int, default=3, help="default: 3")
    parser.add_argument("--ways", nargs="+", choices=list(WAYS), default=list(WAYS))
    parser.add_argument("--recordings", nargs="+", type=Path, default=RECORDINGS)
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be 1 or more")
    binaries, flags = [args.release, args.binary], ["--model", args.model, "--device", "cpu"]
    # A first run fetches, converts and checks the model.
    for binary in binaries:
        once(by_command, binary, flags, CLIP)

    print(f"{args.model} on {measure.cpu()['name']}. Each pair is the release's, then today's.\n")
    print("| Way | Recording | Seconds | Today's share | CPU seconds | Peak MiB |")
    print("| --- | --- | --- | --- | --- | --- |")
    totals = {name: [0.0, 0.0] for name in args.ways}
    for name, total in totals.items():
        for audio in args.recordings:
            old, new = compare(WAYS[name], binaries, flags, audio, args.rounds)
            total[:] = total[0] + old.seconds, total[1] + new.seconds
            print(
                f"| {name} | {audio.stem} | {old.seconds:.1f}, {new.seconds:.1f} "
                f"| {new.seconds / old.seconds:.0%} | {old.cpu_seconds:.1f}, {new.cpu_seconds:.1f} "
                f"| {old.peak_mib:,.0f}, {new.peak_mib:,.0f} |",
                flush=True,
            )
    shares = {name: new / old for name, (old, new) in totals.items()}
    print("\nToday's share of the time:", ", ".join(f"{name} {share:.0%}" for name, share in shares.items()))
    if max(shares.values()) > MOST_SLOWDOWN:
        raise SystemExit(f"that is over {MOST_SLOWDOWN:.0%}")


if __name__ == "__main__":
    try:
        main()
    except measure.Failure as failure:
        raise SystemExit(str(failure)) from failure
