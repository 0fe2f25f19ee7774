"""Every command, flag, variable and route of each release is still there. More may be added."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import interface
import pytest
from harness import CLIP, KEY, TINY, transcribe


def promised(release, name):
    return json.loads((release / f"{name}.json").read_text())


def test_every_command_and_flag_is_there_with_its_short_form_default_and_variable(release):
    assert interface.lost(promised(release, "commands"), interface.commands()) == []


def test_every_value_and_alias_is_accepted(release):
    lines = (release / "arguments.txt").read_text().splitlines()
    assert [line for line in lines if not interface.accepts(line)] == []


@pytest.mark.parametrize("line", ["--cut never", "--precision f8", "scriberr --no-such", "completions dos"])
def test_asking_for_help_does_not_make_wrong_arguments_acceptable(line):
    assert not interface.accepts(line)


def test_every_route_is_described_and_answers_as_it_did(release, start):
    server = start.server(*interface.EVERYTHING, key=KEY)
    assert interface.lost(promised(release, "described"), interface.described(server)) == []
    assert interface.lost(promised(release, "answered"), interface.answered(server)) == []


def test_an_addition_is_no_loss_and_a_removal_or_another_default_is():
    before = {"--port": ["default 8080"], "--host": []}
    assert interface.lost(before, {"--port": ["default 8080", "short -p"], "--host": [], "--new": []}) == []
    assert interface.lost(before, {"--port": ["default 80"]}) == ["--host", "--port: default 8080"]


# The help ties the other variables to flags. These are read by hand, so each is given a value that shows.
# test_decide_cli.py does that for SEMIF_UPSTREAM_URL.
SERVE = ["serve", "--port", "0", "--data-dir", "data", "--model", TINY]


@pytest.mark.parametrize(
    ("variable", "value", "args", "sign"),
    [
        ("TRANSCRIBE_CACHE", "/dev/null/cache", [CLIP, "--model", TINY], "/dev/null/cache"),
        ("TRANSCRIBE_API_KEY", "two words", SERVE, "TRANSCRIBE_API_KEY"),
        ("TRANSCRIBE_LOG", "deafening", SERVE, "TRANSCRIBE_LOG"),
        ("SEMIF_API_TOKEN", "two words", SERVE, "SEMIF_API_TOKEN"),
        ("SEMIF_MODEL", "./absent", ["decide", CLIP, "--ask", "Is it late?"], "./absent"),
        ("PARAKEET_MODEL_PATH", "./absent", [CLIP], "./absent"),
        ("PARAKEET_CHUNK_THRESHOLD_SECS", "long", [CLIP, "--model", TINY], "PARAKEET_CHUNK_THRESHOLD_SECS"),
        ("VIRTUAL_ENV", "absent/.venv", ["scriberr", CLIP], "absent/parakeet-tdt-0.6b-v3.nemo"),
        ("ORT_DYLIB_PATH", "./absent.so", [CLIP, "--model", TINY], "absent.so"),
        ("HF_HUB_OFFLINE", "1", ["pull", "owner/name"], "HF_HUB_OFFLINE"),
    ],
)
def test_a_variable_is_read(variable, value, args, sign, tmp_path):
    done = transcribe(*args, env={variable: value}, check=False, cwd=tmp_path, timeout=180)
    assert done.returncode and sign in done.stderr, done.stderr


def test_onnx_runtimes_log_is_shown_on_request():
    plain = transcribe(CLIP, "--model", TINY).stderr
    verbose = transcribe(CLIP, "--model", TINY, env={"TRANSCRIBE_ORT_LOG": "1"}).stderr
    assert len(verbose.splitlines()) > len(plain.splitlines()) + 10


def test_the_hubs_address_token_and_timeout_are_read():
    tokens = []

    class Hub(BaseHTTPRequestHandler):
        """Refuses all, but is first silent until the client leaves, or for half the default timeout."""

        timeout = 30

        def do_GET(self):
            tokens.append(self.headers["Authorization"])
            with suppress(TimeoutError):
                if len(tokens) == 1 and not self.connection.recv(1):
                    return
            self.send_error(403)

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        address = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "NO_PROXY": "127.0.0.1"}
        settings = address | {"HF_TOKEN": "a-token", "HF_HUB_DOWNLOAD_TIMEOUT": "1"}
        done = transcribe("pull", "owner/name", env=settings, check=False)
        hub.shutdown()
    assert "the hub refused" in done.stderr and len(tokens) > 1 and set(tokens) == {"Bearer a-token"}
