"""Uploads that can be read only by what their client says of them."""

import subprocess

import httpx
import pytest
from harness import CLIP, TINY


@pytest.fixture(scope="module")
def server(start_for_module):
    return start_for_module.server("--model", TINY)


def send(server, law, name, media_type):
    """Posts 3 s of telephone audio with no header."""
    command = ["ffmpeg", "-v", "error", "-t", "3", "-i", CLIP, "-ar", "8000", "-f", law, "-"]
    audio = subprocess.run(command, capture_output=True, check=True).stdout
    return httpx.post(
        f"{server.url}/v1/audio/transcriptions",
        files={"file": (name, audio, media_type)},
        data={"model": "whisper-1", "response_format": "verbose_json"},
        trust_env=False,
        timeout=600,
    )


@pytest.mark.parametrize(
    ("law", "name", "media_type"),
    [
        ("mulaw", "call.ulaw", "application/octet-stream"),
        ("mulaw", "call.bin", "audio/basic"),
        ("alaw", "call", "audio/PCMA;rate=8000"),
    ],
)
def test_telephone_audio_is_read_by_its_name_or_its_media_type(server, law, name, media_type):
    reply = send(server, law, name, media_type)
    assert reply.status_code == 200, reply.text
    assert reply.json()["duration"] == pytest.approx(3.0, abs=0.01)


def test_telephone_audio_with_neither_is_refused(server):
    reply = send(server, "mulaw", "call.bin", "application/octet-stream")
    assert reply.status_code == 400
    assert "is not audio" in reply.text
