"""Tiny wav2vec2 CTC models with every tensor random, and the logits that transformers computes."""

import string
from pathlib import Path

import numpy as np
import torch
import transformers
from checkpoint import SAMPLE_RATE, write_json
from fixture_audio import cut
from fixture_parakeet import random_tensor, write_cases
from safetensors.numpy import load_file, save_file

LENGTHS = [4_837, 41_120]
SYMBOLS = ["<pad>", "<s>", "</s>", "<unk>", "|", *string.ascii_uppercase, "'"]


def write(folder: Path, audio: np.ndarray, *, stable: bool) -> None:
    """`stable` picks the large models' form: layer norms and biases in the front end, norms first."""
    config = transformers.Wav2Vec2Config(
        vocab_size=len(SYMBOLS),
        hidden_size=32,
        intermediate_size=48,
        num_hidden_layers=2,
        num_attention_heads=2,
        conv_dim=[16] * 7,
        num_conv_pos_embeddings=16,
        num_conv_pos_embedding_groups=4,
        feat_extract_norm="layer" if stable else "group",
        conv_bias=stable,
        do_stable_layer_norm=stable,
    )
    rng = np.random.default_rng(20 + stable)
    network = transformers.Wav2Vec2ForCTC(config)
    weights = {name: random_tensor(rng, name, tuple(old.shape)) for name, old in network.state_dict().items()}
    for name, value in weights.items():
        if "conv_layers" in name and value.ndim == 3:
            value *= 1.7
    network.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})
    # Centre the logits so that many symbols win, favour blank and the space, and bar the control symbols.
    logits = network(torch.from_numpy(audio / audio.std())[None]).logits[0]
    network.lm_head.bias -= logits.mean(dim=0)
    network.lm_head.bias[[0, 4]] += 1.5 * logits.std(dim=0).mean()
    network.lm_head.bias[1:4] -= 50
    network.save_pretrained(folder)
    name_weight_norm(folder / "model.safetensors", old=not stable)
    transformers.Wav2Vec2FeatureExtractor(return_attention_mask=stable).save_pretrained(folder)
    write_json(folder / "vocab.json", {symbol: index for index, symbol in enumerate(SYMBOLS)})

    network = transformers.Wav2Vec2ForCTC.from_pretrained(folder)
    extractor = transformers.Wav2Vec2FeatureExtractor.from_pretrained(folder)
    tokenizer = transformers.Wav2Vec2CTCTokenizer(str(folder / "vocab.json"))
    tensors, cases = {}, []
    for samples in LENGTHS:
        inputs = extractor(cut(audio, samples), sampling_rate=SAMPLE_RATE, return_tensors="pt")
        logits = tensors[f"logits.{samples}"] = network(**inputs).logits[0].numpy()
        ids = logits.argmax(axis=1).tolist()
        cases.append({"samples": samples, "frames": len(ids), "argmax": ids, "text": tokenizer.decode(ids)})
    save_file(tensors, folder / "expected.safetensors")
    write_cases(folder / "expected.json", cases)


def name_weight_norm(path: Path, *, old: bool) -> None:
    """Published checkpoints name the positional convolution's two factors in either of two ways."""
    tensors = load_file(path)
    prefix = "wav2vec2.encoder.pos_conv_embed.conv."
    for names in (
        ("weight_g", "parametrizations.weight.original0"),
        ("weight_v", "parametrizations.weight.original1"),
    ):
        wanted, other = names if old else names[::-1]
        if prefix + other in tensors:
            tensors[prefix + wanted] = tensors.pop(prefix + other)
    save_file(tensors, path, metadata={"format": "pt"})
