"""A Parakeet checkpoint in the transformers layout: its tensors, configuration and tokenizer.

Needs only numpy. The defaults of `Architecture` are those of nvidia/parakeet-tdt-0.6b-v3.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

Shape = tuple[int, ...]
Weights = dict[str, np.ndarray]

SAMPLE_RATE = 16_000
DURATIONS = [0, 1, 2, 3, 4]
MAX_SYMBOLS = 10
# The ids that start v3's vocabulary.
CONTROL_PIECES = ["<unk>", "<|nospeech|>", "<pad>"]


@dataclass(frozen=True)
class Architecture:
    head: Literal["tdt", "rnnt", "ctc"] = "tdt"
    mels: int = 128
    channels: int = 256
    width: int = 1024
    inner: int = 4096
    heads: int = 8
    layers: int = 24
    kernel: int = 9
    biases: bool = False
    scale_input: bool = False
    predictor: int = 640
    lstm_layers: int = 2
    pieces: int = 8192

    @property
    def blank(self) -> int:
        return self.pieces

    def shapes(self) -> dict[str, Shape]:
        """Every tensor of model.safetensors, in the order of the data flow."""
        shapes: dict[str, Shape] = {}

        def add(name: str, *shape: int, bias: bool = True) -> None:
            shapes[f"{name}.weight"] = shape
            if bias:
                shapes[f"{name}.bias"] = shape[:1]

        width, channels, hidden = self.width, self.channels, self.predictor
        for index in (0, 2, 3, 5, 6):
            kernel = (channels, 1, 1) if index in (3, 6) else (1, 3, 3)
            add(f"encoder.subsampling.layers.{index}", channels, *kernel)
        add("encoder.subsampling.linear", width, channels * (self.mels // 8))
        for index in range(self.layers):
            layer = f"encoder.layers.{index}"
            for norm in ("feed_forward1", "self_att", "conv", "feed_forward2", "out"):
                add(f"{layer}.norm_{norm}", width)
            for block in ("feed_forward1", "feed_forward2"):
                add(f"{layer}.{block}.linear1", self.inner, width, bias=self.biases)
                add(f"{layer}.{block}.linear2", width, self.inner, bias=self.biases)
            for role in "qkvo":
                add(f"{layer}.self_attn.{role}_proj", width, width, bias=self.biases)
            add(f"{layer}.self_attn.relative_k_proj", width, width, bias=False)
            for role in "uv":
                shapes[f"{layer}.self_attn.bias_{role}"] = (self.heads, width // self.heads)
            add(f"{layer}.conv.pointwise_conv1", 2 * width, width, 1, bias=self.biases)
            add(f"{layer}.conv.depthwise_conv", width, 1, self.kernel, bias=self.biases)
            add(f"{layer}.conv.norm", width)
            shapes[f"{layer}.conv.norm.running_mean"] = (width,)
            shapes[f"{layer}.conv.norm.running_var"] = (width,)
            shapes[f"{layer}.conv.norm.num_batches_tracked"] = ()
            add(f"{layer}.conv.pointwise_conv2", width, width, 1, bias=self.biases)
        if self.head == "ctc":
            add("ctc_head", self.pieces + 1, width, 1)
            return shapes
        add("encoder_projector", hidden, width)
        add("decoder.embedding", self.pieces + 1, hidden, bias=False)
        for index in range(self.lstm_layers):
            for source in ("ih", "hh"):
                shapes[f"decoder.lstm.weight_{source}_l{index}"] = (4 * hidden, hidden)
                shapes[f"decoder.lstm.bias_{source}_l{index}"] = (4 * hidden,)
        add("decoder.decoder_projector", hidden, hidden)
        add("joint.head", self.pieces + 1 + (len(DURATIONS) if self.head == "tdt" else 0), hidden)
        return shapes

    def config(self) -> dict[str, Any]:
        """The content of config.json."""
        config: dict[str, Any] = {
            "architectures": [f"ParakeetFor{self.head.upper()}"],
            "model_type": f"parakeet_{self.head}",
            "dtype": "float32",
            "vocab_size": self.pieces + 1,
            "pad_token_id": self.blank,
            "encoder_config": {
                "model_type": "parakeet_encoder",
                "num_mel_bins": self.mels,
                "subsampling_factor": 8,
                "subsampling_conv_channels": self.channels,
                "subsampling_conv_kernel_size": 3,
                "subsampling_conv_stride": 2,
                "scale_input": self.scale_input,
                "hidden_size": self.width,
                "intermediate_size": self.inner,
                "hidden_act": "silu",
                "num_hidden_layers": self.layers,
                "num_attention_heads": self.heads,
                "num_key_value_heads": self.heads,
                "max_position_embeddings": 5000,
                "attention_bias": self.biases,
                "convolution_bias": self.biases,
                "conv_kernel_size": self.kernel,
            },
        }
        if self.head != "ctc":
            config |= {
                "blank_token_id": self.blank,
                "pad_token_id": CONTROL_PIECES.index("<pad>"),
                "decoder_hidden_size": self.predictor,
                "num_decoder_layers": self.lstm_layers,
                "hidden_act": "relu",
                "max_symbols_per_step": MAX_SYMBOLS,
                "is_encoder_decoder": True,
            }
        if self.head == "tdt":
            config["durations"] = DURATIONS
        return config

    def generation_config(self) -> dict[str, Any]:
        """A transducer starts from blank, and must not take a duration's logit for a token's."""
        config: dict[str, Any] = {
            "decoder_start_token_id": self.blank,
            "pad_token_id": CONTROL_PIECES.index("<pad>"),
        }
        if self.head == "tdt":
            config["suppress_tokens"] = [self.blank + 1 + index for index in range(len(DURATIONS))]
        return config

    def front_end(self) -> dict[str, Any]:
        """The feature extractor's settings."""
        return {
            "feature_extractor_type": "ParakeetFeatureExtractor",
            "feature_size": self.mels,
            "sampling_rate": SAMPLE_RATE,
            "preemphasis": 0.97,
            "n_fft": 512,
            "win_length": 400,
            "hop_length": 160,
            "padding_side": "right",
            "padding_value": 0.0,
            "return_attention_mask": True,
        }

    def write_processor(self, folder: Path, pieces: list[str]) -> None:
        """Writes the front end's and the tokenizer's files.

        A CTC checkpoint has the older layout: preprocessor_config.json, and `<pad>` as its blank.
        """
        processor: dict[str, Any] = {"processor_class": "ParakeetProcessor"}
        names = {"tokenizer_class": "ParakeetTokenizer", "unk_token": "<unk>", "pad_token": "<pad>"}
        write_json(folder / "tokenizer_config.json", processor | names)
        write_json(folder / "tokenizer.json", tokenizer(pieces, "<pad>" if self.head == "ctc" else "<blank>"))
        if self.head == "ctc":
            write_json(folder / "preprocessor_config.json", processor | self.front_end())
            return
        processor |= {"blank_token": "<blank>", "feature_extractor": self.front_end()}
        if self.head == "rnnt":
            processor["decoder_type"] = "rnnt"
        write_json(folder / "processor_config.json", processor)


def is_control(piece: str) -> bool:
    return piece.startswith("<") and piece.endswith(">")


def tokenizer(pieces: list[str], blank: str) -> dict[str, Any]:
    """tokenizer.json, for decoding only (no merges). Blank is an added token after the last piece."""
    flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": True}
    metaspace = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": index, "content": piece} | flags
            for index, piece in enumerate([*pieces, blank])
            if is_control(piece)
        ],
        "pre_tokenizer": metaspace,
        "decoder": metaspace,
        "model": {
            "type": "BPE",
            "unk_token": "<unk>",
            "vocab": {piece: index for index, piece in enumerate(pieces)},
            "merges": [],
        },
    }


def write_json(path: Path, value: Any) -> None:
    path.write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
