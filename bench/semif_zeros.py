"""Writes a checkpoint with the shapes of Qwen3.5-4B's text model, all zeros, in a sparse file.

It takes no room on disk until it is converted. The tokenizer is that of the test models.
"""

import argparse
import json
import math
import shutil
from pathlib import Path

from semif_rows import FIXTURES, Json

CONFIG: Json = {
    "model_type": "qwen3_5_text",
    "vocab_size": 248320,
    "hidden_size": 2560,
    "intermediate_size": 9216,
    "num_hidden_layers": 32,
    "full_attention_interval": 4,
    "num_attention_heads": 16,
    "num_key_value_heads": 4,
    "head_dim": 256,
    "linear_num_key_heads": 16,
    "linear_num_value_heads": 32,
    "linear_key_head_dim": 128,
    "linear_value_head_dim": 128,
    "linear_conv_kernel_dim": 4,
    "max_position_embeddings": 262144,
    "tie_word_embeddings": True,
    "rope_parameters": {"rope_type": "default", "rope_theta": 1e7, "partial_rotary_factor": 0.25},
}
PARAMETERS = 4_205_751_296
Shapes = dict[str, list[int]]


def attention(config: Json) -> Shapes:
    hidden, size = config["hidden_size"], config["head_dim"]
    queries, keys = config["num_attention_heads"] * size, config["num_key_value_heads"] * size
    shapes = {"q_proj": [2 * queries, hidden], "k_proj": [keys, hidden], "v_proj": [keys, hidden]}
    shapes |= {"o_proj": [hidden, queries], "q_norm": [size], "k_norm": [size]}
    return {f"self_attn.{name}.weight": shape for name, shape in shapes.items()}


def delta_net(config: Json) -> Shapes:
    hidden, heads = config["hidden_size"], config["linear_num_value_heads"]
    values = heads * config["linear_value_head_dim"]
    channels = 2 * config["linear_num_key_heads"] * config["linear_key_head_dim"] + values
    shapes = {
        "in_proj_qkv.weight": [channels, hidden],
        "in_proj_z.weight": [values, hidden],
        "in_proj_a.weight": [heads, hidden],
        "in_proj_b.weight": [heads, hidden],
        "conv1d.weight": [channels, 1, config["linear_conv_kernel_dim"]],
        "A_log": [heads],
        "dt_bias": [heads],
        "norm.weight": [config["linear_value_head_dim"]],
        "out_proj.weight": [hidden, values],
    }
    return {f"linear_attn.{name}": shape for name, shape in shapes.items()}


def tensors(config: Json) -> Shapes:
    hidden, inner = config["hidden_size"], config["intermediate_size"]
    common = {f"{name}_layernorm.weight": [hidden] for name in ("input", "post_attention")}
    common |= {f"mlp.{name}_proj.weight": [inner, hidden] for name in ("gate", "up")}
    common |= {"mlp.down_proj.weight": [hidden, inner]}
    shapes = {"model.embed_tokens.weight": [config["vocab_size"], hidden], "model.norm.weight": [hidden]}
    for layer in range(config["num_hidden_layers"]):
        mixer = delta_net if (layer + 1) % config["full_attention_interval"] else attention
        shapes |= {f"model.layers.{layer}.{name}": shape for name, shape in (common | mixer(config)).items()}
    return shapes


def write(folder: Path, layers: int = CONFIG["num_hidden_layers"]) -> Path:
    """A folder that is already written is left alone, so that its conversion is still found."""
    assert sum(map(math.prod, tensors(CONFIG).values())) == PARAMETERS
    config, weights = CONFIG | {"num_hidden_layers": layers}, folder / "model.safetensors"
    if weights.exists() and json.loads((folder / "config.json").read_text()) == config:
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("tokenizer.json", "tokenizer_config.json", "chat_template.jinja"):
        shutil.copy(FIXTURES / "qwen" / name, folder)
    (folder / "config.json").write_text(json.dumps(config, indent=2))
    entries, end = {}, 0
    for name, shape in tensors(config).items():
        start, end = end, end + 2 * math.prod(shape)
        entries[name] = {"dtype": "BF16", "shape": shape, "data_offsets": [start, end]}
    header = json.dumps(entries).encode()
    header += b" " * (-len(header) % 8)
    with weights.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        file.truncate(file.tell() + end)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--layers", type=int, default=CONFIG["num_hidden_layers"])
    args = parser.parse_args()
    write(args.folder, args.layers)


if __name__ == "__main__":
    main()
