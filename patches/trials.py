"""The stages of build.py that transcribe, by the patched Scriberr's command line for long files."""

import importlib.util
import json
import sys
from itertools import pairwise
from pathlib import Path
from typing import Any

from stage import ROOT, CannotRun, Failed, run

sys.path.insert(0, str(ROOT / "bench"))
from memory_guard import CEILING_MIB as CEILING_MIB  # noqa: E402
from memory_guard import peak_mib  # noqa: E402

# Just over Scriberr's threshold for the buffered path.
SEAM_SECONDS = 310
# The sample has no pause as long as this.
LONGEST_SILENCE = 3.0


def seam_faults(result: dict[str, Any], seconds: float) -> list[str]:
    """What would be lost or shown twice where slices meet, or be refused by Scriberr."""
    words, segments = result["word_timestamps"], result["segment_timestamps"]
    edges = [(0.0, 0.0), *((word["start"], word["end"]) for word in words), (seconds, seconds)]
    offsets = [entry[key] for entry in words + segments for key in ("start_offset", "end_offset")]
    checks = [
        (result["num_chunks"] < 2, "the recording was not cut"),
        (any(b[0] - a[1] > LONGEST_SILENCE for a, b in pairwise(edges)), "a stretch of speech has no words"),
        (any(b["start"] < a["start"] for a, b in pairwise(words)), "times run backwards"),
        (
            any(a["word"] == b["word"] and b["start"] < a["end"] for a, b in pairwise(words)),
            "a word is there twice",
        ),
        (" ".join(it["segment"] for it in segments) != result["transcription"], "the segments lack words"),
        (any(type(offset) is not int for offset in offsets), "an offset is not an integer"),
    ]
    return [fault for found, fault in checks if found]


class Trial:
    def __init__(self, folder: Path, binary: Path, model: str | None, device: str) -> None:
        if not binary.is_file():
            raise CannotRun(f"there is no {binary}: give --binary")
        if not model:
            raise CannotRun("needs a model: give --model")
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.binary, self.device, self.output = folder, binary, device, folder / "result.json"
        self.flags = ["--model", model, "--device", device]
        self.settings = {
            "TRANSCRIBE_BINARY": str(binary),
            "TRANSCRIBE_FLAGS": f"--device {device}",
            "TRANSCRIBE_SERVER": "",
            "PARAKEET_MODEL_PATH": model,
        }

    def recording(self, seconds: int) -> Path:
        """Synthetic speech, in the form that Scriberr converts every upload to."""
        path = self.folder / "speech.wav"
        source = ["-stream_loop", "-1", "-i", str(ROOT / "samples/hearing.mp3"), "-t", str(seconds)]
        run("ffmpeg", "-nostdin", "-v", "error", "-y", *source, "-ar", "16000", "-ac", "1", path)
        return path

    def command(self, seconds: int) -> list[str | Path]:
        self.output.unlink(missing_ok=True)
        ours: list[str | Path] = [self.binary, "scriberr", "--project", self.folder, "--server=", *self.flags]
        return [*ours, self.recording(seconds), "--output", self.output, "--chunk-len", "300"]

    def seam(self) -> str:
        run(*self.command(SEAM_SECONDS))
        result = json.loads(self.output.read_text(encoding="utf-8"))
        if faults := seam_faults(result, SEAM_SECONDS):
            raise Failed("; ".join(faults))
        words, slices = len(result["word_timestamps"]), result["num_chunks"]
        return f"{words} words from {slices} slices, in order, with no hole and none doubled"

    def memory(self, seconds: int, budget: int) -> str:
        # Converting the model is no part of a job.
        run(self.binary, "pull", *self.flags)
        # The shell keeps the job's log off the screen, and is then replaced by the job.
        log = self.folder / "memory.log"
        command: list[str | Path] = ["sh", "-c", 'exec "$@" 2> "$0"', log, *self.command(seconds)]
        if self.device != "cpu" and not importlib.util.find_spec("pynvml"):
            raise CannotRun("measuring a GPU needs the nvidia-ml-py package")
        try:
            peak = peak_mib(command, self.device != "cpu")
        except SystemExit as cause:
            raise Failed(f"{cause}: see {log}") from None
        words = f"{seconds} s of audio took {peak:.0f} MiB on {self.device}"
        if peak > budget:
            raise Failed(f"{words}, which is over the budget of {budget} MiB")
        return f"{words}, within {budget} MiB"
