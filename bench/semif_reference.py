"""SemIf's readout, done by transformers in f32: the reference for `transcribe decide`."""

import hashlib
import json
from pathlib import Path
from typing import Any

import torch
import transformers
from semif_rows import Json

LETTERS = "ABCDEFGHIJKLMNOP"


class Reference:
    def __init__(self, model: str | Path, prompt: Path) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.system = json.loads(prompt.read_text())["system"]
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(model)
        self.network = transformers.AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32).eval()
        self.slots = self.tokenizer.convert_tokens_to_ids(list(LETTERS))

    def text(self, row: Json) -> str:
        options = zip(LETTERS, row["options"], strict=False)
        payload = {
            "evidence": row["state"],
            "criterion": row["question"],
            "options": [
                {"letter": letter, "description": option["description"]} for letter, option in options
            ],
        }
        messages = [
            {"role": "system", "content": self.system},
            {"role": "user", "content": json.dumps(payload, ensure_ascii=False)},
        ]
        settings: dict[str, Any] = {
            "tokenize": False,
            "add_generation_prompt": True,
            "enable_thinking": False,
        }
        return self.tokenizer.apply_chat_template(messages, **settings)

    def tokens(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False)

    def read(self, hidden: torch.Tensor, row: Json) -> list[float]:
        """Only the letters' rows of the head are computed, so that the peer does no needless work."""
        return (self.network.lm_head.weight[self.slots[: len(row["options"])]] @ hidden).tolist()

    @torch.inference_mode()
    def direct(self, row: Json) -> Json:
        text = self.text(row)
        tokens = self.tokens(text)
        hidden = self.network.model(torch.tensor([tokens]), use_cache=False).last_hidden_state
        return {
            "id": row["id"],
            "option_ids": [option["id"] for option in row["options"]],
            "option_logits": [round(logit, 6) for logit in self.read(hidden[0, -1], row)],
            "input_tokens": len(tokens),
            "prompt_sha256": hashlib.sha256(text.encode()).hexdigest(),
        }

    @torch.inference_mode()
    def shared(self, rows: list[Json], prefix: int) -> list[list[float]]:
        """The prefix runs once, its cache is copied for each row, and the suffixes run as one batch."""
        prompts = [self.tokens(self.text(row)) for row in rows]
        cache = self.network.model(torch.tensor([prompts[0][:prefix]]), use_cache=True).past_key_values
        cache.batch_repeat_interleave(len(rows))
        longest = max(map(len, prompts))
        # Padding on the right needs no mask: a causal model reads nothing after a row's last token.
        suffixes = torch.tensor([prompt[prefix:] + [0] * (longest - len(prompt)) for prompt in prompts])
        hidden = self.network.model(suffixes, past_key_values=cache).last_hidden_state
        return [self.read(hidden[n, len(prompts[n]) - prefix - 1], row) for n, row in enumerate(rows)]
