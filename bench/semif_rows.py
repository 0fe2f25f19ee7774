"""Rows for the decision benchmarks, and running `transcribe decide` on them."""

import json
import random
from pathlib import Path
from typing import Any

import measure

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parents[1]
FIXTURES = ROOT / "tests/fixtures/semif"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
TOPICS = [
    *("a price", "a date", "a refund", "a delay", "an apology", "a complaint", "a parcel", "a ferry", "rain"),
    *(
        "a doctor",
        "a password",
        "an address",
        "a discount",
        "a contract",
        "a meeting",
        "a holiday",
        "a repair",
    ),
    *("a school", "an invoice", "a train", "a lawyer"),
]


def read(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text().split("\n") if line]


def write(path: Path, rows: list[Json]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def criteria(words: int, count: int, seed: int = 0) -> list[Json]:
    """Yes-or-no questions about one state: the sample hearing's sentences, drawn at random up to `words`."""
    sentences = " ".join((ROOT / "samples/hearing.txt").read_text().split()).split(". ")
    state = " ".join(". ".join(random.Random(seed).choices(sentences, k=words)).split()[:words])
    options = [{"id": "yes", "description": "Yes"}, {"id": "no", "description": "No"}]
    questions = [f"Is {TOPICS[n % len(TOPICS)]} mentioned?" for n in range(count)]
    return [
        {"id": f"{seed}.{n}", "state": state, "question": q, "options": options}
        for n, q in enumerate(questions)
    ]


def decide(
    binary: Path, rows: list[Json], work: Path, threads: int, *flags: str | Path
) -> tuple[list[Json], measure.Usage]:
    """The results, which stay in `work` as results.jsonl, and what the process took."""
    work.mkdir(parents=True, exist_ok=True)
    output = work / "results.jsonl"
    output.unlink(missing_ok=True)
    files: list[str | Path] = ["--input", write(work / "rows.jsonl", rows), "--output", output]
    command: list[str | Path] = [
        binary,
        "decide",
        "--device",
        "cpu",
        "--threads",
        str(threads),
        *files,
        *flags,
    ]
    usage = measure.run(command, work / "decide.log", threads)
    return read(output), usage
