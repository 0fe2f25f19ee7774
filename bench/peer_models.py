"""Puts Parakeet v3, or its twin, into the peers' layouts under FOLDER, leaving those that exist alone.

FOLDER/nemo/model.nemo is saved by NeMo. FOLDER/onnx is NeMo's export with its int8 form, as onnx-asr reads
them. FOLDER/sherpa-onnx holds the same int8 encoder, with the predictor and the joint as two graphs.
"""

import argparse
import contextlib
import functools
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx
from checkpoint import Architecture, is_control
from nemo_layouts import export_onnx, save_nemo
from onnxruntime.quantization import QuantType, quantize_dynamic
from safetensors.numpy import load_file
from sentencepiece import sentencepiece_model_pb2

# As in v3's own configuration.
POSITIONS = 5000


def sentencepiece_model(pieces: list[str]) -> bytes:
    model = sentencepiece_model_pb2.ModelProto()
    model.trainer_spec.model_type = model.trainer_spec.BPE
    model.normalizer_spec.name = "identity"
    kinds = model.SentencePiece
    for index, piece in enumerate(pieces):
        kind = kinds.UNKNOWN if index == 0 else kinds.USER_DEFINED if is_control(piece) else kinds.NORMAL
        model.pieces.add(piece=piece, score=-index, type=kind)
    return model.SerializeToString()


@contextlib.contextmanager
def building(folder: Path) -> Iterator[Path]:
    """A scratch folder that takes the name `folder` once it is complete."""
    partial = folder.with_name(f"{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    yield partial
    partial.replace(folder)


def write_sherpa(folder: Path, stock: Path, model: Architecture, network: Any) -> None:
    encoder = onnx.load(stock / "encoder-model.int8.onnx")
    metadata = {
        "model_type": "EncDecRNNTBPEModel",
        "version": 2,
        "vocab_size": model.pieces,
        "normalize_type": "per_feature",
        "feat_dim": model.mels,
        "subsampling_factor": 8,
        "pred_rnn_layers": model.lstm_layers,
        "pred_hidden": model.predictor,
        # sherpa-onnx recognises a TDT model by "tdt" in this field.
        "url": "parakeet-tdt-0.6b-v3",
    }
    onnx.helper.set_model_props(encoder, {key: str(value) for key, value in metadata.items()})
    onnx.save(encoder, folder / "encoder.int8.onnx")
    for name, module in (("decoder", network.decoder), ("joiner", network.joint)):
        exported = folder / f"{name}.onnx"
        module.export(str(exported))
        quantize_dynamic(exported, folder / f"{name}.int8.onnx", weight_type=QuantType.QInt8)
        exported.unlink()
    shutil.copy(stock / "vocab.txt", folder / "tokens.txt")


def write_layouts(source: Path, models: Path) -> None:
    config = json.loads((source / "config.json").read_text())
    model = Architecture(layers=config["encoder_config"]["num_hidden_layers"])
    ids = json.loads((source / "tokenizer.json").read_text(encoding="utf-8"))["model"]["vocab"]
    pieces = sorted(ids, key=ids.get)[: model.pieces]
    models.mkdir(parents=True, exist_ok=True)

    @functools.cache
    def network() -> Any:
        from nemo.collections.asr.models import ASRModel

        return ASRModel.restore_from(str(models / "nemo/model.nemo"), map_location="cpu").eval()

    if not (models / "nemo").exists():
        with building(models / "nemo") as folder:
            tokenizer = sentencepiece_model(pieces)
            save_nemo(
                folder / "model.nemo", model, load_file(source / "model.safetensors"), tokenizer, POSITIONS
            )
    if not (models / "onnx").exists():
        with building(models / "onnx") as folder:
            export_onnx(folder, model, network(), pieces)
            # The quantiser holds several copies of the weights, so let go of NeMo's first.
            network.cache_clear()
            for name in ("encoder-model", "decoder_joint-model"):
                int8 = folder / f"{name}.int8.onnx"
                quantize_dynamic(folder / f"{name}.onnx", int8, weight_type=QuantType.QUInt8)
    if not (models / "sherpa-onnx").exists():
        with building(models / "sherpa-onnx") as folder:
            write_sherpa(folder, models / "onnx", model, network())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the model in the layout of transformers")
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    write_layouts(args.source, args.folder.resolve())


if __name__ == "__main__":
    main()
