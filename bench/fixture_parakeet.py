"""Small Parakeets with every tensor random, and what transformers computes from them."""

import json
import math
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from checkpoint import DURATIONS, MAX_SYMBOLS, SAMPLE_RATE, Architecture, Shape, Weights, is_control
from fixture_audio import LENGTHS, LONG, cut
from safetensors.numpy import save_file
from transducer import Step, greedy

# No decision is closer than this, so rounding in f32 cannot change a token.
MARGIN = 0.005
BLANK_SHARE = {"tdt": 0.3, "rnnt": 0.6, "ctc": 0.4}


def random_tensor(rng: np.random.Generator, name: str, shape: Shape) -> np.ndarray:
    """Values far from the defaults of 0 and 1, at scales that keep activations near 1."""
    if name.endswith("num_batches_tracked"):
        return np.array(rng.integers(1, 10_000))
    if name.endswith("running_var") or (len(shape) == 1 and name.endswith("weight")):
        return rng.uniform(0.5, 1.5, shape).astype(np.float32)
    if len(shape) == 1:
        scale = 0.2
    elif name.endswith(("bias_u", "bias_v", "embedding.weight")):
        scale = 0.7
    else:
        gains = {"lstm": 2.0, "decoder_projector": 3.0, "head": 4.0, "subsampling": 1.3}
        gain = next((gain for part, gain in gains.items() if part in name), 1.0)
        scale = gain / math.sqrt(math.prod(shape[1:]))
    return (scale * rng.standard_normal(shape)).astype(np.float32)


def build(model: Architecture, weights: Weights) -> Any:
    """The transformers model that holds these weights."""
    config = transformers.AutoConfig.for_model(**model.config())
    network = getattr(transformers, f"ParakeetFor{model.head.upper()}")(config).eval()
    network.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})
    if model.head != "ctc":
        network.generation_config = transformers.GenerationConfig(**model.generation_config())
    return network


def encode(model: Architecture, network: Any, audio: np.ndarray) -> tuple[Any, np.ndarray]:
    """The front end's output, and the encoder's valid frames [frames, width]."""
    extractor = transformers.ParakeetFeatureExtractor(feature_size=model.mels)
    inputs = extractor(audio, sampling_rate=SAMPLE_RATE, return_tensors="pt")
    output = network.encoder(**inputs)
    return inputs, output.last_hidden_state[0, : int(output.attention_mask.sum())].numpy()


def random_weights(model: Architecture, pieces: list[str], audio: np.ndarray, seed: int) -> Weights:
    rng = np.random.default_rng(seed)
    weights = {name: random_tensor(rng, name, shape) for name, shape in model.shapes().items()}
    if model.scale_input:
        # Otherwise the scaled input would drown the first layer's branches.
        for part in ("weight", "bias"):
            weights[f"encoder.subsampling.linear.{part}"] /= math.sqrt(model.width)
    if model.head != "ctc":
        # NeMo's blank is the embedding's padding index, so its row is zero in trained models.
        weights["decoder.embedding.weight"][model.blank] = 0
    network = build(model, weights)
    cases = [encode(model, network, cut(audio, samples))[1] for samples in [*LENGTHS, LONG]]
    # The layer after the encoder sees how frames differ, not what they all share.
    layer, spread = ("ctc_head", 6.0) if model.head == "ctc" else ("encoder_projector", 1.0)
    matrix = weights[f"{layer}.weight"].reshape(-1, model.width)
    matrix *= spread / (cases[-1] @ matrix.T).std(axis=0).mean()
    weights[f"{layer}.bias"] -= matrix @ cases[-1].mean(axis=0)
    tune_head(model, weights, pieces, cases, rng)
    return weights


def tune_head(
    model: Architecture,
    weights: Weights,
    pieces: list[str],
    cases: list[np.ndarray],
    rng: np.random.Generator,
) -> None:
    """Nudges the head's biases towards an even use of the outputs until the streams are healthy."""
    bias = weights["ctc_head.bias" if model.head == "ctc" else "joint.head.bias"]
    # Punctuation has its own rule for times, so it gets a larger share.
    shares = np.array([0.0 if is_control(piece) else 3.0 if piece in ".,?'" else 1.0 for piece in pieces])
    if model.head == "ctc":
        # A few common pieces, so that neighbouring frames repeat one.
        shares[8:11] = 15.0
    bias[: model.pieces][shares == 0] -= 100
    blanks = BLANK_SHARE[model.head]
    wanted = np.array([*(shares * (1 - blanks) / shares.sum()), blanks, 0.2, 0.3, 0.2, 0.15, 0.15])
    for attempt in range(3_000):
        streams = [greedy(model, weights, encoded) for encoded in cases]
        if attempt >= 40 and healthy(model, streams):
            return
        steps = [step for stream in streams for step in stream]
        outputs = [step.token for step in steps] + [model.blank + 1 + step.duration for step in steps]
        seen = np.bincount(outputs, minlength=len(wanted)) / len(steps)
        nudge = np.log((wanted + 0.005) / (seen + 0.005))[: len(bias)]
        # CTC's frames are independent, so nudging it further would settle on ties.
        rate = 0.5 if attempt < 40 else 0.0 if model.head == "ctc" else 0.05
        bias += rate * nudge + 0.02 * rng.standard_normal(len(bias))
    raise RuntimeError(f"no healthy {model.head} head was found: try another seed")


def healthy(model: Architecture, streams: list[list[Step]]) -> bool:
    """No near-ties, a token in every case, and every branch of the greedy loop taken within 8 s."""
    tokens = [[step for step in stream if step.token != model.blank] for stream in streams]
    if not all(tokens) or min(step.margin for stream in streams for step in stream) < MARGIN:
        return False
    whole = streams[len(LENGTHS) - 1]
    crowds = [set(Counter(step.frame for step in stream).values()) for stream in tokens]
    if model.head == "ctc":
        return any(a.token == b.token != model.blank for a, b in zip(whole, whole[1:], strict=False))
    if model.head == "rnnt":
        return {1, 2, MAX_SYMBOLS} <= crowds[len(LENGTHS) - 1]
    # The engines disagree once a TDT frame reaches the limit, so stay clear of it.
    kinds = {(step.token == model.blank, step.duration) for step in whole}
    return len(kinds) == 2 * len(DURATIONS) and max(map(max, crowds)) < MAX_SYMBOLS - 1


def decode(model: Architecture, network: Any, processor: Any, inputs: Any) -> dict[str, Any]:
    """The tokens that transformers generates, without blanks, and its text and times for them."""
    if model.head == "ctc":
        sequences = network.generate(**inputs)
        ids = sequences[0].tolist()
        frames = [at for at, token in enumerate(ids) if token != model.blank and ids[at - 1 : at] != [token]]
        ends = [next((to for to in range(at, len(ids)) if ids[to] != ids[at]), len(ids)) for at in frames]
        return {
            "tokens": [ids[at] for at in frames],
            "frames": frames,
            "durations": [end - at for at, end in zip(frames, ends, strict=True)],
            "text": processor.batch_decode(sequences, skip_special_tokens=True)[0],
        }
    output = network.generate(**inputs)
    texts, times = processor.decode(output.sequences, durations=output.durations, skip_special_tokens=True)
    ids, durations = output.sequences[0], output.durations[0]
    real = ids != model.blank
    return {
        "tokens": ids[real].tolist(),
        "frames": (durations.cumsum(0) - durations)[real].tolist(),
        "durations": durations[real].tolist(),
        "text": texts[0],
        "timestamps": [
            {"token": time["token"], "start": round(time["start"], 2), "end": round(time["end"], 2)}
            for time in times[0]
        ],
    }


def write(folder: Path, model: Architecture, weights: Weights, pieces: list[str], audio: np.ndarray) -> None:
    build(model, weights).save_pretrained(folder)
    model.write_processor(folder, pieces)
    network = getattr(transformers, f"ParakeetFor{model.head.upper()}").from_pretrained(folder)
    processor = transformers.ParakeetProcessor.from_pretrained(folder)
    tensors: Weights = {}
    cases = []
    for samples in [*LENGTHS, LONG]:
        inputs, encoded = encode(model, network, cut(audio, samples))
        features = inputs.input_features[0, : int(inputs.attention_mask.sum())].numpy()
        features_step, encoder_step = {LENGTHS[-1]: (8, 1), LONG: (128, 16)}.get(samples, (1, 1))
        tensors[f"features.{samples}"] = np.ascontiguousarray(features[::features_step])
        tensors[f"encoder.{samples}"] = np.ascontiguousarray(encoded[::encoder_step])
        sizes = {
            "samples": samples,
            "feature_frames": len(features),
            "features_step": features_step,
            "encoder_frames": len(encoded),
            "encoder_step": encoder_step,
        }
        cases.append(sizes | decode(model, network, processor, inputs))
    save_file(tensors, folder / "expected.safetensors")
    write_cases(folder / "expected.json", cases)


def write_cases(path: Path, cases: list[dict[str, Any]]) -> None:
    """Writes `{"cases": [...]}` with one field a line."""
    objects = [
        ",\n".join(f'  "{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in case.items())
        for case in cases
    ]
    path.write_text('{"cases": [{\n' + "\n}, {\n".join(objects) + "\n}]}\n", encoding="utf-8")
