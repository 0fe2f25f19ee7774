"""sherpa-onnx's diarizer on our two model files, with its defaults but for the threshold.

It cannot keep its embeddings from one threshold to the next, so each is a whole run, and its turns are kept.
"""

import hashlib
import wave
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path

from speaker_bench import Bench
from speaker_scores import Turn, write_rttm

# What sherpa-onnx reads from the metadata of its own export of pyannote's segmentation-3.0.
SEGMENTATION = {
    "sample_rate": "16000",
    "window_size": "160000",
    "receptive_field_size": "991",
    "receptive_field_shift": "270",
    "num_speakers": "3",
    "powerset_max_classes": "2",
    "num_classes": "7",
}


def name() -> str:
    return f"sherpa-onnx {version('sherpa-onnx')}"


def add_metadata(source: Path, copy: Path) -> None:
    import onnx

    model = onnx.load(source)
    onnx.helper.set_model_props(model, SEGMENTATION)
    onnx.save(model, copy)


def diarize(segmentation: Path, embedding: Path, threshold: float, audio: Path, output: Path) -> None:
    import numpy as np
    import sherpa_onnx as sherpa

    pyannote = sherpa.OfflineSpeakerSegmentationPyannoteModelConfig(model=str(segmentation))
    config = sherpa.OfflineSpeakerDiarizationConfig(
        segmentation=sherpa.OfflineSpeakerSegmentationModelConfig(pyannote=pyannote),
        embedding=sherpa.SpeakerEmbeddingExtractorConfig(model=str(embedding)),
        clustering=sherpa.FastClusteringConfig(threshold=threshold),
    )
    with wave.open(str(audio)) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), np.int16).astype(np.float32) / 32768
    found = sherpa.OfflineSpeakerDiarization(config).process(samples).sort_by_start_time()
    unfinished = output.with_suffix(".part")
    write_rttm(unfinished, [Turn(it.start, it.end, f"speaker-{it.speaker}") for it in found])
    unfinished.rename(output)


def turns(bench: Bench, recordings: list[Path], threshold: float) -> list[Path]:
    """An RTTM file for each mono recording. Those that are not yet kept are made, on a thread each."""
    original, embedding = (bench.args.speaker_models / f"{it}.onnx" for it in ("segmentation", "embedding"))
    segmentation, folder = bench.scratch / original.name, bench.args.work / "sherpa-onnx"
    folder.mkdir(exist_ok=True)

    def output(audio: Path) -> Path:
        key = hashlib.sha256(name().encode())
        for path in (original, embedding, audio):
            key.update(path.read_bytes())
        return folder / f"{audio.stem}-{threshold:g}-{key.hexdigest()[:12]}.rttm"

    outputs = [output(audio) for audio in recordings]
    with ProcessPoolExecutor(bench.args.threads) as pool:
        pool.submit(add_metadata, original, segmentation).result()
        wanted = [(audio, path) for audio, path in zip(recordings, outputs, strict=True) if not path.exists()]
        for run in [pool.submit(diarize, segmentation, embedding, threshold, *pair) for pair in wanted]:
            run.result()
    return outputs
