"""Measures the speed, peak memory and word error rate of `transcribe` and its peers on Parakeet v3.

Puts the weights into the peers' layouts, then runs each engine as its own process, in turn, on the same audio
and processors. Where the hub refuses the real weights, a twin with random ones stands in. Prints Markdown and
writes JSON. Run it on a quiet machine.
"""

import argparse
import contextlib
import json
import os
import shutil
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
from speed_report import RELEASE, SLICE, US, Run, is_ours, report

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
# The probe's audio is a whole number of each slice length.
PROBE_SLICES = [10, 20, 30, 60]
PROBE_SECONDS = 60
STARTUP_SECONDS = 5
PARAKEET = "nvidia/parakeet-tdt-0.6b-v3"
PACKAGES = ["onnx-asr", "onnxruntime", "sherpa-onnx", "nemo-toolkit", "torch"]


@dataclass
class Bench:
    binary: Path
    source: Path
    work: Path
    # The weights in the layout of transformers, and the folder for the peers' layouts of them.
    model: Path
    layouts: Path
    threads: int
    release: Path | None
    # What is said in all of the source, if that is known.
    reference: Path | None
    failures: dict[str, str] = field(default_factory=dict)

    @contextlib.contextmanager
    def attempt(self, engine: str) -> Iterator[None]:
        """One engine's failure does not cost the others' results."""
        try:
            yield
        except measure.Failure as failure:
            self.failures[engine] = str(failure)
            note(f"{engine} failed ({failure}); its output is in {self.work / engine}.log")

    def prepare(self, engines: list[str]) -> None:
        """Our engines get a cache of their own, with the runtime and the detector in it."""
        if not all(map(is_ours, engines)):
            script("peer_models.py", self.model, self.layouts)
        os.environ["TRANSCRIBE_CACHE"] = str(self.work / "cache")
        tiny = ROOT / "tests/fixtures/parakeet-tdt"
        subprocess.run([self.binary, "pull", "--model", tiny, "--device", "cpu"], check=True)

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
        if is_ours(engine):
            binary = self.release if self.release and engine == RELEASE else self.binary
            form = engine.partition(":")[2]
            command = ["env", f"TRANSCRIBE_KERNELS={form}"] if form else []
            command += [binary, audio, "--model", self.model, "--device", "cpu"]
            command += ["--slice", str(SLICE), "-f", "json", "-o", out]
        else:
            command = [
                sys.executable,
                BENCH / "peer.py",
                engine,
                audio,
                "--models",
                self.layouts,
                "--out",
                out,
            ]
            command += ["--slices", *map(str, slices), *(["--warm-up"] if len(slices) > 1 else [])]
        usage = measure.run(
            [*command, "--threads", str(self.threads)], self.work / f"{engine}.log", self.threads
        )
        if not out.exists():
            raise measure.Failure("it wrote no result")
        return usage, json.loads(out.read_text(encoding="utf-8"))

    def run(self, engine: str, audio: Path, slice_seconds: int) -> Run:
        usage, result = self.launch(engine, audio, [slice_seconds])
        heard = result if is_ours(engine) else result[0]
        if not heard["text"].strip():
            raise measure.Failure("its transcript is empty")
        extra: dict[str, Any] = {"wer": self.word_error_rate(heard["text"])}
        if is_ours(engine):
            extra |= {"precision": heard["precision"]}
        else:
            extra |= {"after_load": heard["seconds"], "tokens": heard["tokens"]}
        duration, words = soundfile.info(audio).duration, len(heard["text"].split())
        note(f"{engine}, {slice_seconds} s slices: {usage.seconds:.1f} s, {usage.peak_mib:,.0f} MiB")
        return Run(engine, slice_seconds, duration, words=words, **asdict(usage), **extra)

    def word_error_rate(self, text: str) -> float | None:
        if not self.reference:
            return None
        (heard := self.work / "heard.txt").write_text(text, encoding="utf-8")
        score = subprocess.check_output([self.binary, "eval", heard, self.reference, "--whole", "--json"])
        return float(json.loads(score)["wer"])

    def probe(self, engine: str) -> dict[int, float]:
        """A peer's speed, in times real time, at each short slice length."""
        _, passes = self.launch(engine, self.audio(PROBE_SECONDS), PROBE_SLICES)
        speeds = {each["slice"]: round(PROBE_SECONDS / each["seconds"], 2) for each in passes}
        note(f"{engine}, times real time by slice length: {speeds}")
        return speeds


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def script(name: str, *arguments: Path) -> None:
    """In another process, since a child's peak memory starts from its parent's."""
    note(f"running {name}")
    if subprocess.run([sys.executable, BENCH / name, *arguments], stdout=sys.stderr).returncode:
        raise SystemExit(f"{name} failed")


def weights(args: argparse.Namespace) -> tuple[Path, bool]:
    """The model's folder, and whether it is the real one."""
    if not args.twin:
        pulled = subprocess.run([args.binary, "pull", "--model", PARAKEET, "--device", "cpu"])
        if not pulled.returncode:
            return measure.in_cache(measure.REAL_MODEL), True
        note("WARNING: the real weights could not be had, so the twin stands in")
    if not (twin := args.work / "twins/transformers").exists():
        script("twin.py", twin)
    return twin, False


def versions() -> dict[str, str]:
    installed = {package.name.replace("_", "-"): package.version for package in metadata.distributions()}
    return {name: installed[name] for name in PACKAGES if name in installed}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--startup", action="store_true", help="the first run, and a 5 s clip from command to text"
    )
    mode.add_argument(
        "--scaling", action="store_true", help="transcribe alone, on the audio and ten times it"
    )
    parser.add_argument("--only", nargs="+", choices=[US, *PEERS], help="the engines to run (default: all)")
    parser.add_argument("--release", type=Path, metavar="BINARY", help="run a release's binary too")
    parser.add_argument(
        "--forms", nargs="+", default=[], help="run transcribe in these forms of its kernels too"
    )
    parser.add_argument("--twin", action="store_true", help="use random weights")
    parser.add_argument("--no-probe", action="store_true", help="run the peers on 120 s slices only")
    parser.add_argument("--rounds", type=int, default=1, help="runs of each engine (default: 1)")
    parser.add_argument("--threads", type=int, default=2, help="threads and processors (default: 2)")
    parser.add_argument(
        "--audio",
        type=Path,
        help="a recording, scored if NAME.txt is beside it (default: samples/hearing.mp3)",
    )
    parser.add_argument(
        "--seconds", type=float, help="repeat or cut to this (default: 600, or all of --audio)"
    )
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/transcribe")
    parser.add_argument(
        "--work", type=Path, default=ROOT / "target/bench", help="for models, about 9 GB, audio and logs"
    )
    parser.add_argument(
        "--results", type=Path, default=ROOT / "target/bench/results", help="the folder for the JSON"
    )
    args = parser.parse_args()
    if args.rounds < 1 or args.threads < 1 or (args.seconds is not None and args.seconds < 1):
        parser.error("--rounds, --threads and --seconds must be at least 1")
    args.mode = "startup" if args.startup else "scaling" if args.scaling else "speed"
    engines = {"startup": [US, "nemo"], "scaling": [US], "speed": [US, *PEERS]}[args.mode]
    others = [RELEASE] * bool(args.release) + [f"{US}:{form}" for form in args.forms]
    args.engines = sorted(dict.fromkeys((args.only or engines) + others), key=lambda it: not is_ours(it))
    if not args.binary.is_file():
        parser.error(f"{args.binary} is missing: run `cargo build --release`, or give --binary")
    args.source = args.audio or ROOT / "samples/hearing.mp3"
    try:
        info = soundfile.info(args.source)
    except soundfile.LibsndfileError:
        parser.error(f"cannot read {args.source} as audio")
    if info.duration < 1:
        parser.error(f"{args.source} is shorter than a second")
    args.seconds = args.seconds or (STARTUP_SECONDS if args.startup else info.duration if args.audio else 600)
    reference = args.source.with_suffix(".txt")
    is_whole = args.mode == "speed" and args.seconds == info.duration
    args.reference = reference if is_whole and reference.is_file() else None
    return args


def main() -> None:
    args = arguments()
    args.work.mkdir(parents=True, exist_ok=True)
    model, is_real = weights(args)
    layouts, reference = (args.work / "real", args.reference) if is_real else (args.work / "twins", None)
    bench = Bench(
        args.binary.resolve(), args.source, args.work, model, layouts, args.threads, args.release, reference
    )
    bench.prepare(args.engines)
    if args.startup:
        shutil.rmtree(args.work / "cache/v1/derived")
    load = os.getloadavg()[0]
    files = [bench.audio(args.seconds * times) for times in ([1, 10] if args.scaling else [1])]

    jobs = [(engine, audio, SLICE) for engine in args.engines for audio in files]
    probes: dict[str, dict[int, float]] = {}
    first_runs: dict[str, measure.Usage] = {}
    for engine in args.engines:
        with bench.attempt(engine):
            # Our first run converts the model. A start-up is only fair with a peer's files in memory too.
            if is_ours(engine) or args.startup:
                note(f"warming up {engine}")
                usage = bench.launch(engine, bench.audio(STARTUP_SECONDS), [SLICE])[0]
                # Other forms find the conversion made.
                if args.startup and engine in (US, RELEASE):
                    first_runs[engine] = usage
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
    name = "Parakeet v3" if is_real else "the twin of Parakeet v3 (random weights)"
    print(f"{name}; {args.source.name}; rounds: {args.rounds}.\n")
    print(report(args.mode, runs, first_runs, bool(cpu["vnni"])))
    for engine, failure in bench.failures.items():
        print(f"\n{engine} failed: {failure}")
    args.results.mkdir(parents=True, exist_ok=True)
    path = args.results / f"{args.mode}-{now:%Y%m%d-%H%M%S}.json"
    setting = {"cpu": cpu, "threads": args.threads, "load_average": round(load, 2), "audio": args.source.name}
    results: dict[str, Any] = {
        "probes": probes,
        "runs": [asdict(run) for run in runs],
        "failed": list(bench.failures),
    }
    results["first_runs"] = {engine: asdict(usage) for engine, usage in first_runs.items()}
    write_json(path, {"version": 1, "model": name, "packages": versions()} | setting | results)
    note(f"wrote {path}")
    sys.exit(1 if bench.failures else 0)


if __name__ == "__main__":
    main()
