"""`transcribe scriberr`, and the stand-in for uv, on the exact command lines that Scriberr runs."""

import json
import shutil
import signal
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from harness import BINARY, CLIP, KEY, ROOT, TINY, environment, looped, transcribe, until
from scriberr_contract import NEMO, an_hour, settled

# Relative, as Scriberr's default is, and with a space.
ENV = "my data/whisperx-env/parakeet"
PYTHON = ["uv", "run", "--native-tls", "--project", ENV, "python"]
OUTPUT = ["--output", "result.json"]
CONTEXTS = ["--context-left", "256", "--context-right", "256"]
PROBE = [*PYTHON, "-c", "import nemo.collections.asr"]
AUDIO = str(CLIP)
COMMON = {"transcription", "language", "word_timestamps", "segment_timestamps", "audio_file", "model"}


def plain(audio=AUDIO):
    return [*PYTHON, f"{ENV}/parakeet_transcribe.py", audio, *OUTPUT, "--timestamps", *CONTEXTS]


def buffered(audio=AUDIO, seconds="300"):
    return [*PYTHON, f"{ENV}/parakeet_transcribe_buffered.py", audio, *OUTPUT, "--chunk-len", seconds]


class Home:
    """Scriberr's working folder, with its model, and a PATH that has the stand-in but no real uv."""

    def __init__(self, folder):
        self.folder, self.model = folder, folder / ENV / "parakeet-tdt-0.6b-v3.nemo"
        self.model.parent.mkdir(parents=True)
        self.model.symlink_to(NEMO)
        (folder / "bin").mkdir()
        for tool in "head", "grep":
            (folder / "bin" / tool).symlink_to(shutil.which(tool))
        (folder / "bin/transcribe").symlink_to(BINARY.absolute())
        self.path = f"{ROOT / 'patches'}:{folder / 'bin'}"

    def start(self, command, **env):
        env = environment({"PATH": self.path} | env)
        pipe = subprocess.PIPE
        return subprocess.Popen(command, cwd=self.folder, env=env, stdout=pipe, stderr=pipe, text=True)

    def run(self, command, status=0, **env):
        """What it printed."""
        (self.folder / "result.json").unlink(missing_ok=True)
        process = self.start(command, **env)
        said = "".join(process.communicate(timeout=600))
        assert process.returncode == status, said
        assert not status or not (self.folder / "result.json").exists()
        return said

    def result(self, command, **env):
        self.said = self.run(command, **env)
        return json.loads((self.folder / "result.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def expected():
    """What the ordinary command hears. It also fetches the runtime, as nothing on a Home's PATH can."""
    return json.loads(transcribe(AUDIO, "--model", NEMO, "-f", "scriberr").stdout)


@pytest.fixture
def home(tmp_path, expected):
    return Home(tmp_path)


@pytest.fixture(scope="module")
def server(start_for_module):
    return start_for_module.server("--model", NEMO, "--max-upload-mib", "100", key=KEY)


def test_the_plain_command_writes_the_plain_scripts_json(home, expected):
    result = home.result(plain())
    extra = {"audio_file": AUDIO, "model": "parakeet-tdt-0.6b-v3", "context": {"left": 256, "right": 256}}
    assert result == expected | extra
    assert set(result) == COMMON | {"context"}
    assert result["transcription"]
    for kind in "word", "segment":
        for entry in result[f"{kind}_timestamps"]:
            assert set(entry) == {kind, "start", "end", "start_offset", "end_offset"}
            assert type(entry["start_offset"]) is type(entry["end_offset"]) is int


@pytest.mark.parametrize(("seconds", "slices"), [("300", 2), ("60.5", 3)])
def test_the_buffered_command_writes_the_buffered_scripts_json(home, seconds, slices):
    result = home.result(buffered(looped(home.folder / "long one.wav", 130).name, seconds))
    assert set(result) == COMMON | {"buffered", "chunk_duration_secs", "num_chunks"}
    assert result["buffered"] is True
    assert (result["chunk_duration_secs"], result["num_chunks"]) == (float(seconds), slices)
    assert result["word_timestamps"][-1]["end"] > 120
    assert "transcribed 2:10 of 2:10" in home.said


def test_the_scripts_other_arguments_are_taken(home):
    script = [*PYTHON, f"{ENV}/parakeet_transcribe.py", AUDIO, "-o", "result.json"]
    bare = home.result(
        [*script, "--timestamps", "--no-timestamps", "--include-confidence", "--no-confidence"]
    )
    assert set(bare) == {"transcription", "language", "audio_file", "model"}
    local = home.result([*script, "--no-timestamps", "--timestamps", "--context-left", "0"])
    assert local["context"] == {"left": 0, "right": 256}
    assert "contexts are not applied" in home.said
    assert home.result(buffered()[:-2])["chunk_duration_secs"] == 300
    # As under the real uv, and with the JSON on standard output.
    printed = transcribe("scriberr", AUDIO, env={"VIRTUAL_ENV": str(home.folder / ENV / ".venv")}).stdout
    assert json.loads(printed)["transcription"] == bare["transcription"]


def test_settings_reach_the_program(home):
    assert home.result(plain(), PARAKEET_MODEL_PATH=TINY, TRANSCRIBE_SERVER="")["model"] == TINY
    assert "--threads must be" in home.run(plain(), 2, TRANSCRIBE_FLAGS="--device cpu --threads 0")
    (home.folder / "bin/transcribe").rename(home.folder / "moved")
    assert home.result(plain(), TRANSCRIBE_BINARY=str(home.folder / "moved"))["transcription"]


def test_a_fault_writes_nothing_and_no_other_model_stands_in(home):
    assert "missing.wav" in home.run(plain("missing.wav"), 1)
    for seconds in "0", "nan", "soon":
        assert "--chunk-len" in home.run(buffered(seconds=seconds), 2)
    home.model.unlink()
    assert f"there is no {ENV}/parakeet-tdt-0.6b-v3.nemo" in home.run(plain(), 1)
    home.model.write_bytes(NEMO.read_bytes()[:100_000])
    assert "parakeet-tdt-0.6b-v3.nemo" in home.run(plain(), 1)
    assert "--project" in transcribe("scriberr", AUDIO, env={"VIRTUAL_ENV": ""}, check=False).stderr


def test_all_else_goes_to_the_real_uv(home):
    real = home.folder / "bin/uv"
    real.write_text('#!/bin/sh\nprintf "%s|" "$@"\nexit 7\n')
    real.chmod(0o755)
    # A second copy on the path is passed over too.
    (copies := home.folder / "copies").mkdir()
    shutil.copy(ROOT / "patches/uv", copies)
    home.path = f"{copies}:{home.path}"
    canary, sync = [*PYTHON, f"{ENV}/canary_transcribe.py", "a *.wav", ""], ["uv", "sync", "--native-tls"]
    diarizers = [[*PYTHON, f"{ENV}/{name}_diarize.py", "a.wav"] for name in ("sortformer", "pyannote")]
    for command in PROBE, sync, canary, *diarizers, ["uv", "--version"]:
        assert home.run(command, 7) == "".join(f"{word}|" for word in command[1:])

    skip = {"TRANSCRIBE_SKIP_PYTHON": "1"}
    assert home.run(PROBE, **skip) == home.run(sync, **skip) == ""
    assert "only Parakeet runs here" in home.run(canary, 1, **skip)
    # This is how transcribe fetches its runtime.
    assert home.run(["uv", "pip", "install"], 7, **skip) == "pip|install|"


def test_without_the_real_uv_nothing_is_installed(home):
    assert home.run(PROBE) == home.run(["uv", "sync", "--native-tls"]) == ""
    assert "only Parakeet runs here" in home.run([*PYTHON, "-m", "whisperx"], 1)
    assert "the real uv is not on the PATH" in home.run(["uv", "--version"], 127)


def test_killing_uv_leaves_nothing_running(home):
    with home.start(buffered(an_hour(home.folder / "long.mp3").name)) as process:
        assert any(line.startswith("transcribed") for line in process.stderr)
        assert Path(f"/proc/{process.pid}/exe").resolve() == BINARY.resolve()
        process.kill()
        # The pipes close only when every process that inherited them has ended.
        process.communicate(timeout=120)
    assert process.returncode == -signal.SIGKILL
    assert sorted(path.name for path in home.folder.iterdir()) == ["bin", "long.mp3", "my data"]


def test_a_server_gives_the_same_json(home, server):
    audio = looped(home.folder / "long.wav", 130).name
    alone = [home.result(command) | {"model": "tdt"} for command in (plain(), buffered(audio))]
    home.model.unlink()
    settings = {"TRANSCRIBE_API_KEY": KEY, "ALL_PROXY": server.url}
    assert home.result(plain(), TRANSCRIBE_SERVER=f"{server.url}/", **settings) == alone[0]
    assert home.result(buffered(audio), TRANSCRIBE_SERVER=f"{server.url}/v1", **settings) == alone[1]
    assert KEY not in home.said


def test_a_servers_refusal_is_the_jobs_error(home, server):
    settings = {"TRANSCRIBE_SERVER": server.url, "TRANSCRIBE_API_KEY": KEY}
    with (home.folder / "large.wav").open("wb") as large:
        large.truncate(101 << 20)
    assert "answered 413" in home.run(plain("large.wav"), 1, **settings)
    assert "set TRANSCRIBE_API_KEY" in home.run(plain("large.wav"), 1, TRANSCRIBE_SERVER=server.url)
    (home.folder / "text.wav").write_text("not audio")
    assert "answered 400" in home.run(plain("text.wav"), 1, **settings)
    assert "must be an address" in home.run(plain(), 2, TRANSCRIBE_SERVER="localhost:8080")
    # Bound but not listening. The model at hand is not used instead.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert f"the server at {url} failed" in home.run(plain(), 1, TRANSCRIBE_SERVER=url)


def test_a_busy_server_is_asked_again_and_a_strange_one_is_refused(home):
    gap = {"transcription": "Hello.", "gaps": [{"start": 61, "end": 65}]}
    replies, bodies = [(429, {}), (200, gap), (200, {"text": "Hello."})], []

    class Mock(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            status, body = replies.pop(0)
            self.send_response(status)
            self.send_header("Retry-After", "1")
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Mock) as mock:
        threading.Thread(target=mock.serve_forever, args=(0.02,), daemon=True).start()
        url = f"http://127.0.0.1:{mock.server_port}"
        assert home.result(plain(), TRANSCRIBE_SERVER=url)["transcription"] == "Hello."
        assert "speech from 1:01 to 1:05 gave no words" in home.said
        assert "sent no transcript" in home.run(plain(), 1, TRANSCRIBE_SERVER=url)
        mock.shutdown()
    assert [Path(AUDIO).read_bytes() in body for body in bodies] == [True] * 3


def test_killing_uv_stops_the_servers_work(home, server):
    def stats():
        return server.http.get("/api/v1/admin/queue/stats").json()

    before, log = stats(), len(server.log())
    command = buffered(an_hour(home.folder / "long.mp3").name)
    with home.start(command, TRANSCRIBE_SERVER=server.url, TRANSCRIBE_API_KEY=KEY) as process:
        until(lambda: stats()["running_jobs"], "the job to start")
        process.kill()
    settled(server)
    assert stats() == before
    assert "completed" not in server.log()[log:]
