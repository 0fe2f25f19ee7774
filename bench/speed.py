"""Measures the speed and peak memory of `transcribe` and its peers on the full-size twin of Parakeet v3.

Builds the twins that are missing, then runs each engine as its own process, in turn, on the same audio and
processors. Prints Markdown and writes JSON. Run it on a quiet machine.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import measure
import soundfile
import soxr
from checkpoint import SAMPLE_RATE, write_json
from peer import PEERS
from speed_report import SLICE, US, Run, report

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
# The probe's audio is a whole number of each slice length.
PROBE_SLICES = [10, 20, 30, 60]
PROBE_SECONDS = 60
STARTUP_SECONDS = 5
PACKAGES = ["onnx-asr", "onnxruntime", "sherpa-onnx", "nemo-toolkit", "torch"]


@dataclass
class Bench:
    binary: Path
    source: Path
    work: Path
    twins: Path
    threads: int
    failures: dict[str, str] = field(default_factory=dict)

    @contextlib.contextmanager
    def attempt(self, engine: str) -> Iterator[None]:
        """One engine's failure does not cost the others' results."""
        try:
            yield
        except measure.Failure as failure:
            self.failures[engine] = str(failure)
            note(f"{engine} failed ({failure}); its output is in {self.work / engine}.log")

    def build_twins(self, engines: list[str]) -> None:
        """In other processes, since a child's peak memory starts from its parent's."""
        scripts = [] if (self.twins / "transformers").exists() else [("twin.py", self.twins / "transformers")]
        if engines != [US] and not all(
            (self.twins / name).exists() for name in ("nemo", "onnx", "sherpa-onnx")
        ):
            scripts.append(("twin_peers.py", self.twins))
        for script, folder in scripts:
            note(f"running {script}")
            if subprocess.run([sys.executable, BENCH / script, folder], stdout=sys.stderr).returncode:
                raise SystemExit(f"{script} failed")

    def audio(self, seconds: float) -> Path:
        """The source, repeated or cut to `seconds`, as a 16 kHz mono WAV file."""
        path, length = self.work / f"{seconds:g}s.wav", round(seconds * SAMPLE_RATE)
        rate = soundfile.info(self.source).samplerate
        # In one read: soundfile seeks between blocks, which damages MP3 frames.
        channels, _ = soundfile.read(
            self.source, round((seconds + 1) * rate), dtype="float32", always_2d=True
        )
        samples = soxr.resample(channels.mean(axis=1), rate, SAMPLE_RATE).clip(-1, 1)
        with soundfile.SoundFile(path, "w", SAMPLE_RATE, 1, "PCM_16") as out:
            for start in range(0, length, len(samples)):
                out.write(samples[: length - start])
        return path

    def launch(self, engine: str, audio: Path, slices: list[int]) -> tuple[measure.Usage, Any]:
        out = self.work / f"{engine}.json"
        out.unlink(missing_ok=True)
        command: list[str | Path]
        if engine == US:
            command = [self.binary, audio, "--model", self.twins / "transformers", "--device", "cpu"]
            command += ["--slice", str(SLICE), "-f", "json", "-o", out]
        else:
            command = [sys.executable, BENCH / "peer.py", engine, audio, "--twins", self.twins, "--out", out]
            command += ["--slices", *map(str, slices), *(["--warm-up"] if len(slices) > 1 else [])]
        usage = measure.run(
            [*command, "--threads", str(self.threads)], self.work / f"{engine}.log", self.threads
        )
        if not out.exists():
            raise measure.Failure("it wrote no result")
        return usage, json.loads(out.read_text(encoding="utf-8"))

    def run(self, engine: str, audio: Path, slice_seconds: int) -> Run:
        usage, result = self.launch(engine, audio, [slice_seconds])
        heard = result if engine == US else result[0]
        if not heard["text"].strip():
            raise measure.Failure("its transcript is empty")
        extra = {} if engine == US else {"after_load": heard["seconds"], "tokens": heard["tokens"]}
        duration, words = soundfile.info(audio).duration, len(heard["text"].split())
        note(f"{engine}, {slice_seconds} s slices: {usage.seconds:.1f} s, {usage.peak_mib:,.0f} MiB")
        return Run(engine, slice_seconds, duration, words=words, **asdict(usage), **extra)

    def probe(self, engine: str) -> dict[int, float]:
        """A peer's speed, in times real time, at each short slice length."""
        _, passes = self.launch(engine, self.audio(PROBE_SECONDS), PROBE_SLICES)
        speeds = {each["slice"]: round(PROBE_SECONDS / each["seconds"], 2) for each in passes}
        note(f"{engine}, times real time by slice length: {speeds}")
        return speeds


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def versions() -> dict[str, str]:
    installed = {package.name.replace("_", "-"): package.version for package in metadata.distributions()}
    return {name: installed[name] for name in PACKAGES if name in installed}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--startup", action="store_true", help="a 5 s clip from command to text, against NeMo")
    mode.add_argument(
        "--scaling", action="store_true", help="transcribe alone, on the audio and ten times it"
    )
    parser.add_argument("--only", nargs="+", choices=[US, *PEERS], help="the engines to run (default: all)")
    parser.add_argument("--no-probe", action="store_true", help="run the peers on 120 s slices only")
    parser.add_argument("--rounds", type=int, default=1, help="runs of each engine (default: 1)")
    parser.add_argument("--threads", type=int, default=2, help="threads and processors (default: 2)")
    parser.add_argument("--audio", type=Path, help="a recording (default: samples/hearing.mp3)")
    parser.add_argument(
        "--seconds", type=float, help="repeat or cut to this (default: 600, or all of --audio)"
    )
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/transcribe")
    parser.add_argument("--work", type=Path, default=ROOT / "target/bench", help="for audio and logs")
    parser.add_argument("--twins", type=Path, help="for the twins, about 9 GB (default: WORK/twins)")
    parser.add_argument(
        "--results", type=Path, default=ROOT / "target/bench/results", help="the folder for the JSON"
    )
    args = parser.parse_args()
    if args.rounds < 1 or args.threads < 1 or (args.seconds is not None and args.seconds < 1):
        parser.error("--rounds, --threads and --seconds must be at least 1")
    args.mode = "startup" if args.startup else "scaling" if args.scaling else "speed"
    engines = {"startup": [US, "nemo"], "scaling": [US], "speed": [US, *PEERS]}[args.mode]
    args.engines = list(dict.fromkeys(args.only or engines))
    if US in args.engines and not args.binary.is_file():
        parser.error(f"{args.binary} is missing: run `cargo build --release`, or give --binary")
    args.source = args.audio or ROOT / "samples/hearing.mp3"
    try:
        info = soundfile.info(args.source)
    except soundfile.LibsndfileError:
        parser.error(f"cannot read {args.source} as audio")
    if info.duration < 1:
        parser.error(f"{args.source} is shorter than a second")
    args.seconds = args.seconds or (STARTUP_SECONDS if args.startup else info.duration if args.audio else 600)
    return args


def main() -> None:
    args = arguments()
    bench = Bench(
        args.binary.resolve(), args.source, args.work, args.twins or args.work / "twins", args.threads
    )
    bench.work.mkdir(parents=True, exist_ok=True)
    bench.build_twins(args.engines)
    load = os.getloadavg()[0]
    files = [bench.audio(args.seconds * times) for times in ([1, 10] if args.scaling else [1])]

    jobs = [(engine, audio, SLICE) for engine in args.engines for audio in files]
    probes: dict[str, dict[int, float]] = {}
    for engine in args.engines:
        with bench.attempt(engine):
            # Our first run converts the model. A start-up is only fair with a peer's files in memory too.
            if engine == US or args.startup:
                note(f"warming up {engine}")
                bench.launch(engine, bench.audio(STARTUP_SECONDS), [SLICE])
            elif args.mode == "speed" and not args.no_probe:
                speeds = probes[engine] = bench.probe(engine)
                jobs.append((engine, files[0], max(speeds, key=speeds.__getitem__)))
    runs = []
    for engine, audio, slice_seconds in jobs * args.rounds:
        if engine not in bench.failures:
            with bench.attempt(engine):
                runs.append(bench.run(engine, audio, slice_seconds))

    cpu, now = measure.cpu(), datetime.now(UTC)
    print(f"{cpu['name']}, {'with' if cpu['vnni'] else 'without'} VNNI; {args.threads} threads; ", end="")
    print(f"the twin of Parakeet v3 (random weights); rounds: {args.rounds}.\n")
    print(report(args.mode, runs, bool(cpu["vnni"])))
    for engine, failure in bench.failures.items():
        print(f"\n{engine} failed: {failure}")
    args.results.mkdir(parents=True, exist_ok=True)
    path = args.results / f"{args.mode}-{now:%Y%m%d-%H%M%S}.json"
    setting = {"cpu": cpu, "threads": args.threads, "load_average": round(load, 2), "audio": args.source.name}
    results = {"probes": probes, "runs": [asdict(run) for run in runs], "failed": list(bench.failures)}
    write_json(
        path, {"version": 1, "model": "twin (random weights)", "packages": versions()} | setting | results
    )
    note(f"wrote {path}")
    sys.exit(1 if bench.failures else 0)


if __name__ == "__main__":
    main()
