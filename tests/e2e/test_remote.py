"""`--server`: a running server does the command line's work."""

import json
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import BINARY, CLIP, JOBS, KEY, TINY, environment, free_port, transcribe, two_speakers, until
from mock_hub import serving

MODEL = ("--model", TINY, "--slice", "10")
SIGNED = {"TRANSCRIBE_API_KEY": KEY}


@pytest.fixture(scope="module")
def server(start_for_module):
    return start_for_module.server(*MODEL, "--max-upload-mib", "20", key=KEY)


def remote(url, *args, env=SIGNED, **options):
    return transcribe(*args, "--server", url, env=env, **options)


def jobs(server):
    return server.http.get(f"{JOBS}/list").json()["jobs"]


def contents(folder):
    return {file.relative_to(folder): file.read_text() for file in folder.rglob("*") if file.is_file()}


def test_a_folder_gives_a_local_runs_files_and_leaves_no_job(server, tmp_path):
    tree, formats = tmp_path / "tree", ("-f", "txt,json,srt,vtt,tsv")
    (tree / "sub").mkdir(parents=True)
    for name in ["a.ogg", 'say "é".ogg', "sub/b.ogg"]:
        shutil.copy(CLIP, tree / name)
    (tree / "bad.mp3").write_text("not audio")
    transcribe(tree, *formats, *MODEL, "-o", tmp_path / "here", check=False)
    done = remote(f"{server.url}/", tree, *formats, "-o", tmp_path / "there", check=False)
    assert done.returncode == 1 and "3 transcribed, 0 done already, 1 failed" in done.stderr, done.stderr
    assert f"failed: {tree}/bad.mp3" in done.stderr and "single-track" not in done.stderr
    assert contents(tmp_path / "there") == contents(tmp_path / "here") and not jobs(server)
    again = remote(server.url, tree, *formats, "-o", tmp_path / "there", check=False)
    assert "0 transcribed, 3 done already" in again.stderr


def test_the_request_and_standard_input_are_handed_over_and_no_cache_is_needed(server, tmp_path):
    audio, terms = two_speakers(tmp_path / "call.flac"), tmp_path / "terms.txt"
    terms.write_text(transcribe(audio, *MODEL).stdout.split()[0].upper())
    bare = SIGNED | {"TRANSCRIBE_CACHE": str(tmp_path / "cache")}
    for flags in [
        ("-f", "json", "--channels", "split", "--track", "all", "--language", "German"),
        ("-f", "scriberr", "--terms", terms),
        ("--channels", "2", "--track", "1"),
    ]:
        with audio.open("rb") as pipe:
            piped = remote(server.url, "-", *flags, env=bare, stdin=pipe)
        assert piped.stdout == transcribe(audio, *flags, *MODEL).stdout
    assert not contents(tmp_path / "cache")


def test_a_watched_folder_is_handed_over(server, start, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    start.process(inbox, "--watch", "--server", server.url, env=SIGNED).said("watching")
    shutil.copy(CLIP, inbox / "new.ogg")
    until(lambda: (inbox / "new.txt").exists() and not jobs(server), "the transcript")
    assert (inbox / "new.txt").read_text() == transcribe(CLIP, *MODEL).stdout


def test_mistakes_are_told_once_with_their_cure(server, tmp_path):
    files = [shutil.copy(CLIP, tmp_path / f"{name}.ogg") for name in "ab"]
    with (tmp_path / "large.wav").open("wb") as large:
        large.truncate(30 << 20)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for url, args, env, words in [
            (server.url, files, {}, "401 Unauthorized; set TRANSCRIBE_API_KEY"),
            (server.url, files, {"TRANSCRIBE_API_KEY": "wrong"}, "TRANSCRIBE_API_KEY is not its key"),
            (server.url, [tmp_path, "--watch"], {}, "401 Unauthorized; set TRANSCRIBE_API_KEY"),
            (server.url, [large.name], SIGNED, "--max-upload-mib"),
            (server.url, [*files, "--device", "cpu"], SIGNED, "--device has no effect with --server"),
            (server.url, [tmp_path / "absent.mp3"], SIGNED, "absent.mp3 does not exist"),
            (server.url, files, {"TRANSCRIBE_API_KEY": "clé"}, "TRANSCRIBE_API_KEY must hold only visible"),
            (server.url, files, {"TRANSCRIBE_API_KEY": "a\nb"}, "TRANSCRIBE_API_KEY must hold only visible"),
            (server.url.replace("http", "https"), files, SIGNED, "does not speak HTTPS; try http://"),
            ("localhost:8080", files, SIGNED, "must be an address"),
            (f"http://127.0.0.1:{closed.getsockname()[1]}", files, SIGNED, "nothing is listening there"),
        ]:
            done = remote(url, *args, "-q", env=env, check=False, timeout=180)
            [line] = done.stderr.splitlines()
            assert done.returncode and words in line


def test_the_job_outlasts_both_the_command_and_the_server(start, long_audio, tmp_path):
    port, out = free_port(), tmp_path / "out.txt"

    def serve():
        process = start.process("serve", "--port", port, "--data-dir", tmp_path / "data", *MODEL)
        process.said("ready for")
        return process

    first, command = serve(), (long_audio, "-o", out, "--server", f"http://127.0.0.1:{port}")
    cache = {"TRANSCRIBE_CACHE": str(tmp_path / "cache")}
    client = start.process(*command, env=cache)
    until(lambda: any(ticket.read_text() for ticket in tmp_path.glob("cache/v1/receipts/*")), "a ticket")
    client.stop(signal.SIGINT)

    client = start.process(*command, env=cache)
    client.said("resuming with the job")
    first.stop()
    client.said("waiting for it to come back")
    serve()
    assert client.process.wait(600) == 0 and out.read_text()
    assert not list(tmp_path.glob("data/audio/*")), "a second job was made"


def test_the_job_of_a_stopped_pipe_is_collected_when_the_same_is_piped_again(start, long_audio, tmp_path):
    server, cache = start.server(*MODEL), tmp_path / "cache"
    settings = {"TRANSCRIBE_CACHE": str(cache)}
    with long_audio.open("rb") as pipe:
        client = subprocess.Popen(
            [BINARY, "-", "--server", server.url], stdin=pipe, env=environment(settings)
        )
    until(lambda: client.poll() is not None or any(contents(cache).values()), "a ticket")
    client.terminate()
    client.wait()
    with long_audio.open("rb") as pipe:
        again = remote(server.url, "-", env=settings, stdin=pipe)
    assert "resuming with the job" in again.stderr and again.stdout and not jobs(server)


class Scripted(BaseHTTPRequestHandler):
    """Answers each upload with the next of its server's `replies`, and has one finished job.

    Its form has none of a request's fields, as that of release ad3e3ad has not.
    """

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.server.requests.append("upload")
        self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(*self.server.replies.pop(0))

    def do_GET(self):
        self.server.requests.append(self.path)
        if self.path == "/health" and self.server.outage:
            self.server.outage -= 1
            return self.answer(502, "<html>")
        self.answer(
            200, {"/openapi.json": DESCRIPTION, f"{JOBS}/models": {"models": {}}}.get(self.path, SILENCE)
        )

    def do_DELETE(self):
        self.answer(200, {})

    def answer(self, status, body, wait=None):
        self.send_response(status)
        if wait:
            self.send_header("Retry-After", wait)
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


JOB = {"id": "1", "status": "completed", "parameters": {}, "progress": 1, "notices": ["it was cut short"]}
SILENCE = {"text": "", "model": "mock", "device": "cpu", "duration": 1}
SILENCE |= dict.fromkeys(["words", "segments", "cuts", "retries", "gaps"], ())
FORM = {"content": {"multipart/form-data": {"schema": {"$ref": "#/components/schemas/AudioForm"}}}}
DESCRIPTION = {
    "paths": {f"{JOBS}/submit": {"post": {"requestBody": FORM}}},
    "components": {"schemas": {"AudioForm": {"properties": {"audio": {}, "title": {}}}}},
}


@contextmanager
def scripted(replies, outage=0, port=0):
    """`outage` is how many looks at its health a gateway answers in its place."""
    mock = ThreadingHTTPServer(("127.0.0.1", port), Scripted)
    mock.replies, mock.outage, mock.requests = list(replies), outage, []
    mock.url = f"http://127.0.0.1:{mock.server_port}"
    with serving(mock):
        yield mock


@pytest.mark.parametrize(
    ("replies", "flags", "status", "words"),
    [
        ([(429, {}, 1), (503, {}, 1), (200, JOB)], [], 0, "is busy; trying again in 1 s"),
        ([(200, JOB)], ["-q"], 0, "warning: it was cut short"),
        ([(429, {"error": "Full"}, 86400)], [], 1, "429 Too Many Requests: Full; it is busy"),
        ([(507, {"error": "No room"})], [], 1, "507 Insufficient Storage: No room; its disk is full"),
        ([(413, "<html>")], [], 1, "a proxy in front of it"),
        ([(200, {"text": "Hello."})], [], 1, "does not answer as a `transcribe serve` does"),
        ([], ["--channels", "split"], 1, "is too old for --channels"),
        ([], ["--diarize"], 1, "is too old for --diarize"),
        ([], ["--voices", CLIP.parent], 1, "is too old for --voices"),
        ([], ["--language", "de"], 1, "is too old for --language"),
        ([(200, JOB)], ["--language", "auto"], 0, "using the server"),
        ([(504, "<html>")] * 3, [], 1, "504 Gateway Timeout; a proxy in front of it"),
    ],
)
def test_a_server_that_is_busy_full_or_strange(replies, flags, status, words):
    with scripted(replies) as mock:
        done = remote(mock.url, CLIP, *flags, check=False)
    assert done.returncode == status and words in done.stderr, done.stderr
    assert mock.requests.count("upload") == len(replies)


def test_a_recording_is_sent_again_only_once_the_server_is_back():
    with scripted([(502, "<html>"), (200, JOB)], outage=2) as mock:
        remote(mock.url, CLIP)
    assert mock.requests[1:6] == ["upload", "/health", "/health", "/health", "upload"]


def test_a_watch_outlasts_a_server_that_is_away_and_then_full(start, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    with scripted([]) as mock:
        watcher = start.process(inbox, "--watch", "--server", mock.url)
        watcher.said("watching")
    shutil.copy(CLIP, inbox / "new.ogg")
    watcher.said("waiting for it to come back")
    with scripted([(507, {"error": "No room"}), (200, JOB)], port=mock.server_port):
        watcher.said("its disk is full")
        watcher.said("new.ogg -> ")
    assert (inbox / "new.txt").exists()
