"""Runs one peer over a 16 kHz WAV file, and writes what it counted as JSON. speed.py calls it.

The file is cut into slices without overlap, which is the least work that a peer can do, and goes through once
for each slice length given.
"""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile
from checkpoint import SAMPLE_RATE

# One slice's samples -> its number of tokens, and its text.
Recognizer = Callable[[np.ndarray], tuple[int, str]]


def load_onnx_asr(models: Path, threads: int, quantization: str | None) -> Recognizer:
    import onnx_asr
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    model = onnx_asr.load_model(
        "nemo-conformer-tdt",
        models / "onnx",
        quantization=quantization,
        sess_options=options,
        providers=["CPUExecutionProvider"],
    ).with_timestamps()

    def recognize(samples: np.ndarray) -> tuple[int, str]:
        heard = model.recognize(samples)
        return len(heard.tokens), heard.text

    return recognize


def load_nemo(models: Path, threads: int) -> Recognizer:
    import torch
    from nemo.collections.asr.models import ASRModel

    torch.set_num_threads(threads)
    model = ASRModel.restore_from(str(models / "nemo/model.nemo"), map_location="cpu").eval()

    def recognize(samples: np.ndarray) -> tuple[int, str]:
        heard = model.transcribe([samples], timestamps=True, verbose=False)[0]
        return len(heard.y_sequence), heard.text

    return recognize


def load_sherpa_onnx(models: Path, threads: int) -> Recognizer:
    import sherpa_onnx

    folder = models / "sherpa-onnx"
    model = sherpa_onnx.OfflineRecognizer.from_transducer(
        **{part: str(folder / f"{part}.int8.onnx") for part in ("encoder", "decoder", "joiner")},
        tokens=str(folder / "tokens.txt"),
        num_threads=threads,
        model_type="nemo_transducer",
    )

    def recognize(samples: np.ndarray) -> tuple[int, str]:
        stream = model.create_stream()
        stream.accept_waveform(SAMPLE_RATE, samples)
        model.decode_stream(stream)
        return len(stream.result.tokens), stream.result.text

    return recognize


PEERS: dict[str, Callable[[Path, int], Recognizer]] = {
    "onnx-asr-int8": lambda models, threads: load_onnx_asr(models, threads, "int8"),
    "onnx-asr-fp32": lambda models, threads: load_onnx_asr(models, threads, None),
    "sherpa-onnx-int8": load_sherpa_onnx,
    "nemo": load_nemo,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("audio", type=Path)
    parser.add_argument("--models", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--slices", type=int, nargs="+", required=True, metavar="SECONDS")
    parser.add_argument(
        "--warm-up", action="store_true", help="keep the first call's cost out of the first pass"
    )
    args = parser.parse_args()
    recognize = PEERS[args.peer](args.models, args.threads)
    if args.warm_up:
        recognize(soundfile.read(args.audio, frames=2 * SAMPLE_RATE, dtype="float32")[0])
    passes = []
    for seconds in args.slices:
        start = time.perf_counter()
        slices = soundfile.blocks(args.audio, seconds * SAMPLE_RATE, dtype="float32")
        # A sliver at the end is too short to normalise.
        heard = [recognize(samples) for samples in slices if len(samples) >= SAMPLE_RATE // 10]
        passes.append(
            {
                "slice": seconds,
                "seconds": time.perf_counter() - start,
                "tokens": sum(tokens for tokens, _ in heard),
                "text": " ".join(text for _, text in heard),
            }
        )
    args.out.write_text(json.dumps(passes))


if __name__ == "__main__":
    main()
