"""The server and its workers as processes, for the scripts that measure them from outside. Linux only."""

import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

ROOT = Path(__file__).resolve().parent.parent
WAV2VEC2 = "facebook/wav2vec2-base-960h"
JOBS = "/api/v1/transcription"
# ffmpeg's flags for the model's own form of audio, and for a podcast's.
USUAL_FORMS = {"wav": ["-ar", "16000", "-ac", "1"], "mp3": ["-ar", "44100", "-ac", "2", "-b:a", "128k"]}


@dataclass(frozen=True)
class Running:
    process: subprocess.Popen[bytes]
    log: str

    def client(self) -> httpx.Client:
        url = re.findall(r"listening on (\S+)", self.log)[0]
        return httpx.Client(base_url=url, timeout=600, trust_env=False)

    def peak_mib(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / 100


@contextmanager
def running(*command: object, ready: str = "ready for") -> Iterator[Running]:
    """The process once it has said `ready`. It is killed at the end."""
    with tempfile.NamedTemporaryFile() as log, subprocess.Popen([*map(str, command)], stderr=log) as process:
        try:
            while ready not in (said := Path(log.name).read_text()):
                if process.poll() is not None:
                    raise SystemExit(said)
                time.sleep(0.1)
            yield Running(process, said)
        finally:
            process.kill()


def looped(path: Path, seconds: int, *flags: str) -> Path:
    """Writes the sample, which is synthetic speech, repeated to last `seconds`."""
    source = ["-stream_loop", "-1", "-i", str(ROOT / "samples/hearing.mp3"), "-t", str(seconds)]
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-y", *source, *flags, path], check=True)
    return path


def submit(client: httpx.Client, audio: Path) -> str:
    with audio.open("rb") as file:
        return client.post(f"{JOBS}/submit", files={"audio": file}).raise_for_status().json()["id"]


def completed(client: httpx.Client, job: str) -> dict[str, Any] | None:
    """The job, once it has completed."""
    state = client.get(f"{JOBS}/{job}").json()
    if state["status"] == "failed":
        raise SystemExit(state["error_message"])
    return state if state["status"] == "completed" else None
