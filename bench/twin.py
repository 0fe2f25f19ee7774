"""Writes a full-size twin of Parakeet v3: its exact shapes in the transformers layout, with random weights.

The twin costs what the real model costs and recognises nothing. On any audio it emits about 6 tokens in
about 7 decoder steps a second, as the real one does on speech. Needs only numpy.
"""

import argparse
import itertools
import json
import math
import shutil
import struct
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from checkpoint import CONTROL_PIECES, DURATIONS, Architecture, Shape, Weights, is_control, write_json
from transducer import predict

# How often each duration wins: 1.79 frames a step, so 7 steps a second.
DURATION_SHARES = np.array([0.0, 0.47, 0.33, 0.14, 0.06])
BLANK_SHARE = 1 / 7
# The pieces' logits are multiplied by this, which changes no token. It makes the twin as sure of its words
# as the real model is on clean speech. Unsure words would send all of its audio through the speech detector.
SHARPNESS = 64
# Rows of a matrix have norm 1 unless named here. Each branch adds little to the residual stream, so
# frames stay distinct through 24 layers and rounding noise is not amplified.
GAINS = {
    "subsampling": 1.4,
    "linear2": 0.4,
    "o_proj": 0.3,
    "pointwise_conv2": 0.3,
    "embedding": 25.0,
    "weight_ih": 2.5,
    "decoder_projector": 2.5,
    "joint.head": 4.0,
}
# The end of a tensor's name -> the ends of the names of the matrices that read its output channels.
OUTLIER_READERS = {
    "norm_feed_forward1": ["feed_forward1.linear1"],
    "feed_forward1.linear1": ["feed_forward1.linear2"],
    "norm_self_att": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "self_attn.v_proj": ["self_attn.o_proj"],
    "norm_conv": ["conv.pointwise_conv1"],
    "conv.norm": ["conv.pointwise_conv2"],
    "norm_feed_forward2": ["feed_forward2.linear1"],
    "feed_forward2.linear1": ["feed_forward2.linear2"],
}
OUTLIERS_PER_INPUT = 4


def generator(name: str) -> np.random.Generator:
    """Each tensor has its own stream, so no option changes the tensors that it does not concern."""
    return np.random.default_rng(zlib.crc32(name.encode()))


def vocabulary(size: int) -> list[str]:
    """Control pieces, then made-up syllables of which three in four start a word, then single characters."""
    syllables = [consonant + vowel for consonant in "bdfghjklmnprstvwyz" for vowel in "aeiou"]
    stems = ["".join(pair) for pair in itertools.product(syllables, repeat=2)]
    longer = syllables + [stems[index] for index in generator("vocabulary").permutation(len(stems))]
    singles = list("▁abcdefghijklmnopqrstuvwxyz.,?")
    count = size - len(CONTROL_PIECES) - len(singles)
    return CONTROL_PIECES + [("▁" if at % 4 else "") + longer[at] for at in range(count)] + singles


def random_tensor(model: Architecture, name: str, shape: Shape) -> np.ndarray:
    if name.endswith("num_batches_tracked"):
        return np.array(1000, dtype=np.int64)
    values = generator(name).standard_normal(shape, dtype=np.float32)
    if len(shape) == 1:
        return 1 + 0.03 * values if name.endswith(("weight", "running_var")) else 0.01 * values
    gain = next((gain for part, gain in GAINS.items() if part in name), 1.0)
    values *= gain / math.sqrt(math.prod(shape[1:]))
    # ReLU and SiLU give their outputs a positive mean. Rows that sum to zero ignore it; otherwise it would
    # pile up into a vector that every frame shares.
    if name.endswith("subsampling.linear.weight"):
        bands = values.reshape(model.width, model.channels, -1)
        bands -= bands.mean(axis=2, keepdims=True)
    elif name.endswith(("linear2.weight", "pointwise_conv2.weight", "joint.head.weight")):
        values -= values.mean(axis=1, keepdims=True)
    return values


def plant_outliers(name: str, values: np.ndarray) -> None:
    """Makes a few input channels of each linear layer 30 to 100 times the rest, and their weights as much
    smaller, so that the model computes nearly what it did."""
    module, _, part = name.rpartition(".")
    if not name.startswith("encoder.layers.") or part not in ("weight", "bias"):
        return
    *layer, role = module.split(".", 3)

    def outliers(source: str, channels: int) -> tuple[np.ndarray, np.ndarray]:
        rng = generator(f"outliers {layer} {source}")
        chosen = rng.choice(channels, OUTLIERS_PER_INPUT, replace=False)
        return chosen, rng.uniform(30, 100, (OUTLIERS_PER_INPUT, *[1] * (values.ndim - 1)))

    for source, readers in OUTLIER_READERS.items():
        if role == source:
            chosen, factors = outliers(source, values.shape[0])
            values[chosen] *= factors
        if role in readers:
            chosen, factors = outliers(source, values.shape[1])
            values.swapaxes(0, 1)[chosen] /= factors


def decoder(model: Architecture, pieces: list[str]) -> Weights:
    """Everything after the encoder, with the joint's biases set on simulated steps."""
    weights = {
        name: random_tensor(model, name, shape)
        for name, shape in model.shapes().items()
        if not name.startswith("encoder.")
    }
    head, bias = weights["joint.head.weight"], weights["joint.head.bias"]
    weights["decoder.embedding.weight"][model.blank] = 0
    # Durations read a few units that only the predictor feeds, so no audio can skew them.
    units = len(DURATIONS)
    weights["encoder_projector.weight"][:units] = 0
    weights["decoder.decoder_projector.bias"][:units] = 2
    head[:, :units] = 0
    head[model.blank :] = 0
    head[model.blank + 1 :, :units] = 4 * np.eye(units)
    bias[: model.pieces][[is_control(piece) for piece in pieces]] = -100
    # Lifted so that the text has sentences.
    bias[[pieces.index("."), pieces.index(",")]] = 6

    rng, state = generator("simulation"), None
    for _ in range(4):
        predicted, state = predict(model, weights, rng.integers(model.pieces, size=2048), state)
    # The encoder ends in a layer norm, so its projected frames are close to unit normal.
    frames = (
        rng.standard_normal((2048, model.width), dtype=np.float32) @ weights["encoder_projector.weight"].T
    )
    logits = np.maximum(frames + predicted, 0) @ head.T
    # Blank's logit is a constant, which wins when no piece stands out.
    best = (logits + bias)[:, : model.pieces].max(axis=1)
    bias[model.blank] = round(float(np.quantile(best, BLANK_SHARE)), 2)
    offsets = np.where(DURATION_SHARES > 0, 0.0, -100.0)
    for _ in range(100):
        winners = (logits[:, model.blank + 1 :] + offsets).argmax(axis=1)
        offsets += 3 * (DURATION_SHARES - np.bincount(winners, minlength=units) / len(winners))
    bias[model.blank + 1 :] = offsets.round(1)
    head[: model.blank + 1] *= SHARPNESS
    bias[: model.blank + 1] *= SHARPNESS
    return weights


def write_safetensors(path: Path, shapes: dict[str, Shape], make: Callable[[str], np.ndarray]) -> None:
    """Holds one tensor at a time. The 64-bit counters, the only scalars, go first so that all are aligned."""
    names = sorted(shapes, key=lambda name: (shapes[name] != (), name))
    header: dict[str, object] = {"__metadata__": {"format": "pt"}}
    offset = 0
    for name in names:
        dtype, size = ("F32", 4 * math.prod(shapes[name])) if shapes[name] else ("I64", 8)
        header[name] = {"dtype": dtype, "shape": shapes[name], "data_offsets": [offset, offset + size]}
        offset += size
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        for name in names:
            make(name).tofile(file)


def write(out: Path, layers: int = 24, outliers: bool = False) -> None:
    """The folder appears only once it is complete."""
    if out.exists() and any(out.iterdir()):
        raise SystemExit(f"{out} is not empty: remove it, or name another folder")
    model = Architecture(layers=layers)
    shapes, pieces = model.shapes(), vocabulary(model.pieces)
    tuned = decoder(model, pieces)

    def make(name: str) -> np.ndarray:
        values = tuned[name] if name in tuned else random_tensor(model, name, shapes[name])
        if outliers:
            plant_outliers(name, values)
        return values

    partial = out.with_name(f"{out.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    write_safetensors(partial / "model.safetensors", shapes, make)
    write_json(partial / "config.json", model.config())
    write_json(partial / "generation_config.json", model.generation_config())
    model.write_processor(partial, pieces)
    partial.replace(out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).parents[1] / "target/bench/twins/transformers"
    parser.add_argument("out", nargs="?", type=Path, default=default, help="the folder to write")
    parser.add_argument("--layers", type=int, default=24, help="encoder layers (default: 24, as in v3)")
    parser.add_argument("--outliers", action="store_true", help="plant outlier channels, as real models have")
    args = parser.parse_args()
    write(args.out, args.layers, args.outliers)


if __name__ == "__main__":
    main()
