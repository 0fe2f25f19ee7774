"""Checks and times our encoder beside PyTorch's on a real GPU, with the twin. It needs no network.

It needs Linux, the binary, ONNX Runtime's CUDA build, PyTorch and transformers, 10 GB of disk and an idle
card. NVIDIA's libraries are taken from PyTorch's packages if the system has none. It fails if our output
strays from PyTorch's in f32. To try it without a card: --device cpu --layers 2 --seconds 130
"""

import argparse
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import time
import wave
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from checkpoint import SAMPLE_RATE

BENCH = Path(__file__).resolve().parent
WINDOW = 120 * SAMPLE_RATE
# The most that our output may differ from PyTorch's in f32. The second is what the self-check allows.
LIMITS = {"f32": 0.001, "f16": 0.05}


@dataclass(frozen=True)
class Run:
    engine: str
    # As `transcribe bench encoder` prints it: frames, seconds, device, precision and batch.
    report: dict[str, Any]
    output: Path
    peak_mib: float

    def windows(self) -> list[np.ndarray]:
        frames = self.report["frames"]
        return np.split(np.fromfile(self.output, np.float32).reshape(sum(frames), -1), np.cumsum(frames)[:-1])


def write_audio(path: Path, seconds: int) -> None:
    """A buzz whose pitch and loudness move as a voice's do, over faint noise."""
    rng, times = np.random.default_rng(0), np.arange(SAMPLE_RATE) / SAMPLE_RATE
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        for _ in range(seconds):
            pitch, loudness = np.interp(times, np.linspace(0, 1, 6), rng.uniform(90, 260, 6)), rng.random()
            buzz = np.cumsum(pitch) / SAMPLE_RATE % 1 - 0.5
            syllables = np.sin(np.pi * times * rng.integers(2, 6)) ** 2
            sound = loudness * syllables * buzz + 0.003 * rng.standard_normal(SAMPLE_RATE)
            file.writeframes((sound * 32767).astype("<i2").tobytes())


def encode_with_pytorch(settings: dict[str, Any]) -> None:
    """Does what `transcribe bench encoder` does: from samples to the joint's input, both on the host."""
    import torch
    import transformers

    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    device, batch = settings["device"], settings["batch"]
    dtype = {"f32": torch.float32, "f16": torch.float16}[settings["precision"]]
    extractor = transformers.ParakeetProcessor.from_pretrained(settings["model"]).feature_extractor
    model = transformers.ParakeetForTDT.from_pretrained(settings["model"], dtype=dtype).to(device).eval()
    with wave.open(settings["audio"]) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), "<i2") / np.float32(32768)
    windows = [samples[start : start + WINDOW] for start in range(0, len(samples), WINDOW)]

    @torch.inference_mode()
    def encode(windows: list[np.ndarray]) -> list[np.ndarray]:
        inputs = extractor(windows, sampling_rate=SAMPLE_RATE, return_tensors="pt", device=device)
        output = model.get_audio_features(**inputs.to(device, dtype))
        rows, lengths = output.pooler_output.float().cpu().numpy(), output.attention_mask.sum(1).tolist()
        return [row[:length] for row, length in zip(rows, lengths, strict=True)]

    seconds, rows = [], []
    for _ in range(settings["repeat"]):
        start = time.perf_counter()
        rows = [
            row for first in range(0, len(windows), batch) for row in encode(windows[first : first + batch])
        ]
        seconds.append(time.perf_counter() - start)
    np.concatenate(rows).tofile(settings["out"])
    print(json.dumps(settings | {"frames": [len(row) for row in rows], "seconds": seconds}))


def free_memory(device: str) -> Callable[[], int] | None:
    """What reads a card's free bytes. Unlike NVML's list of processes, this works in a container."""
    if device == "cpu":
        return None
    import torch

    if not torch.cuda.is_available():
        raise SystemExit("PyTorch finds no GPU: name --device cpu to try the script without one")
    print(f"{torch.cuda.get_device_name(device)}, with PyTorch {torch.__version__}")
    return lambda: torch.cuda.mem_get_info(device)[0]


def measured(command: list[Any], free: Callable[[], int] | None) -> tuple[dict[str, Any], float]:
    """A command's report, and its peak in MiB: the fall in a card's free memory, or else resident memory."""
    before = least = free() if free else 0
    process = subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        least = min(least, free() if free else 0)
        time.sleep(0.005)
    printed = process.communicate()[0]
    if ended[1]:
        raise SystemExit(f"this failed: {' '.join(map(str, command))}")
    return json.loads(printed), (before - least) / 2**20 if free else ended[2].ru_maxrss / 1024


def difference(reference: Run, other: Run) -> float:
    """The worst window's error, as a share of how much the reference varies from frame to frame."""
    if other.report["frames"] != reference.report["frames"]:
        raise SystemExit(
            f"{other.engine} has {other.report['frames']} frames, not {reference.report['frames']}"
        )
    pairs = zip(reference.windows(), other.windows(), strict=True)
    return float(np.max([np.linalg.norm(b - a) / np.linalg.norm(a - a.mean(axis=0)) for a, b in pairs]))


def print_table(runs: list[Run], duration: int) -> None:
    """The first run is the reference."""
    print("| Engine | Device | Precision | Batch | Seconds | Times real time | Peak MiB | Difference |")
    print("| --- " * 8 + "|")
    for run in runs:
        seconds = statistics.median(run.report["seconds"][1:])
        cells = [run.engine, *(str(run.report[key]) for key in ("device", "precision", "batch"))]
        cells += [f"{seconds:.2f}", f"{duration / seconds:.0f}", f"{run.peak_mib:.0f}"]
        print("|", " | ".join([*cells, f"{difference(runs[0], run):.4%}"]), "|")


def installed(package: str, pattern: str) -> list[Path]:
    spec = importlib.util.find_spec(package)
    folders = (spec and spec.submodule_search_locations) or []
    return [path for folder in folders for path in sorted(Path(folder).glob(pattern))]


def work_offline(runtime: Path | None, work: Path) -> None:
    """Sets the environment that both engines get."""
    runtime = runtime or next(iter(installed("onnxruntime", "capi/libonnxruntime.so.*")), None)
    if runtime is None:
        raise SystemExit("name ONNX Runtime's library with --runtime, or install onnxruntime-gpu")
    libraries = [os.environ.get("LD_LIBRARY_PATH"), *installed("nvidia", "*/lib")]
    os.environ["LD_LIBRARY_PATH"] = ":".join(str(folder) for folder in libraries if folder)
    os.environ.update(ORT_DYLIB_PATH=str(runtime), TRANSCRIBE_CACHE=str(work / "cache"), HF_HUB_OFFLINE="1")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=BENCH.parent / "target/release/transcribe")
    parser.add_argument(
        "--runtime",
        type=Path,
        default=os.environ.get("ORT_DYLIB_PATH") or None,
        help="libonnxruntime.so, beside its providers (default: ORT_DYLIB_PATH, else the Python package's)",
    )
    parser.add_argument("--device", default="cuda:0", help="cpu or cuda:N (default: cuda:0)")
    parser.add_argument("--seconds", type=int, default=35 * 60, help="of audio (default: 35 minutes)")
    parser.add_argument("--layers", type=int, default=24, help="of the twin (default: 24, as in v3)")
    parser.add_argument(
        "--repeat", type=int, default=3, help="timed passes, after one that is not (default: 3)"
    )
    parser.add_argument("--memory-budget", type=int, metavar="MIB", help="ours; it sets both engines' batch")
    parser.add_argument("--work", type=Path, default=BENCH.parent / "target/bench/real-gpu")
    parser.add_argument("--pytorch", type=json.loads, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if min(args.seconds, args.layers, args.repeat) < 1:
        parser.error("--seconds, --layers and --repeat must be at least 1")
    if not args.pytorch and not args.binary.is_file():
        parser.error(f"there is no {args.binary}: build it, or name one with --binary")
    return args


def main() -> None:
    args = arguments()
    if args.pytorch:
        return encode_with_pytorch(args.pytorch)
    work_offline(args.runtime, args.work)
    free = free_memory(args.device)
    twin, audio = args.work / f"twin-{args.layers}", args.work / "audio.wav"
    if not twin.exists():
        subprocess.run([sys.executable, BENCH / "twin.py", twin, "--layers", str(args.layers)], check=True)
    write_audio(audio, args.seconds)

    def ours(precision: str) -> Run:
        out = args.work / f"transcribe-{precision}.f32"
        command = [args.binary.resolve(), "bench", "encoder", audio, "--out", out, "--model", twin]
        command += ["--device", args.device, "--precision", precision]
        command += ["--memory-budget", args.memory_budget] if args.memory_budget else []
        # The first run converts and checks the model, which has a peak of its own.
        measured([*command, "--repeat", 1], None)
        report, peak = measured([*command, "--repeat", args.repeat + 1], free)
        return Run("transcribe", report, out, peak)

    def pytorch(precision: str, batch: int) -> Run:
        out = args.work / f"pytorch-{precision}.f32"
        settings = {"model": twin, "audio": audio, "out": out, "device": args.device, "precision": precision}
        settings |= {"batch": batch, "repeat": args.repeat + 1}
        report, peak = measured(
            [sys.executable, __file__, "--pytorch", json.dumps(settings, default=str)], free
        )
        return Run("PyTorch", report, out, peak)

    runs = []
    for precision in ["f32"] if args.device == "cpu" else ["f32", "f16"]:
        own = ours(precision)
        runs += [pytorch(precision, own.report["batch"]), own]

    print(f"\nThe encoder of a twin with {args.layers} layers and random weights, on {args.seconds} s.\n")
    print_table(runs, args.seconds)
    for run in runs[1::2]:
        precision = run.report["precision"]
        # NaN fails too.
        if not difference(runs[0], run) <= LIMITS[precision]:
            raise SystemExit(f"our {precision} is more than {LIMITS[precision]:.1%} from PyTorch's f32")


if __name__ == "__main__":
    main()
