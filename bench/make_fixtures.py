"""Writes the random checkpoints and reference outputs that tests/fixtures/README.md describes."""

import argparse
import io
import warnings
from dataclasses import replace
from pathlib import Path

import fixture_audio
import fixture_nemo
import fixture_parakeet
import fixture_wav2vec2
import sentencepiece
import torch
from checkpoint import CONTROL_PIECES, Architecture
from nemo_layouts import pieces_of

TDT = Architecture(channels=8, width=64, inner=128, heads=2, layers=2, predictor=24, pieces=64)
RNNT = replace(TDT, head="rnnt", inner=96, mels=80, heads=4, biases=True, scale_input=True, lstm_layers=1)
CTC = replace(RNNT, head="ctc", kernel=5)

TEXT = """The ferry left the harbour at 7, and the rain came in behind it.
Who's there? It's the keeper, and he's late again.
She wrote the names in the margin, then read them to the others.
There is tea on the stairs, and there are 2 letters on the table.
Is the station near the river, or is it on the other shore?
The café shuts at ten. The train isn't in until then."""


def train_tokenizer(control: list[str]) -> bytes:
    """A SentencePiece BPE model whose ids start with `<unk>`, the control pieces and two digits."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXT.splitlines()),
        model_writer=model,
        model_type="bpe",
        vocab_size=TDT.pieces,
        user_defined_symbols=[*control, "2", "7"],
        character_coverage=1.0,
        normalization_rule_name="identity",
        bos_id=-1,
        eos_id=-1,
        minloglevel=2,
    )
    return model.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", nargs="?", type=Path, default=Path(__file__).parents[1] / "tests/fixtures")
    parser.add_argument("--only", choices=["transformers", "nemo"], help="write one group of fixtures")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "Using the model-agnostic default")
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    args.out.mkdir(parents=True, exist_ok=True)
    audio = fixture_audio.synthesise(args.out / "audio.wav")
    tokenizers = {"transducer": train_tokenizer(CONTROL_PIECES[1:]), "ctc": train_tokenizer([])}

    if args.only != "nemo":
        for seed, model in enumerate([TDT, RNNT, CTC]):
            pieces = pieces_of(tokenizers["ctc" if model.head == "ctc" else "transducer"])
            weights = fixture_parakeet.random_weights(model, pieces, audio, seed)
            fixture_parakeet.write(args.out / f"parakeet-{model.head}", model, weights, pieces, audio)
        fixture_wav2vec2.write(args.out / "wav2vec2-base", audio, stable=False)
        fixture_wav2vec2.write(args.out / "wav2vec2-stable", audio, stable=True)
    if args.only != "transformers":
        fixture_nemo.write(args.out, TDT, tokenizers, audio)


if __name__ == "__main__":
    main()
