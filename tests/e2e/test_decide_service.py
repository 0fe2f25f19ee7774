"""The decision routes, on SmolLM2's real weights. Tests are named for the rules in docs/semif.md."""

import json
import math
import random
import re
import resource
import shutil
import socket
from contextlib import ExitStack

import httpx
import pytest
from harness import CLIP, HEARING, KEY, ROOT, SMOLLM, WAV2VEC2, transcribe, undisturbed, until
from receiver import Receiver

TOKEN = "another-token"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
RANDOM = str(ROOT / "tests/fixtures/semif/llama")
OPTIONS = [{"id": name, "description": name.title()} for name in ["yes", "no", "unclear"]]
DECISION = {"id": "q", "question": "Is a price mentioned?", "options": OPTIONS}
ROW = DECISION | {"state": "The repair costs forty dollars."}
LONG = DECISION | {"state": "The hearing went on and on. " * 250}


def refusal(reply):
    assert reply.json()["error"]["message"]
    return reply.status_code, reply.json()["error"]["code"]


def stalled(server, length="99"):
    """A request that has begun and sends no body."""
    client = socket.create_connection(("127.0.0.1", server.http.base_url.port), timeout=60)
    head = f"POST /decide HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
    client.sendall(f"{head}Content-Length: {length}\r\n\r\n".encode())
    return client


@pytest.fixture(scope="module")
def hub():
    """Stands where the hub and the proxy would be, and counts whatever comes."""
    transcribe("pull", SMOLLM)
    with Receiver() as hub:
        hub.server.RequestHandlerClass.parse_request = lambda _: hub.bodies.append("a request")
        address = hub.url.removesuffix("/hook")
        hub.env = {"HF_ENDPOINT": address, "HTTPS_PROXY": address, "HF_HUB_OFFLINE": "0"}
        yield hub


@pytest.fixture(scope="module")
def server(start_for_module, hub):
    calibration = start_for_module.folder / "calibration.json"
    calibration.write_text('{"triage": 2.0}')
    settings = {"MODEL": SMOLLM, "API_TOKEN": TOKEN, "MAX_QUEUE": 2, "MAX_BODY_BYTES": 50_000, "MAX_ROWS": 12}
    env = {
        f"SEMIF_{name}": str(value) for name, value in (settings | {"CALIBRATION_FILE": calibration}).items()
    }
    server = start_for_module.server(env=env | hub.env)
    server.http.headers.update(BEARER)
    return server


def test_rule_1_it_serves_from_local_files_and_with_no_speech_model(server, hub, tmp_path):
    assert (
        server.http.post("/decide", json=ROW).status_code == 200 and server.tenant("semif")["evictions"] == 0
    )
    absent = ("serve", "--port", 0, "--data-dir", tmp_path, "--semif-model", "nobody/nothing")
    assert "transcribe pull nobody/nothing" in transcribe(*absent, env=hub.env, check=False).stderr
    assert not hub.bodies


def test_rules_2_to_5_results_calibration_and_orderings(server):
    direct = server.http.post("/decide", json=ROW | {"workload": "triage"}).json()
    weights = [math.exp(logit / 2) for logit in direct["option_logits"]]
    assert direct["calibrated"]["probabilities"] == pytest.approx([it / sum(weights) for it in weights])
    decisions = [
        DECISION,
        DECISION | {"id": "r", "orderings": "rotations"},
        DECISION | {"id": "a", "orderings": "all"},
    ]
    shared = server.http.post("/decide/shared", json={"state": ROW["state"], "decisions": decisions}).json()
    plain, rotated, permuted = shared["results"]
    assert plain["option_logits"] == pytest.approx(direct["option_logits"], abs=1e-3)
    assert [it["id"] for it in rotated["orderings"]] == ["r#0", "r#1", "r#2"] and len(
        permuted["orderings"]
    ) == 6
    assert shared["timing"]["batch_size"] == 10
    assert set(rotated["combined"]) == {"probabilities", "top", "agreement", "spread"}


@pytest.mark.parametrize(
    ("env", "args", "message"),
    [
        ({"SEMIF_MEMORY_CAP_MIB": "0"}, [], "SEMIF_MEMORY_CAP_MIB"),
        ({"SEMIF_MAX_QUEUE": "0"}, [], "SEMIF_MAX_QUEUE"),
        ({"SEMIF_MAX_BODY_BYTES": "-1"}, [], "SEMIF_MAX_BODY_BYTES"),
        ({"SEMIF_API_TOKEN": "clé"}, [], "only visible ASCII"),
        ({"SEMIF_CALIBRATION_FILE": "absent.json"}, [], "absent.json"),
        ({}, ["--device", "cuda"], "cannot use cuda"),
        ({"SEMIF_MAX_TOKENS": "0"}, [], "SEMIF_MAX_TOKENS"),
        ({"SEMIF_MEMORY_CAP_MIB": "1"}, [], "the cap on semif is 1 MiB"),
    ],
)
def test_rules_6_7_and_16_start_up_fails(tmp_path, env, args, message):
    done = transcribe(
        "serve",
        "--port",
        0,
        "--data-dir",
        tmp_path,
        "--semif-model",
        RANDOM,
        *args,
        env=env,
        check=False,
        timeout=120,
    )
    assert done.returncode and message in done.stderr and "listening" not in done.stderr


def test_rule_8_a_state_that_ends_in_punctuation_is_scored(server):
    request = {"state": {"code": "f(x)"}, "decisions": [DECISION, DECISION | {"id": "r"}]}
    assert server.http.post("/decide/shared", json=request).json()["timing"]["prefix_tokens"] > 0


def test_rule_9_the_token_or_else_the_servers_key(server, start):
    keyed = start.server("--semif-model", RANDOM, "--no-speech", key=KEY)
    for url, headers in [(server.url, {}), (server.url, {"Authorization": "Bearer x"}), (keyed.url, BEARER)]:
        for route in ["decide", "decide/shared"]:
            reply = httpx.post(f"{url}/{route}", json=ROW, headers=headers, trust_env=False)
            assert refusal(reply) == (401, "unauthorized")
    assert keyed.http.post("/decide", json=ROW).status_code == 200
    assert keyed.http.post("/v1/audio/transcriptions", files={"file": CLIP.read_bytes()}).status_code == 404


def test_rule_10_the_body_limit(server):
    exact = json.dumps(ROW).encode().ljust(50_000)
    assert server.http.post("/decide", content=exact).status_code == 200
    for body in [exact + b" ", iter([exact, b" "])]:
        assert refusal(server.http.post("/decide", content=body)) == (413, "too_large")
    for length, status in [("50001", b"413"), ("٣", b"400")]:
        with stalled(server, length) as client:
            assert client.recv(100).split()[1] == status


def test_rule_11_the_queue_is_shared_by_both_routes(server):
    with ExitStack() as stack:

        def is_full():
            # A probe can take the place that a stalled request came for, so each brings another.
            stack.enter_context(stalled(server))
            return server.http.post("/decide", json={}).status_code == 429

        until(is_full, "the queue to fill")
        assert refusal(server.http.post("/decide/shared", json={})) == (429, "busy")
    until(lambda: server.http.post("/decide", json=ROW).status_code == 200, "a free place")


def test_rule_12_invalid_input(server):
    changes = [{"options": OPTIONS[:1]}, {"workload": "x"}, {"orderings": "x"}, {"state": "a 1 " * 5000}]
    nested = json.dumps(ROW | {"state": "X"}).replace('"X"', "[" * 9999 + "]" * 9999)
    for body in ["", "[]", nested, *(json.dumps(ROW | change) for change in changes)]:
        assert refusal(server.http.post("/decide", content=body)) == (422, "invalid_request")
    many = {"state": "s", "decisions": [DECISION | {"id": str(number)} for number in range(13)]}
    assert refusal(server.http.post("/decide/shared", json=many)) == (422, "invalid_request")


def test_rules_13_and_15_memory_goes_back_after_a_call_and_after_a_real_failure_to_allocate(server):
    server.http.post("/decide", json=ROW).raise_for_status()
    baseline, pid = server.mib(), server.process.pid
    resource.prlimit(
        pid, resource.RLIMIT_DATA, (int(server.mib("VmData") + 24) << 20, resource.RLIM_INFINITY)
    )
    assert refusal(server.http.post("/decide", json=LONG)) == (503, "out_of_memory")
    resource.prlimit(pid, resource.RLIMIT_DATA, (resource.RLIM_INFINITY,) * 2)
    assert server.mib() < baseline + 30
    assert server.http.post("/decide", json=LONG).json()["input_tokens"] > 1700
    tenant = server.tenant("semif")
    assert tenant["working_bytes"] == 0 and server.mib() < baseline + tenant["cache_bytes"] / 2**20 + 30


def test_rule_14_any_other_failure_is_a_500_in_the_envelope(start, tmp_path):
    """The fault is injected: the model's files are damaged while it is unloaded."""
    model = shutil.copytree(RANDOM, tmp_path / "model")
    server = start.server("--semif-model", model, "--idle-unload", "1")
    until(lambda: not server.tenant("semif")["model_bytes"], "the model to go")
    (model / "tokenizer.json").write_text("{")
    assert refusal(server.http.post("/decide", json=ROW)) == (500, "internal")
    assert server.tenant("semif")["model_bytes"] == server.tenant("semif")["working_bytes"] == 0
    shutil.copy(f"{RANDOM}/tokenizer.json", model)
    assert server.http.post("/decide", json=ROW).status_code == 200


@pytest.mark.slow
def test_rule_15_no_length_of_prompt_leaves_memory_behind(start, hub):
    server = start.server("--semif-model", SMOLLM)

    def mib_after(row):
        server.http.post("/decide", json=row).raise_for_status()
        return server.mib() - server.tenant("semif")["cache_bytes"] / 2**20

    baseline, lengths = mib_after(ROW), random.Random(1)
    for number in range(13):
        state = f"{number} " + "The hearing went on and on. " * lengths.randint(1, 200)
        assert mib_after(DECISION | {"state": state}) < baseline + 12


def test_models_that_do_not_fit_together_take_turns(start, hub):
    speech = ("--model", WAV2VEC2, "--slice", "10")
    alone = int(re.search(r"within (\d+) MiB", transcribe("pull", *speech).stderr)[1])
    # Room for the server's own buffers, and not for SemIf's weights.
    server = start.server(*speech, "--semif-model", SMOLLM, "--memory-budget", alone + 130)
    expected = undisturbed(CLIP, *speech)
    job = server.upload()
    while server.job(job)["status"] in ("pending", "processing"):
        server.http.post("/decide", json=ROW).raise_for_status()
    assert server.transcript(job) == expected and server.tenant("semif")["evictions"]


def test_a_decision_does_not_wait_for_a_slice(start, hub):
    server = start.server("--model", WAV2VEC2, "--slice", "120", "--semif-model", SMOLLM)
    job = server.upload(HEARING)
    until(
        lambda: server.job(job)["status"] == "processing" and server.tenant("speech")["working_bytes"],
        "a slice",
    )
    server.http.post("/decide", json=ROW).raise_for_status()
    assert server.job(job)["progress"] == 0
