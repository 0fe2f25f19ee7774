"""What the tests on the mock GPU share. bench/mock_gpu.py says what it can play; it computes nothing."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from harness import ROOT, transcribe, until
from mock_gpu import MIB

# Small models with random weights. The first has no decoder, so it makes words of the mock's noise at once.
SPEECH = str(ROOT / "tests/fixtures/parakeet-ctc")
SEMIF = str(ROOT / "tests/fixtures/semif/llama")
OPTIONS = [{"id": name, "description": name.title()} for name in ["yes", "no"]]


def decide(server, sentences=1):
    state = "The repair costs forty dollars. " * sentences
    row = {"id": "q", "state": state, "question": "Is a price mentioned?", "options": OPTIONS}
    return server.http.post("/decide", json=row)


def decided_on(server):
    """The device of a decision, or None if the server says that it has none just now."""
    reply = decide(server)
    assert reply.status_code in (200, 503), reply.text
    return reply.json()["model"]["device"] if reply.status_code == 200 else None


def speech(server):
    """The speech model's state and device."""
    return server.http.get("/budget").json()["speech"]


def page(server, device="cuda:0"):
    """A device's part of the budget."""
    return next(page for page in server.http.get("/budget").json()["devices"] if page["device"] == device)


def leased_mib(tenant):
    return (tenant["model_bytes"] + tenant["cache_bytes"] + tenant["working_bytes"]) / MIB


def planned_mib(gpu, *flags):
    """Pulls a model, and gives what its cost model allows."""
    said = transcribe("pull", "--device", "cuda", *flags, env=gpu.environment).stderr
    return int(re.search(r"within (\d+) MiB", said)[1])


def is_whole(transcript):
    return not transcript["gaps"] and transcript["words"][-1]["end"] > transcript["duration"] - 5


@contextmanager
def held_in_a_run(gpu, server, audio):
    """A job that has made its first launches, and goes on when the block ends."""
    gpu.pause(after=10)
    job = server.upload(audio)
    until(gpu.waiting, "the job's first run")
    try:
        yield job
    finally:
        gpu.resume()


def in_background(call, *args):
    """The future of a call."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(call, *args)
    pool.shutdown(wait=False)
    return future
