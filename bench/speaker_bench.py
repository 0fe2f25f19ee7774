"""What the stages of speakers.py share: running the binary, tables, and the list of aims."""

import argparse
import json
from dataclasses import dataclass, field
from pathlib import Path

import measure
from speaker_scores import ROOT

SHARED = ROOT.parent / "shared"


@dataclass
class Bench:
    args: argparse.Namespace
    # For audio, and removed at the end.
    scratch: Path
    aims: list[tuple[bool, str]] = field(default_factory=list)

    def aim(self, is_met: bool, aim: str, measured: str) -> None:
        self.aims.append((is_met, f"{aim}: {measured}"))

    def chosen(self, recordings: list[Path]) -> list[Path]:
        """Those that --only leaves."""
        kept = [path for path in recordings if any(text in path.stem for text in self.args.only or [""])]
        if not kept:
            raise measure.Failure("it has no recordings")
        return kept

    def transcript(self, recording: Path) -> Path:
        return self.args.work / "transcripts" / f"{recording.stem}.json"

    def transcribe(self, recordings: list[Path], labelled: bool = True, model: str = "") -> measure.Usage:
        """Writes each recording's `transcript`, in one process."""
        command = [self.args.binary.resolve(), *recordings, "-f", "json", "--overwrite"]
        command += [
            "-o",
            f"{self.args.work}/transcripts/",
            "--device",
            "cpu",
            "--model",
            model or self.args.model,
        ]
        command += ["--diarize", "--speaker-models", self.args.speaker_models] * labelled
        log = self.args.work / "log"
        usage = measure.run(command, log, self.args.threads)
        # A transcript is delivered even if labelling fails, and that would be a quick run.
        for recording in recordings:
            if labelled and not self.speakers(recording):
                raise measure.Failure(f"{recording.name} got no speakers; see {log}")
        return usage

    def speakers(self, recording: Path) -> int:
        """How many its transcript has."""
        with self.transcript(recording).open(encoding="utf-8") as file:
            # Words are let go as they are read: a child's peak memory starts from what this process holds.
            transcript = json.load(file, object_hook=lambda it: None if "word" in it else it)
        return len({turn["speaker"] for turn in transcript.get("turns", [])})


def table(header: list[str], rows: list[list[str]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(row), "|")
    print(flush=True)
