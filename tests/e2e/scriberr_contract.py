"""What the tests of Scriberr's API share: its shapes, and the two servers that they are put to.

Each test runs against `transcribe serve`. As a slow test it also runs against Scriberr itself, if
SCRIBERR_PROGRAM names a build of the pinned commit; its engine is then transcribe, through the stand-in for
uv. So a test that does not ask `api.ours` says something that is true of both.
"""

import json
import os
import re
import subprocess
from datetime import datetime

import httpx
import pytest
from harness import (
    BINARY,
    CLIP,
    HEARING,
    JOBS,
    KEY,
    ROOT,
    TINY,
    Server,
    environment,
    ffmpeg,
    free_port,
    until,
)

PARAKEET = {"model_family": "nvidia_parakeet"}
UNKNOWN = "00000000-0000-4000-8000-000000000000"
UUID = r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"
TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d)"
NEMO = ROOT / "tests/fixtures/nemo/tdt.nemo"

STRINGS = {
    "model_family": "whisper", "model": "small", "device": "cpu", "compute_type": "float32",
    "output_format": "all", "task": "transcribe", "interpolate_method": "nearest", "vad_method": "pyannote",
    "segment_resolution": "sentence", "diarize_model": "pyannote",
}  # fmt: skip
INTEGERS = {
    "device_index": 0, "batch_size": 8, "threads": 0, "chunk_size": 30, "best_of": 5, "beam_size": 5,
    "attention_context_left": 256, "attention_context_right": 256,
}  # fmt: skip
FLOATS = {
    "vad_onset": 0.5, "vad_offset": 0.363, "temperature": 0, "patience": 1, "length_penalty": 1,
    "temperature_increment_on_fallback": 0.2, "compression_ratio_threshold": 2.4, "logprob_threshold": -1,
    "no_speech_threshold": 0.6,
}  # fmt: skip
FLAGS = {"verbose": True, "fp16": True} | dict.fromkeys([
    "model_cache_only", "no_align", "return_char_alignments", "diarize", "speaker_embeddings",
    "suppress_numerals", "condition_on_previous_text", "highlight_words", "print_progress",
    "is_multi_track_enabled",
], False)  # fmt: skip
UPLOADED = STRINGS | INTEGERS | FLOATS | FLAGS
STARTED = UPLOADED | {"diarize_model": "pyannote/speaker-diarization-3.1"}


def ok(reply):
    assert reply.status_code == 200, reply.text
    assert reply.headers["content-type"].startswith("application/json")
    return reply.json()


def refusal(reply):
    """The status and the message of an error."""
    assert reply.headers["content-type"].startswith("application/json"), (reply.status_code, reply.text)
    assert list(reply.json()) == ["error"], (reply.status_code, reply.text)
    return reply.status_code, reply.json()["error"]


def moment(text):
    assert re.fullmatch(TIME, text), text
    return datetime.fromisoformat(text)


def check_parameters(parameters, expected):
    """Equal, and of the types that a Go client would insist on."""
    assert parameters == expected
    assert all(type(parameters[name]) is int for name in INTEGERS)
    assert all(type(parameters[name]) is bool for name in FLAGS)


def check_job(job, status, *optional):
    """It has every key that Scriberr's always has, and of its optional ones just these."""
    assert job["status"] == status, job
    assert re.fullmatch(UUID, job["id"])
    assert job["id"] in job["audio_path"]
    assert type(job["diarization"]) is bool
    assert (job["is_multi_track"], job["merge_status"], job["deleted_at"]) == (False, "none", None)
    assert moment(job["created_at"]) <= moment(job["updated_at"])
    assert set(job["parameters"]) >= set(UPLOADED)
    assert {"title", "transcript", "error_message", "summary"} & set(job) == set(optional)
    assert all(type(job[key]) is str for key in optional)


def begin(api, job, **parameters):
    return ok(api.http.post(f"{JOBS}/{job['id']}/start", json=PARAKEET | parameters))


def run(api, audio=CLIP, **parameters):
    """A job that has ended, by the only route on which Scriberr runs Parakeet for a stored job."""
    return api.wait(begin(api, api.upload(audio, "upload"), **parameters))


def events(lines):
    """The JSON of each frame, which must be one `data:` line and a blank one."""
    for line in lines:
        assert next(lines) == ""
        if not line.startswith(":"):
            assert line.startswith("data: "), line
            yield json.loads(line.removeprefix("data: "))


def an_hour(path):
    """A recording that lasts long enough for a test to act while it is transcribed."""
    loop = ["-stream_loop", "-1", "-i", HEARING, "-t", "3600", "-c", "copy"]
    ffmpeg(*loop, path)
    return path


class Scriberr(Server):
    """Scriberr on loopback, with one worker. It finds every model in place, so it fetches nothing."""

    def __init__(self, folder, program, env=None):
        models = folder / "data/whisperx-env/parakeet"
        models.mkdir(parents=True)
        for name in "parakeet-tdt-0.6b-v3", "canary-1b-v2", "diar_streaming_sortformer_4spk-v2":
            # It takes a file of under 1 MiB for a broken download. A tar archive may end in zeros.
            (models / f"{name}.nemo").write_bytes(NEMO.read_bytes().ljust(2 << 20, b"\0"))
        port = free_port()
        settings = {
            "HOST": "127.0.0.1",
            "PORT": str(port),
            "QUEUE_WORKERS": "1",
            "PATH": f"{ROOT / 'patches'}:{os.environ['PATH']}",
            "TRANSCRIBE_BINARY": str(BINARY.absolute()),
            "TRANSCRIBE_SKIP_PYTHON": "1",
        }
        self.url, self.log_path, self.data = f"http://127.0.0.1:{port}", folder / "scriberr.log", folder
        with self.log_path.open("wb") as log:
            env = environment(settings | (env or {}))
            self.process = subprocess.Popen([program], cwd=folder, env=env, stdout=log, stderr=log)

    def connect(self):
        self.said("Scriberr is ready")
        self.http = httpx.Client(base_url=self.url, timeout=600, trust_env=False)
        account = {"username": "ada", "password": KEY, "confirmPassword": KEY}
        token = httpx.post(f"{self.url}/api/v1/auth/register", json=account, trust_env=False).json()["token"]
        made = self.http.post("/api/v1/api-keys/", json={"name": "tests"}, headers=bearer(token))
        self.key = self.http.headers["X-API-Key"] = made.json()["key"]
        return self

    def wait(self, job, *statuses):
        """It saves that a job has failed a moment before it saves why."""
        if super().wait(job, *statuses)["status"] == "failed":
            until(lambda: "error_message" in self.job(job), "the job's error")
        return self.job(job)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def named(variable, what):
    return os.environ.get(variable) or pytest.skip(f"{variable} does not name {what}")


@pytest.fixture(scope="module", params=["transcribe", pytest.param("scriberr", marks=pytest.mark.slow)])
def api(request, start_for_module, tmp_path_factory):
    """A server with a key, which runs one job at a time on random weights."""
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "transcribe":
        flags = ["--model", TINY, "--jobs", "1", "--private-webhooks"]
        server = start_for_module.server(*flags, data=folder, key=KEY)
    else:
        server = Scriberr(folder, named("SCRIBERR_PROGRAM", "a build of Scriberr"))
        start_for_module.started.append(server)
        server.connect()
    server.ours = request.param == "transcribe"
    return server


def stranger(api):
    """A client with no credentials."""
    return httpx.Client(base_url=api.url, timeout=600, trust_env=False)


def settled(api):
    """Waits until no job is queued or running."""

    def is_idle():
        stats = ok(api.http.get("/api/v1/admin/queue/stats"))
        return stats["pending_jobs"] == stats["processing_jobs"] == stats["running_jobs"] == 0

    until(is_idle, "an idle queue")
