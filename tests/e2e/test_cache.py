"""The cache, and the ways that a model gets into it."""

import os
import shutil
import time
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest
from harness import BINARY, CLIP, ROOT, TINY, environment, transcribe
from mock_hub import NAME, Hub, Proxy, hold, serving
from unprivileged import unprivileged

PROXIES = [
    case(f"{name}_proxy") for name in ["http", "https", "all", "no"] for case in (str.lower, str.upper)
]
HUB_SETTINGS = [
    "HF_TOKEN",
    "HUGGING_FACE_HUB_TOKEN",
    "HF_TOKEN_PATH",
    "HF_HUB_CACHE",
    "HUGGINGFACE_HUB_CACHE",
]


@pytest.fixture(scope="module")
def expected():
    """The tiny model's text. Making it puts the library and the detector into the tests' cache."""
    return transcribe(CLIP, "--model", TINY, "--precision", "f32").stdout


@pytest.fixture
def hub():
    with serving(Hub()) as hub:
        yield hub


@pytest.fixture
def run(expected, hub, tmp_path):
    """Transcribes with the mock hub's model, on a machine whose cache has no model yet."""
    (tmp_path / "cache/v1").mkdir(parents=True)
    for shelf in "library", "detector":
        (tmp_path / "cache/v1" / shelf).symlink_to(Path(environment()["TRANSCRIBE_CACHE"], "v1", shelf))
    machine = dict.fromkeys([*PROXIES, *HUB_SETTINGS, "HF_HUB_OFFLINE"], "") | {
        "TRANSCRIBE_CACHE": tmp_path / "cache",
        "XDG_CACHE_HOME": tmp_path / "caches",
        "HF_HOME": tmp_path / "hf",
        "HF_ENDPOINT": hub.url,
    }

    def run(*args, model=NAME, precision="f32", check=True, binary=BINARY, **variables):
        args = (*(args or [CLIP]), "--model", model, "--precision", precision)
        return transcribe(*args, env=machine | variables, check=check, binary=binary)

    return run


def spoil(file):
    """Changes the middle of a file, and neither its size nor its time."""
    before, content = file.stat(), bytearray(file.read_bytes())
    middle = slice(len(content) // 8 * 4, len(content) // 8 * 4 + 40_000, 4)
    content[middle] = bytes(byte ^ 1 for byte in content[middle])
    file.write_bytes(content)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def largest(folder):
    return max((file for file in folder.rglob("*") if file.is_file()), key=lambda file: file.stat().st_size)


def test_damaged_weights_that_keep_their_size_and_time_are_made_again(run, expected, tmp_path):
    run()
    for shelf in "derived", "model":
        file = largest(tmp_path / "cache/v1" / shelf)
        sound = file.read_bytes()
        spoil(file)
        assert f"{file.name} has changed" in run("doctor", check=False).stdout
        done = run()
        assert "repairing" in done.stderr and done.stdout == expected and file.read_bytes() == sound


def test_the_default_model_fails_its_self_check_at_any_revision(run):
    done = run(model="NVIDIA/parakeet-tdt-0.6b-v3@main", check=False)
    assert done.returncode == 1 and "error: self-check failed" in done.stderr


def test_exports_whose_graphs_are_equal_share_no_checkpoint(run, tmp_path):
    one, other = (shutil.copytree(ROOT / "tests/fixtures/onnx", tmp_path / name) for name in "ab")
    (other / "vocab.txt").write_text((one / "vocab.txt").read_text().replace("a", "A"))

    def said(export, *flags):
        return run(CLIP, "--slice", "8", *flags, model=export / "encoder-model.onnx", check=False).stderr

    # A transcript that cannot be written leaves its checkpoint.
    assert "No space" in said(one, "-o", "/dev/full")
    assert "resuming" not in said(other) and "resuming" in said(one)


@pytest.fixture
def read_only_copy(run, tmp_path):
    """Settings for a copy of a full cache that cannot be written, even by root."""
    run("pull")
    run(shutil.copy(CLIP, tmp_path / "earlier.ogg"), "-o", tmp_path)
    copy = shutil.copytree(tmp_path / "cache", tmp_path / "copy", copy_function=shutil.copy)
    shutil.rmtree(tmp_path / "cache")
    paths = [copy, *copy.rglob("*")]
    for path in paths:
        path.chmod(0o555)
    yield {"TRANSCRIBE_CACHE": copy, "HF_HUB_OFFLINE": "1", "binary": unprivileged(tmp_path)}
    for path in paths:
        path.chmod(0o755)


def test_a_copied_read_only_cache_serves_as_it_is(run, read_only_copy, expected, tmp_path):
    done = run(**read_only_copy)
    assert done.stdout == expected and len(done.stderr.splitlines()) == 2, done.stderr
    assert "read-only" in run("doctor", **read_only_copy).stdout

    files = [shutil.copy(CLIP, tmp_path / f"{name}.ogg") for name in "ab"] + [tmp_path / "earlier.ogg"]
    assert "earlier.ogg is done already" in run(*files, **read_only_copy).stderr
    assert run(*files, **read_only_copy).stderr.count("done already") == 3


def test_what_a_read_only_cache_lacks_is_made_once_beside_it(run, read_only_copy, tmp_path):
    first, second = (run(precision="int8", **read_only_copy).stderr for _ in range(2))
    assert f"is kept in {tmp_path}/caches/transcribe-spare" in first
    assert "converting" in first and "converting" not in second and "self-check" not in second


def test_a_spare_folder_that_others_can_write_to_is_not_used(run, read_only_copy, tmp_path):
    for folder in "caches/transcribe-spare", "temporary":
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder).chmod(0o777)
    report = run("doctor", TMPDIR=tmp_path / "temporary", **read_only_copy).stdout
    assert f"go to {tmp_path}/temporary/transcribe-spare-{os.geteuid()}" in report


@pytest.mark.parametrize(
    ("variables", "sent"),
    [
        ({}, "Bearer saved"),
        ({"HF_TOKEN_PATH": "$HF_HOME/other"}, "Bearer elsewhere"),
        ({"HF_TOKEN": "given"}, "Bearer given"),
        ({"HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}, None),
    ],
)
def test_the_token_that_logging_in_saved_is_sent(run, hub, tmp_path, variables, sent):
    (tmp_path / "hf").mkdir()
    (tmp_path / "hf/token").write_text("saved\n")
    (tmp_path / "hf/other").write_text("elsewhere")
    run(**variables)
    assert {token for _, token in hub.requests} == {sent}


def test_a_saved_token_that_has_lapsed_bars_no_public_model(run, hub, expected, tmp_path):
    (tmp_path / "hf").mkdir()
    (tmp_path / "hf/token").write_text("lapsed")
    hub.intercept = lambda path, headers: headers["Authorization"] and (401, {})
    assert run().stdout == expected and hub.requests[0][1] == "Bearer lapsed"


def test_a_model_that_the_hubs_tools_hold_is_not_fetched_and_outlives_them(run, hub, expected, tmp_path):
    hold(tmp_path / "hf/hub")
    assert run().stdout == expected and [path[:5] for path, _ in hub.requests] == ["/api/"]
    shutil.rmtree(tmp_path / "hf")
    assert run().stdout == expected and len(hub.requests) == 1


def test_a_held_model_serves_offline_if_it_is_whole(run, hub, expected, tmp_path):
    snapshot = hold(tmp_path / "models")
    offline = {"HF_HUB_CACHE": tmp_path / "models", "HF_HUB_OFFLINE": "1"}
    (snapshot / "tokenizer.json").rename(snapshot / "aside")
    assert "HF_HUB_OFFLINE is set" in run(check=False, **offline).stderr
    (snapshot / "aside").rename(snapshot / "tokenizer.json")
    assert run(**offline).stdout == expected and not hub.requests


def test_a_held_file_that_is_damaged_is_fetched_and_left_as_it_is(run, hub, expected, tmp_path):
    weights = hold(tmp_path / "hf/hub") / "model.safetensors"
    spoil(weights)
    damaged = weights.read_bytes()
    assert run(check=False, HF_HUB_OFFLINE="1").returncode == 1
    assert run().stdout == expected and weights.read_bytes() == damaged
    assert [path.rsplit("/", 1)[1] for path, _ in hub.requests[1:]] == [weights.name]


def test_a_small_held_file_is_copied_and_only_if_it_is_sound(run, hub, expected, tmp_path):
    theirs = hold(tmp_path / "hf/hub") / "tokenizer.json"
    sound = theirs.read_bytes()
    run()
    (ours,) = tmp_path.glob("cache/v1/model/*/tokenizer.json")
    for damaged, fetched in [([ours], []), ([ours, theirs], [ours.name])]:
        for file in damaged:
            spoil(file)
        hub.requests.clear()
        assert run().stdout == expected and ours.read_bytes() == sound
        assert [path.rsplit("/", 1)[1] for path, _ in hub.requests[1:]] == fetched


class Plain(BaseRequestHandler):
    """Answers a greeting in TLS as a server of plain HTTP does."""

    def handle(self):
        self.request.recv(1 << 16)
        self.request.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")


def test_a_garbled_token_or_scheme_is_told_in_plain_words(run, hub):
    said = run(HF_TOKEN="clé\nsecret", check=False).stderr
    assert "HF_TOKEN must hold only visible ASCII" in said and "secret" not in said and not hub.requests
    with serving(ThreadingTCPServer(("127.0.0.1", 0), Plain)) as plain:
        said = run(HF_ENDPOINT=f"https://127.0.0.1:{plain.server_address[1]}", check=False).stderr
    assert "does not speak HTTPS" in said and "SSL_CERT_FILE" not in said


def test_the_wait_that_the_hub_states_is_kept(run, hub, expected):
    def limit(path, headers):
        times.append(time.monotonic())
        return len(times) == 1 and (429, {"RateLimit": '"api";r=0;t=2'})

    times, hub.intercept = [], limit
    done = run()
    assert "waiting 3 s" in done.stderr and done.stdout == expected and times[1] - times[0] >= 2


def test_a_wait_that_is_too_long_is_not_blamed_on_the_network(run, hub):
    hub.intercept = lambda path, headers: (429, {"Retry-After": "86400"})
    said = run(check=False).stderr
    assert "run again in 86400 s" in said and "HF_TOKEN" in said and "network" not in said
    assert len(hub.requests) == 1


@pytest.fixture
def proxy(hub):
    with serving(Proxy(hub)) as proxy:
        yield proxy


def elsewhere(hub):
    """An address that reaches the hub on this machine, and is not one that is known as loopback."""
    return hub.url.replace("127.0.0.1", "0.0.0.0")


@pytest.mark.parametrize("scheme", ["http://", "", "socks5://", "socks5h://"])
def test_the_schemes_own_proxy_comes_before_the_general_one(run, hub, proxy, scheme):
    with serving(Proxy(hub)) as general:
        run(HF_ENDPOINT=elsewhere(hub), http_proxy=scheme + proxy.address, ALL_PROXY=general.address)
    assert proxy.hosts == ["0.0.0.0"] * len(hub.requests) and not general.hosts


def test_a_socks_proxy_alone_carries_every_request(run, hub, proxy):
    run(HF_ENDPOINT=elsewhere(hub), ALL_PROXY=f"socks5h://{proxy.address}")
    assert len(proxy.hosts) == len(hub.requests) > 1


def test_each_step_of_a_redirect_takes_its_own_way(run, hub, proxy):
    def redirect(path, headers):
        is_weights_here = path.endswith("safetensors") and headers["Host"] in hub.url
        return is_weights_here and (302, {"Location": elsewhere(hub) + path})

    hub.intercept = redirect
    run(ALL_PROXY=proxy.address)
    assert proxy.hosts == ["0.0.0.0"]


def test_a_proxy_is_passed_over_when_no_proxy_says_so_and_never_in_silence(run, hub, proxy):
    said = run(
        HF_ENDPOINT=elsewhere(hub), ALL_PROXY=f"socks6://me:secret@{proxy.address}", check=False
    ).stderr
    assert "ALL_PROXY must be" in said and "secret" not in said and not hub.requests
    run(HF_ENDPOINT=elsewhere(hub), ALL_PROXY=proxy.address, no_proxy="example.org, 0.0.0.0/8")
    assert hub.requests and not proxy.hosts
