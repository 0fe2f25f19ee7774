"""What the server refuses. Requests go only to the server under test, and webhooks to our own receiver."""

import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from harness import CLIP, JOBS, KEY, TINY, WAV2VEC2, transcribe, until
from receiver import Receiver

MIB = 2**20
FORM = {"Content-Type": "multipart/form-data; boundary=b"}
HEAD = b'--b\r\nContent-Disposition: form-data; name="audio"; filename="a.wav"\r\n\r\n'


def zeros(mib, head=HEAD):
    yield head
    yield from [bytes(MIB)] * mib
    yield b"\r\n--b--\r\n"


def connect(server):
    return socket.create_connection(("127.0.0.1", server.http.base_url.port), timeout=60)


@pytest.fixture(scope="module")
def server(start_for_module):
    limits = ("--max-upload-mib", "2", "--max-queue", "2", "--allow-origin", "https://notes.example")
    return start_for_module.server("--model", TINY, *limits)


@pytest.mark.parametrize(
    ("args", "env", "message"),
    [
        (["--host", "0.0.0.0"], {}, "set TRANSCRIBE_API_KEY"),
        (["--host", "::"], {"TRANSCRIBE_API_KEY": ""}, "set TRANSCRIBE_API_KEY"),
        ([], {"TRANSCRIBE_API_KEY": "secret\r"}, "only visible ASCII"),
        (["--model", "./absent"], {}, "there is no model at"),
        (["--model", TINY, "--memory-budget", "50"], {}, "the memory budget is 50 MiB"),
        (["--max-queue", "0"], {}, "--max-queue"),
    ],
)
def test_it_does_not_start_unsafely_or_without_its_model(tmp_path, args, env, message):
    done = transcribe("serve", "--port", 0, "--data-dir", tmp_path, *args, env=env, check=False, timeout=300)
    assert done.returncode and message in done.stderr and "secret" not in done.stderr


def test_a_refused_default_model_is_not_replaced(tmp_path):
    with Receiver() as hub:
        hub.server.RequestHandlerClass.do_GET = lambda handler: handler.send_error(404)
        env = {"HF_ENDPOINT": hub.url.removesuffix("/hook")}
        done = transcribe("serve", "--port", 0, "--data-dir", tmp_path, env=env, check=False, timeout=300)
    assert done.returncode == 1 and "parakeet" in done.stderr and "ready for" not in done.stderr


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Origin": "{url}", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "https://notes.example", "Sec-Fetch-Site": "cross-site"}, 200),
        ({"Host": "localhost:1"}, 200),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example", "Sec-Fetch-Site": "same-origin"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
    ],
)
def test_without_a_key_other_sites_are_refused(server, headers, status):
    headers = {name: value.format(url=server.url) for name, value in headers.items()}
    listed = server.http.get(f"{JOBS}/list", headers=headers)
    posted = server.http.post("/v1/audio/transcriptions", files={"file": CLIP.read_bytes()}, headers=headers)
    assert (listed.status_code, posted.status_code) == (status, status)
    assert ("access-control-allow-origin" in listed.headers) == ("notes" in headers.get("Origin", ""))


def test_a_listed_site_may_send_any_header_and_read_a_failure_and_another_gets_nothing(server):
    def preflight(origin):
        asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "x-trace"}
        reply = server.http.options(f"{JOBS}/upload", headers={"Origin": origin} | asking)
        assert reply.status_code == 204
        return {name: value for name, value in reply.headers.items() if name.startswith("access-control-")}

    listed = "https://notes.example"
    readable = {"access-control-allow-origin": listed, "access-control-allow-credentials": "true"}
    assert preflight(listed) == readable | {
        "access-control-allow-methods": "GET, POST, PUT, DELETE, OPTIONS",
        "access-control-allow-headers": "Content-Type, Authorization, X-API-Key, x-trace",
    }
    assert preflight("https://other.example") == {}
    failure = server.http.get(f"{JOBS}/no-such-job/transcript", headers={"Origin": listed})
    assert failure.status_code == 404 and readable.items() <= dict(failure.headers).items()
    assert "origin" in failure.headers["vary"].lower()


def test_every_route_but_the_public_ones_needs_the_key_which_is_never_logged(start):
    server = start.server("--model", TINY, key=KEY, env={"TRANSCRIBE_LOG": "trace"})
    public = {"/health", "/ready", "/status", "/api/v1/auth/login", "/api/v1/auth/logout"}
    with httpx.Client(base_url=server.url, trust_env=False) as stranger:
        for path, methods in stranger.get("/openapi.json").json()["paths"].items():
            for method in methods:
                reply = stranger.request(
                    method, path, headers={"X-API-Key": KEY[:-1]} if "admin" in path else {}
                )
                assert (reply.status_code == 401) == (path not in public), (method, path)
        token = stranger.post("/api/v1/auth/login", json={"username": "a", "password": KEY}).json()["token"]
        assert stranger.get("/budget").status_code == 200
        assert stranger.get("/budget", headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
    server.wait(server.upload(hf_token=KEY))
    stored = b"".join(file.read_bytes() for file in server.data.glob("jobs.sqlite*"))
    assert "answered" in server.log() and KEY not in server.log() and token not in server.log()
    assert KEY.encode() not in stored


def test_webhooks_reach_loopback_only_by_the_setting_and_follow_no_redirect(start):
    with Receiver() as target, Receiver(307) as redirect:
        redirect.headers = {"Location": target.url}
        server = start.server("--model", TINY, "--private-webhooks")
        server.upload(callback_url=redirect.url.replace("127.0.0.1", "localhost"))
        server.said("webhook failed.*307")
        server.stop()
        # The stored webhook is tried again, now without the setting.
        server, tries = start.server("--model", TINY), len(redirect.bodies)
        server.said("webhook failed.*--private-webhooks")
        for url in [target.url, target.url.replace("127.0.0.1", "0x7f.1"), "file:///a", "hook"]:
            reply = server.http.post(f"{JOBS}/submit", files={"audio": b"x"}, data={"callback_url": url})
            assert reply.status_code == 400, url
        assert not target.bodies and len(redirect.bodies) == tries


def test_names_and_titles_stay_text(server):
    title = "'); DROP TABLE jobs; --\r\nX-Extra: <b>%_ é"
    files = {"audio": ("../../page.html", CLIP.read_bytes(), "text/html")}
    job = server.wait(server.http.post(f"{JOBS}/submit", files=files, data={"title": title}).json())
    assert (job["title"], job["audio_path"]) == (title, f"{server.data}/audio/{job['id']}.html")
    assert server.http.get(f"{JOBS}/{job['id']}/audio").headers["content-type"] == "audio/mpeg"
    download = server.http.get(f"{JOBS}/{job['id']}/download")
    assert "x-extra" not in download.headers and "%C3%A9.txt" in download.headers["content-disposition"]
    for text, count in [("%_", 1), ("_%", 0), ("' OR 1=1 --", 0)]:
        assert server.http.get(f"{JOBS}/list", params={"q": text}).json()["pagination"]["total"] == count
    assert server.http.get(f"{JOBS}/list", params={"sort_by": "title; DROP TABLE jobs"}).status_code == 400


def test_an_upload_past_the_limit_gets_413_and_leaves_nothing(server):
    assert server.http.post(f"{JOBS}/upload", content=zeros(2), headers=FORM).status_code == 200
    for body in [
        zeros(3),
        zeros(40),
        zeros(3, head=b"no boundary"),
        zeros(3, head=HEAD.replace(b"audio", b"title")),
    ]:
        assert server.http.post(f"{JOBS}/upload", content=body, headers=FORM).status_code == 413
    assert server.http.post(f"{JOBS}/upload", content=HEAD + b"cut off", headers=FORM).status_code == 400
    with connect(server) as client:
        client.sendall(
            f"POST {JOBS}/submit HTTP/1.1\r\nHost: localhost\r\nContent-Length: {2**40}\r\n\r\n".encode()
        )
        assert client.recv(100).startswith(b"HTTP/1.1 413")
    assert server.http.post("/api/v1/auth/login", content=bytes(MIB)).json()["error"]
    assert not list((server.data / "incoming").iterdir())


def test_a_full_queue_gets_429(server):
    server.http.post("/api/v1/admin/step-aside")
    jobs = [server.wait(server.upload(), "processing"), server.upload(), server.upload()]
    for path, field in [
        (f"{JOBS}/submit", "audio"),
        (f"{JOBS}/quick", "audio"),
        ("/v1/audio/transcriptions", "file"),
    ]:
        reply = server.http.post(path, files={field: bytes(MIB)})
        assert reply.status_code == 429 and reply.headers["retry-after"]
    server.http.post("/api/v1/admin/step-back")
    assert all(server.transcript(job)["words"] for job in jobs)


def test_idle_connections_are_closed(start):
    server = start.server("--model", TINY, "--connection-timeout", "2")
    silent, stalled = connect(server), connect(server)
    head = f"POST {JOBS}/upload HTTP/1.1\r\nHost: localhost\r\nContent-Type: {FORM['Content-Type']}\r\n"
    stalled.sendall(f"{head}Content-Length: 999\r\n\r\n".encode() + HEAD + b"part")
    assert silent.recv(100) == b"" and stalled.recv(100).startswith(b"HTTP/1.1 400")
    for client in (silent, stalled):
        client.close()
    assert not list((server.data / "incoming").iterdir())


def test_a_client_that_reads_nothing_loses_its_connection(start):
    server = start.server("--model", TINY)
    job = server.upload(bytes(40 * MIB), route="upload")
    server.stop()
    server = start.server("--model", TINY, "--max-connections", "1", "--connection-timeout", "2")
    with connect(server) as deaf:
        deaf.sendall(f"GET {JOBS}/{job['id']}/audio HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        assert deaf.recv(12) == b"HTTP/1.1 200"
        assert server.http.get("/budget").status_code == 429
        until(lambda: server.http.get("/budget").status_code == 200, "a free connection", 60)


@pytest.mark.slow
def test_fifty_uploads_at_once_finish_or_get_429_within_the_budget(start):
    budget = 800
    transcribe("pull", WAV2VEC2)
    server = start.server("--model", WAV2VEC2, "--memory-budget", budget, "--max-queue", 30)

    def send(number):
        path, field = [(f"{JOBS}/submit", "audio"), ("/v1/audio/transcriptions", "file")][number % 2]
        reply = server.http.post(path, files={field: CLIP.read_bytes()})
        return (
            server.transcript(reply.json())["text"]
            if "id" in reply.json()
            else reply.json().get("text", reply.status_code)
        )

    with ThreadPoolExecutor(50) as pool:
        sent, checks = [pool.submit(send, number) for number in range(50)], []
        until(
            lambda: (
                checks.append(httpx.get(f"{server.url}/health", trust_env=False))
                or all(it.done() for it in sent)
            ),
            "all",
            900,
        )
    outcomes = [it.result() for it in sent]
    slowest = max(check.elapsed.total_seconds() for check in checks)
    print(f"{outcomes.count(429)} refused; peak {server.mib('VmHWM'):.0f} MiB; /health {slowest:.2f} s")
    assert len(set(outcomes) - {429}) == 1 and outcomes.count(429) <= 20
    assert all(check.status_code == 200 for check in checks) and server.mib("VmHWM") <= budget


@pytest.mark.slow
def test_a_gibibyte_upload_adds_little_memory(start):
    server = start.server("--model", TINY)
    with open(f"/proc/{server.process.pid}/clear_refs", "w") as peak:
        peak.write("5")
    before = server.mib()
    job = server.http.post(f"{JOBS}/upload", content=zeros(1024), headers=FORM).json()
    print(f"{server.mib('VmHWM') - before:.1f} MiB added")
    assert server.mib("VmHWM") - before < 50
    assert server.http.head(f"{JOBS}/{job['id']}/audio").headers["content-length"] == str(2**30)
    server.http.delete(f"{JOBS}/{job['id']}")
