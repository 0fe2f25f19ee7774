"""Limits that hold when clients are many, slow or wrong. Requests go only to the server under test."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import pytest
from harness import CLIP, JOBS, KEY, TINY, ffmpeg, looped, transcribe, until
from stored import job_of

MODEL = ("--model", TINY)


def connect(server):
    return socket.create_connection(("127.0.0.1", server.http.base_url.port), timeout=60)


def stranger(server, **options):
    return httpx.Client(base_url=server.url, trust_env=False, timeout=60, **options)


def routes_of(job):
    route = f"{JOBS}/{job['id']}"
    downloads = [f"{route}/download?format={name}" for name in ["json", "scriberr", "srt", "vtt", "txt"]]
    return [route, f"{route}/transcript", f"{JOBS}/list", *downloads]


def test_64_readers_of_three_hours_beside_a_job_stay_inside_400_mib(start, long_audio):
    """They all ask before any of them reads, and one more who reads at once is not kept waiting by them."""
    server = start.server(*MODEL, "--memory-budget", 400, "--connection-timeout", 600)
    job, words = job_of(server, hours=3)
    beside = server.upload(long_audio)
    with ExitStack() as stack, ThreadPoolExecutor(64) as pool:
        asked = pool.map(
            lambda path: stack.enter_context(server.http.stream("GET", path)), routes_of(job) * 8
        )
        replies = list(asked)
        assert server.transcript(job)["words"] == words
        last = " ".join(word["word"] for word in words[-2:]).encode()
        assert all(
            reply.status_code == 200 and last in reply.read().replace(b"\n", b" ") for reply in replies
        )
    assert server.transcript(beside)["words"]
    print(f"peak {server.mib('VmHWM'):.0f} MiB")
    assert server.mib("VmHWM") <= 400


@pytest.mark.slow
def test_a_reply_of_days_is_leased_or_refused_with_both_figures(start):
    server = start.server(*MODEL, "--memory-budget", 500)
    job, _ = job_of(server, hours=48)
    with ThreadPoolExecutor(8) as pool:
        assert {reply.status_code for reply in pool.map(server.http.get, routes_of(job))} == {200}
    print(f"peak {server.mib('VmHWM'):.0f} MiB")
    assert server.mib("VmHWM") <= 500 and server.tenant("replies")["working_bytes"] == 0
    server.stop()
    server = start.server(*MODEL, "--memory-budget", 350)
    refused = server.http.get(f"{JOBS}/{job['id']}/transcript")
    assert refused.status_code == 503 and "the memory budget is 350 MiB" in refused.json()["error"]
    assert server.http.get(f"{JOBS}/list").json()["jobs"][0]["id"] == job["id"]


@pytest.fixture(scope="module")
def server(start_for_module):
    return start_for_module.server(*MODEL)


def test_a_title_has_a_limit(server):
    assert server.upload(title="é" * 1024)["title"] == "é" * 1024
    refused = server.http.post(f"{JOBS}/upload", files={"audio": b"x"}, data={"title": "é" * 1025})
    assert refused.status_code == 400 and "at most 1024" in refused.json()["error"]


def claiming(path, seconds):
    """Has a FLAC file of 16 kHz state another length."""
    flac = bytearray(path.read_bytes())
    flac[21:26] = (flac[21] >> 4 << 36 | seconds * 16000).to_bytes(5)
    path.write_bytes(flac)
    return path


def test_a_recording_of_over_a_week_is_refused_unheard(server, tmp_path):
    audio = claiming(ffmpeg("-i", CLIP, "-ar", "16000", tmp_path / "weeks.flac"), 8 * 86400)
    refused = server.http.post("/v1/audio/transcriptions", files={"file": audio.read_bytes()})
    assert refused.status_code == 400 and "over 7 days long" in refused.json()["error"]["message"]


def test_a_job_that_understates_its_length_lets_short_ones_pass_and_repeats_no_word(start, tmp_path):
    server = start.server(*MODEL, "--slice", 10)
    audio = ffmpeg("-i", looped(tmp_path / "long.flac", 90), "-ar", "16000", tmp_path / "liar.flac")
    expected = server.transcript(server.upload(audio))["text"]
    server.http.post("/api/v1/admin/step-aside")
    liar, short = server.wait(server.upload(claiming(audio, 5)), "processing"), server.upload()
    server.http.post("/api/v1/admin/step-back")
    assert server.transcript(liar)["text"] == expected and server.transcript(short)["words"]
    runs = [server.http.get(f"{JOBS}/{job['id']}/execution").json() for job in (short, liar)]
    assert runs[0]["started_at"] < runs[1]["completed_at"]

    streamed = server.http.post(
        "/v1/audio/transcriptions", files={"file": audio.read_bytes()}, data={"stream": "true"}
    )
    events = [json.loads(line[5:]) for line in streamed.text.splitlines() if line.startswith("data:")]
    assert "".join(event["delta"] for event in events[:-1]) == events[-1]["text"] == expected


def test_strangers_who_hold_connections_keep_nobody_out(start):
    server = start.server(*MODEL, "--max-connections", 8, key=KEY)
    with ExitStack() as stack:
        for number in range(300):
            held = stack.enter_context(connect(server))
            if number % 2:
                held.sendall(b"POST /api/v1/auth/login HTTP/1.1\r\nHost: a\r\nContent-Length: 60000\r\n\r\n{")
        with stranger(server) as probe:
            assert probe.get("/health").status_code == 200
        assert server.transcript(server.upload())["words"]


def test_past_the_most_connections_work_gets_429_and_health_answers(start):
    server = start.server(*MODEL, "--max-connections", 2)
    with ExitStack() as stack:
        for _ in range(2):
            follower = stack.enter_context(connect(server))
            follower.sendall(b"GET /api/v1/events?job_id=a HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert follower.recv(12) == b"HTTP/1.1 200"
        refused = server.http.get(f"{JOBS}/list")
        assert (refused.status_code, refused.json()) == (429, {"error": "Too many connections"})
        assert [server.http.get(path).status_code for path in ["/health", "/ready"]] == [200, 200]
    until(lambda: server.http.get(f"{JOBS}/list").status_code == 200, "a free place")


@pytest.mark.parametrize("path", ["/api/v1/auth/login", f"{JOBS}/upload"])
def test_a_body_that_trickles_meets_a_deadline(start, path):
    server = start.server(*MODEL, "--connection-timeout", 1)
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: multipart/form-data; boundary=b\r\n"
    with connect(server) as client:
        client.sendall(f"{head}Content-Length: 60000\r\n\r\n".encode())
        client.settimeout(0.1)

        def answer():
            client.sendall(b" ")
            with suppress(TimeoutError):
                return client.recv(12)

        assert until(answer, "the deadline", 30) == b"HTTP/1.1 400"


@pytest.mark.parametrize("way", ["header", "login"])
def test_wrong_keys_are_slowed_down_and_those_at_work_are_not(start, way):
    server = start.server(*MODEL, key=KEY)
    assert server.http.get("/budget").status_code == 200

    def guess(number):
        if way == "login":
            return guesser.post(
                "/api/v1/auth/login", json={"username": "a", "password": f"{number}"}
            ).status_code
        return guesser.get("/budget", headers={"Authorization": f"Bearer {number}"}).status_code

    with stranger(server) as guesser, ThreadPoolExecutor(16) as pool:
        guessed, at_work = [pool.submit(guess, number) for number in range(200)], set()
        until(
            lambda: at_work.add(server.http.get("/budget").status_code) or all(it.done() for it in guessed),
            "all",
        )
    statuses = [it.result() for it in guessed]
    assert set(statuses) == {401, 429} and statuses.count(401) < 100 and at_work == {200}
    with stranger(server, headers={"X-API-Key": KEY}) as newcomer:
        assert newcomer.get("/budget").status_code == 200


def test_signing_out_ends_that_token_and_no_other_for_good(start, tmp_path):
    server = start.server(*MODEL, key=KEY)

    def status(headers):
        with stranger(server) as client:
            return client.get("/budget", headers=headers).status_code

    with stranger(server) as client:
        login = {"username": "a", "password": KEY}
        first, second, kept = [
            client.post("/api/v1/auth/login", json=login).json()["token"] for _ in range(3)
        ]
    ended = [{"Cookie": f"scriberr_access_token={first}"}, {"Authorization": f"Bearer {second}"}]
    for headers in ended:
        with stranger(server) as client:
            assert status(headers) == 200 == client.post("/api/v1/auth/logout", headers=headers).status_code
    tokens = [*ended, {"Authorization": f"Bearer {kept}"}]
    assert list(map(status, tokens)) == [401, 401, 200]
    transcribe("backup", tmp_path / "backup", "--data-dir", server.data)
    for data in (server.data, tmp_path / "backup"):
        server.stop()
        server = start.server(*MODEL, key=KEY, data=data)
        assert list(map(status, tokens)) == [401, 401, 200]


def test_clients_whose_token_has_ended_can_log_in_again_at_once(start):
    server = start.server(*MODEL, key=KEY)
    login = {"url": f"{server.url}/api/v1/auth/login", "json": {"username": "a", "password": KEY}}
    bearer = {"Authorization": f"Bearer {server.http.post(**login).json()['token']}"}
    server.http.post("/api/v1/auth/logout", headers=bearer)
    with stranger(server, headers=bearer) as client:
        assert {client.get("/budget").status_code for _ in range(30)} == {401}
        assert client.post(**login).status_code == 200
    assert "wrong keys" not in server.log()


def test_the_watchers_files_are_never_refused_for_a_full_queue_and_do_not_fill_it(start):
    server = start.server(*MODEL, "--max-queue", 2, key=KEY)
    server.http.post("/api/v1/admin/step-aside")
    with stranger(server, headers={"Authorization": f"Bearer {KEY}"}) as watcher:

        def watched():
            return (
                watcher.post(f"{JOBS}/upload", files={"audio": CLIP.read_bytes()}).raise_for_status().json()
            )

        jobs = [server.wait(watched(), "processing"), *(watched() for _ in range(3))]
        jobs += [server.upload(), server.upload(), watched()]
    assert server.http.post(f"{JOBS}/submit", files={"audio": b"x"}).status_code == 429
    server.http.post("/api/v1/admin/step-back")
    assert all(server.transcript(job)["words"] for job in jobs)
