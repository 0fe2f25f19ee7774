"""Small `.nemo` archives and ONNX exports, with what NeMo and onnx-asr make of them."""

import tarfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx_asr
import torch
from checkpoint import SAMPLE_RATE, Architecture
from fixture_audio import LENGTHS, cut
from fixture_parakeet import random_weights, write_cases
from nemo_layouts import export_onnx, pieces_of, save_nemo
from safetensors.numpy import load_file

# The export's position table: enough for the 8 s file. NeMo's 5,000 would outweigh the model.
POSITIONS = 104
FRAME_SECONDS = 0.08


def nemo_cases(network: Any, audio: np.ndarray, *, tdt: bool) -> list[dict[str, Any]]:
    cases = []
    # NeMo pads a clip of under a second with silence, which the other engines do not.
    for samples in (length for length in LENGTHS if length >= SAMPLE_RATE):
        heard = network.transcribe([cut(audio, samples)], timestamps=True, verbose=False)[0]
        if tdt:
            case = {
                "tokens": heard.y_sequence.tolist(),
                "frames": torch.as_tensor(heard.timestamp["timestep"]).tolist(),
                "durations": torch.as_tensor(heard.token_duration).tolist(),
            }
        else:
            # A CTC hypothesis holds each frame's log-probabilities, blank last.
            ids, blank = heard.y_sequence.argmax(dim=1).tolist(), heard.y_sequence.shape[1] - 1
            frames = [at for at, token in enumerate(ids) if token != blank and ids[at - 1 : at] != [token]]
            case = {"tokens": [ids[at] for at in frames], "frames": frames}
        words = [
            {"word": word["word"], "start": round(word["start"], 2), "end": round(word["end"], 2)}
            for word in heard.timestamp["word"]
        ]
        cases.append({"samples": samples} | case | {"text": heard.text, "words": words})
    return cases


def onnx_cases(folder: Path, head: str, pieces: list[str], audio: np.ndarray) -> list[dict[str, Any]]:
    recognizer = onnx_asr.load_model(f"nemo-conformer-{head}", folder).with_timestamps()
    cases = []
    for samples in LENGTHS:
        heard = recognizer.recognize(cut(audio, samples))
        cases.append(
            {
                "samples": samples,
                "tokens": [pieces.index(token.replace(" ", "▁")) for token in heard.tokens],
                "frames": [round(time / FRAME_SECONDS) for time in heard.timestamps],
                "starts": [round(time, 2) for time in heard.timestamps],
                "logprobs": [round(value, 5) for value in heard.logprobs],
                "text": heard.text,
            }
        )
    return cases


def compress(path: Path) -> None:
    """Older releases of NeMo wrote gzipped archives, and it still reads them."""
    with tarfile.open(path) as plain, tarfile.open(path.with_suffix(".gz"), "w:gz") as packed:
        for member in plain:
            packed.addfile(member, plain.extractfile(member))
    path.with_suffix(".gz").replace(path)


def write(out: Path, tdt: Architecture, tokenizers: dict[str, bytes], audio: np.ndarray) -> None:
    """tdt.nemo takes the weights of parakeet-tdt/, so that the three engines can be compared."""
    (out / "nemo").mkdir(exist_ok=True)
    small = replace(tdt, mels=80, width=32, inner=64, layers=1, biases=True, scale_input=True, lstm_layers=1)
    ctc = replace(small, head="ctc")
    transducer_pieces = pieces_of(tokenizers["transducer"])
    ctc_weights = random_weights(ctc, pieces_of(tokenizers["ctc"]), audio, seed=3)
    second_head = {name: value for name, value in ctc_weights.items() if name.startswith("ctc_head")}
    for name, model, weights, export in [
        ("tdt", tdt, load_file(out / "parakeet-tdt/model.safetensors"), "onnx"),
        ("ctc", ctc, ctc_weights, "onnx-ctc"),
        ("hybrid", small, random_weights(small, transducer_pieces, audio, seed=4) | second_head, None),
    ]:
        tokenizer = tokenizers["ctc" if model.head == "ctc" else "transducer"]
        archive = out / f"nemo/{name}.nemo"
        kind = type(save_nemo(archive, model, weights, tokenizer, POSITIONS))
        if name == "ctc":
            compress(archive)
        network = kind.restore_from(str(archive)).eval()
        if export:
            pieces = pieces_of(tokenizer)
            export_onnx(out / export, model, network, pieces)
            write_cases(out / export / "expected.json", onnx_cases(out / export, model.head, pieces, audio))
        write_cases(archive.with_suffix(".json"), nemo_cases(network, audio, tdt=model.head == "tdt"))
