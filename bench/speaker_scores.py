"""Turns as RTTM files, and the scores of speakers that `transcribe eval` gives."""

import json
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[1]


class Turn(NamedTuple):
    start: float
    end: float
    speaker: str


def read_rttm(path: Path) -> list[Turn]:
    rows = [line.split() for line in path.read_text().splitlines() if line.startswith("SPEAKER")]
    return [Turn(float(row[3]), float(row[3]) + float(row[4]), row[7]) for row in rows]


def write_rttm(path: Path, turns: list[Turn]) -> None:
    line = "SPEAKER recording 1 {:.3f} {:.3f} <NA> <NA> {} <NA> <NA>\n"
    path.write_text("".join(line.format(start, end - start, speaker) for start, end, speaker in turns))


def evaluate(binary: Path, transcript: Path, reference: Path, *flags: str) -> dict[str, Any]:
    """The `speakers` of the report."""
    command = [str(binary), "eval", str(transcript), str(reference), "--json", *flags]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    if done.returncode != 0:
        raise SystemExit(f"{transcript.name}: {done.stderr.strip()}")
    speakers: dict[str, Any] | None = json.loads(done.stdout).get("speakers")
    if speakers is None:
        raise SystemExit(f"{transcript.name} or {reference.name} has no speakers")
    return speakers
