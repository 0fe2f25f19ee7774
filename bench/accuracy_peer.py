"""Has onnx-asr, with the real Parakeet v3, transcribe the samples of `transcribe bench accuracy --save`.

`transcribe bench accuracy --transcripts` then scores what this writes. The hub's weights are put into
onnx-asr's layout by NeMo's own export, once.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx_asr
import onnxruntime
import soundfile
from checkpoint import SAMPLE_RATE, write_json
from measure import REAL_MODEL, in_cache
from peer_models import write_layouts

ROOT = Path(__file__).parents[1]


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
    parser.add_argument("--models", type=Path, default=ROOT / "target/bench/real", help="for the export")
    args = parser.parse_args()
    write_layouts(in_cache(REAL_MODEL), args.models.resolve())
    recognize = recognizer(args.models / "onnx", args.threads, args.slice)
    args.out.mkdir(parents=True, exist_ok=True)
    start = time.perf_counter()
    for sample in sorted(args.samples.glob("*.wav")):
        if not (transcript := args.out / f"{sample.stem}.json").exists():
            write_json(transcript, {"text": recognize(soundfile.read(sample, dtype="float32")[0])})
    print(f"onnx-asr took {time.perf_counter() - start:.0f} s")


if __name__ == "__main__":
    main()
