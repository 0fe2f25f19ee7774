"""The queue: bad uploads, fairness, stopping, and what outlasts the process."""

import random
import re
import shutil
import signal
import sqlite3
import threading
import time
import wave

import httpx
import pytest
from harness import CLIP, HEARING, JOBS, ROOT, TINY, WAV2VEC2, looped, transcribe, undisturbed, until
from receiver import Receiver

SLICED = ("--model", TINY, "--slice", "10")


def test_a_bad_upload_fails_or_completes_as_its_own_job(start, tmp_path):
    with wave.open(str(tmp_path / "silent.wav"), "wb") as silent:
        silent.setparams((1, 2, 16000, 0, "NONE", ""))
        silent.writeframes(bytes(320_000))
    server = start.server("--model", WAV2VEC2)
    uploads = [
        b"",
        random.Random(1).randbytes(50_000),
        tmp_path / "silent.wav",
        HEARING.read_bytes()[:20_000],
        CLIP,
    ]
    empty, corrupt, silent, cut_short, good = [server.upload(upload) for upload in uploads]
    for job in map(server.wait, [empty, corrupt]):
        assert job["status"] == "failed" and "audio.bin" in job["error_message"], job
        assert str(server.data) not in job["error_message"]
    assert server.transcript(silent)["words"] == []
    assert server.transcript(cut_short)["words"] and server.job(cut_short)["notices"]
    assert server.transcript(good) == undisturbed(CLIP, "--model", WAV2VEC2)


def test_a_short_request_passes_long_jobs_and_a_kill_stops_only_its_own(start):
    server = start.server("--model", WAV2VEC2, "--slice", "10")
    first, second = server.upload(HEARING), server.upload(HEARING)
    server.wait(first, "processing")
    reply = server.http.post("/v1/audio/transcriptions", files={"file": CLIP.read_bytes()})
    assert reply.json()["text"] and [server.job(job)["status"] for job in (first, second)] == [
        "processing",
        "pending",
    ]
    assert server.http.post(f"{JOBS}/{first['id']}/kill").status_code == 200
    assert server.wait(first)["error_message"] == "Job was cancelled by user"
    server.advanced(second)
    until(lambda: len(list((server.data / "audio").iterdir())) == 2, "the request's audio to go")


def test_a_client_that_leaves_takes_its_work_and_audio_with_it(start):
    server = start.server("--model", WAV2VEC2, "--slice", "10")
    request = {"files": {"file": HEARING.read_bytes()}, "data": {"stream": "true"}}
    with server.http.stream("POST", "/v1/audio/transcriptions", **request) as reply:
        assert "transcript.text.delta" in next(reply.iter_lines())
    server.said(r"job.*stopped")
    until(
        lambda: not [*(server.data / "audio").iterdir(), *(server.data / "checkpoints").iterdir()], "tidying"
    )


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_an_interrupted_job_goes_on_from_its_checkpoint(start, long_audio, how):
    server = start.server(*SLICED, "--drain", "0")
    job = server.upload(long_audio)
    progress = server.advanced(job, 0.1)["progress"]
    assert server.stop(how) == (0 if how == signal.SIGTERM else -9)
    server = start.server(*SLICED)
    assert server.transcript(job) == undisturbed(long_audio, *SLICED)
    assert int(re.search(r"checkpoint of (\d+) slices", server.log())[1]) >= (progress * 600 - 4) // 6
    assert not list((server.data / "checkpoints").iterdir())


def test_sigterm_lets_the_running_job_finish_and_keeps_the_waiting_one(start, tmp_path):
    real, audio = ("--model", WAV2VEC2, "--drain", "600"), looped(tmp_path / "audio.flac", 45)
    server = start.server(*real)
    running, waiting = server.upload(audio), server.upload(audio)
    server.wait(running, "processing")
    server.process.terminate()
    server.said("stopping")
    assert (server.http.get("/health").status_code, server.http.get("/ready").status_code) == (200, 503)
    assert server.http.post(f"{JOBS}/submit", files={"audio": b"x"}).status_code == 503
    assert server.process.wait(600) == 0
    server = start.server(*real)
    assert server.job(running)["status"] == "completed" and server.job(waiting)["status"] != "failed"


def test_a_webhook_outlasts_a_crash(start):
    with Receiver(503) as receiver:
        server = start.server("--model", TINY, "--private-webhooks")
        job = server.upload(callback_url=receiver.url)
        until(lambda: receiver.bodies, "a first try")
        server.stop()
        receiver.status, receiver.bodies = 204, []
        start.server("--model", TINY, "--private-webhooks")
        [body] = until(lambda: receiver.bodies, "another try")
    assert (body["job_id"], body["status"]) == (job["id"], "completed") and body["transcript"]


def test_two_servers_cannot_share_a_folder_and_a_moved_one_works(start, tmp_path):
    server = start.server("--model", TINY)
    job = server.upload(route="upload")
    second = transcribe("serve", "--port", 0, "--model", TINY, "--data-dir", server.data, check=False)
    assert second.returncode == 2 and "another server is using" in second.stderr
    server.stop()
    server = start.server("--model", TINY, data=server.data.rename(tmp_path / "moved é"))
    server.http.post(f"{JOBS}/{job['id']}/start")
    assert server.transcript(job)["words"]


def test_the_first_schema_opens_whole(start, tmp_path):
    """The dump is of a real data folder, and is never edited."""
    (tmp_path / "data/audio").mkdir(parents=True)
    with sqlite3.connect(tmp_path / "data/jobs.sqlite") as database:
        database.executescript((ROOT / "tests/fixtures/jobs-1.sql").read_text())
        [[waiting]] = database.execute("SELECT id FROM jobs WHERE status = 'uploaded'")
    database.close()
    shutil.copy(CLIP, tmp_path / f"data/audio/{waiting}.ogg")
    server = start.server("--model", TINY)
    jobs = {job["title"]: job for job in server.http.get(f"{JOBS}/list").json()["jobs"]}
    assert {title: job["status"] for title, job in jobs.items()} == {
        "é": "completed",
        "bad": "failed",
        "kept": "uploaded",
    }
    assert server.transcript(jobs["é"])["words"] and jobs["bad"]["error_message"]
    server.http.post(f"{JOBS}/{waiting}/start")
    assert server.transcript(jobs["kept"])["words"]


@pytest.mark.slow
def test_twenty_crashes_lose_no_acknowledged_job(start, tmp_path):
    real, chance = ("--model", WAV2VEC2, "--slice", "10"), random.Random(20)
    recordings = [CLIP, looped(tmp_path / "a.wav", 35), looped(tmp_path / "b.flac", 22)]
    acknowledged, cut_off = [], []

    def trickled(body):
        for offset in range(0, len(body), len(body) // 20):
            yield body[offset : offset + len(body) // 20]
            time.sleep(0.04)

    def keep_uploading(server):
        while True:
            audio = recordings[len(acknowledged) % 3]
            form = httpx.Request("POST", server.url, files={"audio": (audio.name, audio.read_bytes())})
            headers = {"Content-Type": form.headers["Content-Type"]}
            try:
                reply = server.http.post(f"{JOBS}/submit", content=trickled(form.read()), headers=headers)
            except httpx.TransportError:
                return cut_off.append(audio)
            acknowledged.append((audio, reply.raise_for_status().json()))

    for _ in range(20):
        server = start.server(*real)
        uploader = threading.Thread(target=keep_uploading, args=[server])
        uploader.start()
        time.sleep(chance.uniform(0, 3))
        server.stop()
        uploader.join()

    server = start.server(*real)
    expected = {audio: undisturbed(audio, *real) for audio in recordings}
    assert len(cut_off) == 20 and len(acknowledged) >= 10
    for audio, job in acknowledged:
        assert server.transcript(job) == expected[audio]
    interrupted = sum(
        "by a restart" in server.http.get(f"{JOBS}/{job['id']}/logs").text for _, job in acknowledged
    )
    print(f"{len(acknowledged)} jobs acknowledged, {interrupted} of them interrupted")
    assert interrupted and not list((server.data / "incoming").iterdir())
