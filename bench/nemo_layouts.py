"""Puts weights of the transformers layout into NeMo, and has NeMo write its archive and its ONNX export."""

import contextlib
import re
import tempfile
from pathlib import Path
from typing import Any

import onnx
import sentencepiece
import torch
from checkpoint import DURATIONS, MAX_SYMBOLS, SAMPLE_RATE, Architecture, Weights, write_json

MODULES = "nemo.collections.asr.modules"
# The transformers name of a tensor -> NeMo's.
RENAMES = [
    (r"subsampling\.layers", "pre_encode.conv"),
    (r"subsampling\.linear", "pre_encode.out"),
    (r"relative_k_proj", "linear_pos"),
    (r"\.o_proj", ".linear_out"),
    (r"\.([qkv])_proj", r".linear_\1"),
    (r"\.bias_([uv])$", r".pos_bias_\1"),
    (r"conv\.norm", "conv.batch_norm"),
    (r"decoder\.embedding", "decoder.prediction.embed"),
    (r"decoder\.lstm", "decoder.prediction.dec_rnn.lstm"),
    (r"decoder\.decoder_projector", "joint.pred"),
    (r"encoder_projector", "joint.enc"),
    (r"joint\.head", "joint.joint_net.2"),
]


def pieces_of(tokenizer: bytes) -> list[str]:
    processor = sentencepiece.SentencePieceProcessor(model_proto=tokenizer)
    return [processor.id_to_piece(index) for index in range(processor.get_piece_size())]


def nemo_config(model: Architecture, pieces: list[str], hybrid: bool, positions: int) -> dict[str, Any]:
    config: dict[str, Any] = {
        "sample_rate": SAMPLE_RATE,
        "tokenizer": {"dir": ".", "type": "bpe"},
        "preprocessor": {
            "_target_": f"{MODULES}.AudioToMelSpectrogramPreprocessor",
            "sample_rate": SAMPLE_RATE,
            "normalize": "per_feature",
            "window_size": 0.025,
            "window_stride": 0.01,
            "window": "hann",
            "features": model.mels,
            "n_fft": 512,
            "log": True,
            "frame_splicing": 1,
            "dither": 1e-5,
            "pad_to": 0,
            "pad_value": 0.0,
        },
        "encoder": {
            "_target_": f"{MODULES}.ConformerEncoder",
            "feat_in": model.mels,
            "feat_out": -1,
            "n_layers": model.layers,
            "d_model": model.width,
            "subsampling": "dw_striding",
            "subsampling_factor": 8,
            "subsampling_conv_channels": model.channels,
            "causal_downsampling": False,
            "ff_expansion_factor": model.inner // model.width,
            "self_attention_model": "rel_pos",
            "n_heads": model.heads,
            "att_context_size": [-1, -1],
            "att_context_style": "regular",
            "xscaling": model.scale_input,
            "untie_biases": True,
            "pos_emb_max_len": positions,
            "conv_kernel_size": model.kernel,
            "conv_norm_type": "batch_norm",
            "conv_context_size": None,
        },
    }
    # Models with biases predate the `use_bias` key, whose default is true.
    if not model.biases:
        config["encoder"]["use_bias"] = False
    ctc = {
        "decoder": {
            "_target_": f"{MODULES}.ConvASRDecoder",
            "feat_in": model.width,
            "num_classes": model.pieces,
            "vocabulary": pieces,
        },
        "decoding": {"strategy": "greedy_batch"},
    }
    if model.head == "ctc":
        return config | ctc
    sizes = {"enc_hidden": model.width, "pred_hidden": model.predictor, "joint_hidden": model.predictor}
    config |= {
        "model_defaults": sizes | {"tdt_durations": DURATIONS, "num_tdt_durations": len(DURATIONS)},
        "decoder": {
            "_target_": f"{MODULES}.RNNTDecoder",
            "blank_as_pad": True,
            "prednet": {"pred_hidden": model.predictor, "pred_rnn_layers": model.lstm_layers, "dropout": 0.2},
            "vocab_size": model.pieces,
        },
        "joint": {
            "_target_": f"{MODULES}.RNNTJoint",
            "jointnet": {"joint_hidden": model.predictor, "activation": "relu", "dropout": 0.2},
            "num_extra_outputs": len(DURATIONS),
            "num_classes": model.pieces,
            "vocabulary": pieces,
        },
        "decoding": {
            "strategy": "greedy_batch",
            "model_type": "tdt",
            "durations": DURATIONS,
            "greedy": {"max_symbols": MAX_SYMBOLS},
        },
        "loss": {"loss_name": "tdt", "tdt_kwargs": {"durations": DURATIONS, "sigma": 0.02, "omega": 0.1}},
    }
    return config | {"aux_ctc": ctc | {"ctc_loss_weight": 0.3}} if hybrid else config


def save_nemo(path: Path, model: Architecture, weights: Weights, tokenizer: bytes, positions: int) -> Any:
    """Saves a TDT or CTC model, or a hybrid if the weights hold both heads, and returns it.

    `positions` is the length, in frames, of the position table that an ONNX export holds.
    """
    # NeMo takes long to import, and not every caller of this module needs it.
    from nemo.collections.asr import models
    from omegaconf import OmegaConf

    hybrid = model.head != "ctc" and "ctc_head.weight" in weights
    kind = models.EncDecCTCModelBPE if model.head == "ctc" else models.EncDecRNNTBPEModel
    kind = models.EncDecHybridRNNTCTCBPEModel if hybrid else kind
    renames = [*RENAMES, ("ctc_head", f"{'ctc_decoder' if hybrid else 'decoder'}.decoder_layers.0")]
    pieces, path = pieces_of(tokenizer), path.resolve()
    config = nemo_config(model, pieces, hybrid, positions)
    # NeMo records the tokenizer's folder in the archive, so that folder is ".".
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("tokenizer.model").write_bytes(tokenizer)
        Path("vocab.txt").write_text("".join(f"{piece}\n" for piece in pieces), encoding="utf-8")
        scores = "".join(f"{piece}\t{-index}\n" for index, piece in enumerate(pieces))
        Path("tokenizer.vocab").write_text(scores, encoding="utf-8")
        network = kind(OmegaConf.create(config)).eval()
        state = {name: value for name, value in network.state_dict().items() if "preprocessor" in name}
        for name, value in weights.items():
            for pattern, replacement in renames:
                name = re.sub(pattern, replacement, name)
            state[name] = torch.from_numpy(value)
        network.load_state_dict(state)
        network.save_to(str(path))
    return network


def export_onnx(folder: Path, model: Architecture, network: Any, pieces: list[str]) -> None:
    """Writes the layout that onnx-asr reads, as istupakov/parakeet-tdt-0.6b-v3-onnx has it."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        network.export(str(Path(scratch) / "model.onnx"))
        for path in Path(scratch).glob("*.onnx"):
            # Past 2 GB the exporter writes a file a tensor; the stock layout gathers them in one.
            external = path.name.startswith("encoder") and len(list(Path(scratch).iterdir())) > 2
            graph = onnx.load(path)
            for node in graph.graph.node:
                node.ClearField("doc_string")
            (folder / f"{path.name}.data").unlink(missing_ok=True)
            onnx.save(graph, folder / path.name, save_as_external_data=external, location=f"{path.name}.data")
    lines = "".join(f"{piece} {index}\n" for index, piece in enumerate([*pieces, "<blk>"]))
    (folder / "vocab.txt").write_text(lines, encoding="utf-8")
    config = {"model_type": f"nemo-conformer-{model.head}", "features_size": model.mels}
    write_json(folder / "config.json", config | {"subsampling_factor": 8})
