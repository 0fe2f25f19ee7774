"""Scriberr's API: the queue, killing, events and webhooks."""

import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import CLIP, JOBS
from scriberr_contract import (
    PARAKEET,
    UNKNOWN,
    an_hour,
    begin,
    check_job,
    events,
    moment,
    ok,
    refusal,
    run,
    settled,
)

STATS = "/api/v1/admin/queue/stats"
KILLED = ("Job was forcefully terminated by user", "Job was cancelled by user")


@pytest.fixture
def receiver():
    """Takes webhooks on loopback. It answers with each of `statuses`, and then with 204."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.calls.put((self.path, self.headers, body, server.on_call(body)))
            self.send_response(server.statuses.pop(0) if server.statuses else 204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.statuses, server.on_call = queue.Queue(), [], lambda _: None
        server.url = f"http://127.0.0.1:{server.server_port}/hook?for=tests"
        server.next = lambda: server.calls.get(timeout=120)
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


def test_a_running_job_holds_up_the_queue_until_it_is_killed(api, receiver, tmp_path):
    before = ok(api.http.get(STATS))
    long = an_hour(tmp_path / "long.mp3")
    running, waiting = api.upload(long, "upload"), api.upload(long, "upload")
    begin(api, running, callback_url=receiver.url)
    check_job(api.wait(running, "processing"), "processing")
    begin(api, waiting)

    stats = ok(api.http.get(STATS))
    assert stats.pop("auto_scale") is False
    assert all(type(count) is int for count in stats.values())
    # Ours has a worker for each class of length.
    assert stats.pop("current_workers") == stats.pop("min_workers") == stats.pop("max_workers") >= 1
    assert stats == {
        "queue_size": 1, "queue_capacity": 200,
        "running_jobs": 1, "pending_jobs": 1, "processing_jobs": 1,
        "completed_jobs": before["completed_jobs"], "failed_jobs": before["failed_jobs"],
    }  # fmt: skip
    for job in running, waiting:
        reply = api.http.post(f"{JOBS}/{job['id']}/start")
        assert refusal(reply) == (400, "Cannot start transcription: job is currently processing or pending")
    reply = api.http.delete(f"{JOBS}/{running['id']}")
    assert refusal(reply) == (400, "Cannot delete job that is currently processing")
    assert refusal(api.http.post(f"{JOBS}/{waiting['id']}/kill")) == (400, "Job is not currently running")
    message = ok(api.http.get(f"{JOBS}/{waiting['id']}/transcript"))["message"]
    assert message == "Transcript not ready, current status: pending"
    assert ok(api.http.delete(f"{JOBS}/{waiting['id']}")) == {"message": "Job deleted successfully"}

    assert ok(api.http.post(f"{JOBS}/{running['id']}/kill")) == {"message": "Job cancellation requested"}
    killed = api.wait(running)
    check_job(killed, "failed", "error_message")
    assert killed["error_message"] in KILLED
    assert receiver.next()[2]["status"] == "failed"
    assert run(api)["status"] == "completed"
    settled(api)
    after = ok(api.http.get(STATS))
    assert [after[key] - before[key] for key in ("completed_jobs", "failed_jobs")] == [1, 1]


def test_jobs_run_in_the_order_that_they_were_started(api):
    jobs = [api.upload(CLIP, "upload") for _ in range(4)]
    order = [begin(api, jobs[index]) for index in (2, 0, 3, 1)]
    ends = [moment(api.wait(job)["updated_at"]) for job in order]
    assert ends == sorted(ends)


@pytest.mark.parametrize(
    ("path", "audio"), [("events/", CLIP), ("events", b"not audio")], ids=["good", "bad"]
)
def test_events_tell_of_one_jobs_run(api, path, audio):
    job = api.upload(audio, "upload")
    with api.http.stream("GET", f"/api/v1/{path}?job_id={job['id']}", follow_redirects=True) as reply:
        assert reply.headers["content-type"].startswith("text/event-stream")
        assert reply.headers["cache-control"] == "no-cache"
        frames = events(reply.iter_lines())
        assert next(frames) == {"type": "connected", "job_id": job["id"]}
        run(api)
        # The stream stays open after a run, and tells of the next.
        for _ in range(2):
            begin(api, job)
            about = {"job_id": job["id"], "status": "processing"}
            assert next(frames) == {"type": "job_update", "payload": about}
            shares = []
            while (frame := next(frames))["type"] == "job_progress":
                shares.append(frame["payload"].pop("progress"))
                assert frame["payload"] == about
            assert shares == sorted(shares)
            assert all(0 <= share <= 1 for share in shares)
            ended = api.wait(job)
            assert ended["status"] == ("completed" if audio == CLIP else "failed")
            outcome = {"status": ended["status"], "error": ended.get("error_message", "")}
            assert frame == {"type": "job_update", "payload": about | outcome}


def test_events_need_an_id_but_not_a_job(api):
    for query in "", "?job_id=":
        reply = api.http.get(f"/api/v1/events/{query}")
        assert (reply.status_code, reply.text.strip()) == (400, "job_id is required")
        assert reply.headers["content-type"].startswith("text/plain")
    with api.http.stream("GET", f"/api/v1/events/?job_id={UNKNOWN}") as reply:
        assert next(events(reply.iter_lines())) == {"type": "connected", "job_id": UNKNOWN}


@pytest.mark.slow
def test_an_idle_stream_is_kept_alive(api):
    with api.http.stream("GET", f"/api/v1/events/?job_id={UNKNOWN}") as reply:
        lines = reply.iter_lines()
        assert [next(lines) for _ in range(4)][1:] == ["", ": keepalive", ""]


def test_a_webhook_tells_of_a_completed_job(api, receiver):
    receiver.on_call = lambda body: api.job({"id": body["job_id"]})["status"]
    job = run(api, callback_url=receiver.url, model="large")
    assert job["parameters"]["callback_url"] == receiver.url
    path, headers, body, status_then = receiver.next()
    assert path == "/hook?for=tests"
    assert (headers["Content-Type"], headers["User-Agent"]) == ("application/json", "Scriberr-Webhook/1.0")
    assert moment(body.pop("completed_at")) > moment(job["created_at"])
    assert type(body["metadata"].pop("duration_ms")) is int
    expected = {"job_id": job["id"], "status": "completed", "audio_path": job["audio_path"]}
    expected["metadata"] = {"model": "large"} | PARAKEET
    if api.ours:
        assert status_then == "completed"
        expected["transcript"] = job["transcript"]
    assert body == expected
    run(api)
    assert receiver.calls.empty()


def test_a_webhook_tells_of_a_failure_and_is_sent_until_it_is_taken(api, receiver):
    # Scriberr's later attempts have no body, unless they can use the first one's connection.
    receiver.statuses += [500, 404] if api.ours else []
    attempts = len(receiver.statuses) + 1
    job = run(api, b"not audio", callback_url=receiver.url)
    first, *later = (receiver.next()[2] for _ in range(attempts))
    assert all(body == first for body in later)
    assert (first["job_id"], first["status"]) == (job["id"], "failed")
    assert first["error_message"] == job["error_message"]
    assert "transcript" not in first


def test_a_quick_job_has_a_webhook_too(api, receiver):
    parameters = json.dumps(PARAKEET | {"callback_url": receiver.url})
    job = api.upload(CLIP, "quick", parameters=parameters)
    body = receiver.next()[2]
    assert (body["job_id"], body["status"]) == (job["id"], "completed")
