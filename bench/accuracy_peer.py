"""Has onnx-asr, with the real Parakeet v3, transcribe the samples of `transcribe bench accuracy --save`.

`transcribe bench accuracy --transcripts` then scores what this writes. The hub's weights are put into
onnx-asr's layout by NeMo's own export, once.
"""

import argparse
import json
import os
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx_asr
import onnxruntime
import soundfile
from checkpoint import SAMPLE_RATE, Architecture, write_json
from nemo_layouts import export_onnx, save_nemo
from safetensors.numpy import load_file
from twin_peers import POSITIONS, building, sentencepiece_model

ROOT = Path(__file__).parents[1]


def in_cache(pattern: str) -> Path:
    cache = Path(os.environ.get("TRANSCRIBE_CACHE", Path.home() / ".cache/transcribe"))
    if not (found := sorted(cache.glob(f"v1/{pattern}"))):
        raise SystemExit(f"{cache} lacks {pattern}: run `transcribe pull`")
    return found[0]


def export(folder: Path) -> None:
    source, model = in_cache("model/nvidia-parakeet-tdt-0.6b-v3*"), Architecture()
    ids = json.loads((source / "tokenizer.json").read_text())["model"]["vocab"]
    pieces = sorted(ids, key=ids.get)[: model.pieces]
    with building(folder) as partial:
        weights, archive = load_file(source / "model.safetensors"), partial / "model.nemo"
        network = save_nemo(archive, model, weights, sentencepiece_model(pieces), POSITIONS)
        archive.unlink()
        export_onnx(partial, model, network, pieces)


def recognizer(folder: Path, threads: int, seconds: int | None) -> Callable[[np.ndarray], str]:
    """With hard cuts every `seconds`, or else with the detector that onnx-asr offers for long audio."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    cpu = ["CPUExecutionProvider"]
    model = onnx_asr.load_model("nemo-conformer-tdt", folder, sess_options=options, providers=cpu)
    if seconds is None:
        detector = onnx_asr.load_vad("silero", in_cache("detector/Silero*"), providers=cpu)
        # A batch is padded to its longest segment, which a CPU pays for.
        segmenting = model.with_vad(detector, batch_size=1)
        return lambda audio: " ".join(segment.text for segment in segmenting.recognize(audio))

    def in_slices(audio: np.ndarray) -> str:
        slices = np.split(audio, range(seconds * SAMPLE_RATE, len(audio), seconds * SAMPLE_RATE))
        # A sliver at the end is too short to normalise.
        return " ".join(model.recognize(part) for part in slices if len(part) >= SAMPLE_RATE // 10)

    return in_slices


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path)
    parser.add_argument("out", type=Path, help="the folder for transcripts; those already there are kept")
    parser.add_argument("--slice", type=int, metavar="SECONDS", help="hard cuts, in place of its detector")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--export", type=Path, default=ROOT / "target/bench/parakeet-onnx")
    args = parser.parse_args()
    if not args.export.exists():
        args.export.parent.mkdir(parents=True, exist_ok=True)
        export(args.export)
    recognize = recognizer(args.export, args.threads, args.slice)
    args.out.mkdir(parents=True, exist_ok=True)
    start = time.perf_counter()
    for sample in sorted(args.samples.glob("*.wav")):
        if not (transcript := args.out / f"{sample.stem}.json").exists():
            write_json(transcript, {"text": recognize(soundfile.read(sample, dtype="float32")[0])})
    print(f"onnx-asr took {time.perf_counter() - start:.0f} s")


if __name__ == "__main__":
    main()
