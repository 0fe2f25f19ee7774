"""Writes tests/fixtures/semif: tiny language models with every tensor random, and transformers' logits."""

import argparse
import json
from pathlib import Path

import numpy as np
import semif_rows
import tokenizers
import torch
import transformers
from semif_reference import Reference
from semif_rows import FIXTURES, SMOLLM
from transformers.models.qwen3_5.tokenization_qwen3_5 import PRETOKENIZE_REGEX

SPECIAL = ["<|begin|>", "<|turn|>", "<|end|>"]
TEMPLATE = """{{ bos_token }}
{% for message in messages %}
    {% if not message.role.startswith(('system', 'user')) %}
        {{ raise_exception('Only a system and a user may speak.') }}
    {% endif %}
<|turn|>{{ message.role }}
{{ message.content | trim }}<|end|>
{% endfor %}
{% if add_generation_prompt %}
<|turn|>assistant
{% if enable_thinking is not false %}Thinking:{% endif %}
{% endif %}
"""
# With these first, a comma after `)"}` changes its last two tokens, as it does with Qwen's tokenizer.
FIRST_MERGES = [("}", ","), ('"', "},"), (")", '"'), (";", '"'), ("}", '"')]


def train_tokenizer() -> transformers.PreTrainedTokenizerFast:
    splitters = tokenizers.pre_tokenizers
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
    tokenizer.normalizer = tokenizers.normalizers.NFC()
    words = splitters.Split(tokenizers.Regex(PRETOKENIZE_REGEX), behavior="isolated")
    tokenizer.pre_tokenizer = splitters.Sequence([words, splitters.ByteLevel(False, use_regex=False)])
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    alphabet = splitters.ByteLevel.alphabet()
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=480, initial_alphabet=alphabet, show_progress=False)
    frame = 'system user assistant {"evidence": "criterion": "letter": '
    texts = [(FIXTURES / name).read_text() for name in ("rows.jsonl", "prompt.json")]
    tokenizer.train_from_iterator([*texts, frame * 20], trainer)
    trained = json.loads(tokenizer.to_str())["model"]
    merges = list(dict.fromkeys([*FIRST_MERGES, *map(tuple, trained["merges"])]))
    pieces = dict.fromkeys([*trained["vocab"], *map("".join, merges)])
    tokenizer.model = tokenizers.models.BPE({piece: index for index, piece in enumerate(pieces)}, merges)
    tokenizer.add_special_tokens(SPECIAL)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token=SPECIAL[0], eos_token=SPECIAL[2], chat_template=TEMPLATE
    )


def llama(vocabulary: int) -> transformers.PreTrainedModel:
    """What SmolLM2 lacks: biases, an untied head, a head size of its own and Llama 3's rotary scaling."""
    rotary = {"rope_type": "llama3", "rope_theta": 5000.0, "factor": 8.0}
    rotary |= {"low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 128}
    config = transformers.LlamaConfig(
        vocab_size=vocabulary,
        hidden_size=48,
        intermediate_size=48,
        num_hidden_layers=3,
        num_attention_heads=6,
        num_key_value_heads=2,
        head_dim=16,
        attention_bias=True,
        mlp_bias=True,
        max_position_embeddings=8192,
        rope_parameters=rotary,
    )
    return transformers.LlamaForCausalLM(config)


def qwen_text(vocabulary: int, layers: int) -> transformers.PreTrainedConfig:
    rotary = {"rope_type": "default", "rope_theta": 1e4, "partial_rotary_factor": 0.25}
    return transformers.Qwen3_5TextConfig(
        vocab_size=vocabulary,
        hidden_size=32,
        intermediate_size=48,
        num_hidden_layers=layers,
        layer_types=["full_attention" if layer % 2 else "linear_attention" for layer in range(layers)],
        num_attention_heads=4,
        num_key_value_heads=2,
        head_dim=32,
        linear_num_key_heads=2,
        linear_num_value_heads=4,
        linear_key_head_dim=16,
        linear_value_head_dim=8,
        tie_word_embeddings=True,
        rope_parameters=rotary | {"mrope_interleaved": True, "mrope_section": [2, 1, 1]},
    )


def qwen(vocabulary: int) -> transformers.PreTrainedModel:
    """In the published layout, beside a vision tower."""
    vision = {"depth": 1, "hidden_size": 8, "intermediate_size": 8, "num_heads": 1, "out_hidden_size": 32}
    vision |= {"patch_size": 2, "num_position_embeddings": 4}
    text = qwen_text(vocabulary, 4).to_dict()
    config = transformers.Qwen3_5Config(text_config=text, vision_config=vision, tie_word_embeddings=True)
    return transformers.Qwen3_5ForConditionalGeneration(config)


def twin(vocabulary: int) -> transformers.PreTrainedModel:
    """One period of Qwen3.5-4B's layers, for measuring memory. Other sizes are the defaults."""
    sizes = {"hidden_size": 2560, "intermediate_size": 9216, "num_hidden_layers": 4}
    config = transformers.Qwen3_5TextConfig(vocab_size=vocabulary, tie_word_embeddings=True, **sizes)
    return transformers.Qwen3_5ForCausalLM(config).to(torch.bfloat16)


def randomise(network: transformers.PreTrainedModel, seed: int) -> None:
    rng = np.random.default_rng(seed)
    for name, tensor in network.named_parameters():
        shape = tuple(tensor.shape)
        if name.endswith("A_log"):
            # From heads that forget within a few tokens to heads that remember the whole prompt.
            values = rng.permutation(np.linspace(-6, 0, shape[0]))
        elif name.endswith("norm.weight"):
            values = rng.uniform(0.3, 1.0, shape)
        else:
            values = rng.normal(0, 0.3 if len(shape) == 1 or "embed" in name else shape[-1] ** -0.5, shape)
        tensor.data = torch.from_numpy(values).float()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--twin", type=Path, metavar="DIR", help="instead, write 4 layers of Qwen3.5-4B's shape"
    )
    args = parser.parse_args()
    torch.set_num_threads(1)
    tokenizer = train_tokenizer()
    size = len(tokenizer)
    if args.twin:
        twin(size).save_pretrained(args.twin)
        tokenizer.save_pretrained(args.twin)
        return
    networks = {
        "llama": llama(size),
        "qwen": qwen(size),
        "qwen-text": transformers.Qwen3_5ForCausalLM(qwen_text(size, 3)),
    }
    models: dict[str, str | Path] = {"smollm2": SMOLLM}
    for seed, (name, network) in enumerate(networks.items()):
        randomise(network, seed)
        models[name] = FIXTURES / name
        network.to(torch.bfloat16).save_pretrained(FIXTURES / name)
        tokenizer.save_pretrained(FIXTURES / name)
        (FIXTURES / name / "generation_config.json").unlink()
        compact = FIXTURES / name / "tokenizer.json"
        compact.write_text(json.dumps(json.loads(compact.read_text())) + "\n")
    rows = semif_rows.read(FIXTURES / "rows.jsonl")
    for name, model in models.items():
        reference = Reference(model, FIXTURES / "prompt.json")
        semif_rows.write(FIXTURES / f"{name}.jsonl", [reference.direct(row) for row in rows])


if __name__ == "__main__":
    main()
