"""Today's binary beside the last release's, which RELEASE_BINARY names. `.ci/slow release` builds that."""

import json
import os
import re
import shutil
import time
from pathlib import Path

import pytest
from harness import (
    BINARY,
    CLIP,
    HEARING,
    ROOT,
    TINY,
    WAV2VEC2,
    shared,
    skip_loudly,
    transcribe,
    undisturbed,
    until,
)

pytestmark = [pytest.mark.slow, pytest.mark.peer]

# A reading, speech from a conversation, and another language. bench/release.py times the same three.
RECORDINGS = [
    "corpus/librispeech/8461-281231.mp3",
    "corpus/scotus/85-1088-bench.mp3",
    "speech/other-languages/de-fleurs.opus",
]
# Any change to the decoder moves a word or two.
MORE_ERRORS = 2
SLICED = ("--model", TINY, "--slice", "10")


@pytest.fixture(scope="module")
def old():
    if not (binary := os.environ.get("RELEASE_BINARY")):
        skip_loudly("RELEASE_BINARY is not set, so nothing has been compared with the last release.")
    return Path(binary).resolve()


def took_a_slice(worker):
    return bool(re.search("(took|heard) slice", worker.log()))


def essentials(transcript):
    """What must be the same, to the last digit. New keys may stand beside these."""
    lists = {
        "words": ["word", "start", "end", "confidence"],
        "cuts": ["time", "overlap_start", "overlap_end", "how", "word"],
        "retries": ["start", "end", "attempts", "recovered"],
        "gaps": ["start", "end"],
        "segments": ["start", "end", "text"],
    }
    rows = {name: [[*map(item.get, keys)] for item in transcript[name]] for name, keys in lists.items()}
    return rows | {name: transcript[name] for name in ["text", "duration", "model", "precision"]}


def errors(transcript, audio, folder):
    (folder / "heard.json").write_text(json.dumps(transcript))
    score = json.loads(transcribe("eval", folder / "heard.json", audio.with_suffix(".txt"), "--json").stdout)
    # The Court's reference leaves out much that was said, so insertions say little.
    return score["substitutions"] + score["deletions"]


@pytest.fixture(scope="module")
def expected(parakeet):
    """Today's transcript of each recording, from the command line."""
    return {audio: undisturbed(audio, env=parakeet) for audio in map(shared, RECORDINGS)}


@pytest.mark.parakeet
def test_no_recording_is_heard_worse_than_by_the_release(old, expected, parakeet, tmp_path):
    """The release's cache shares the downloads and not the conversions, so that each runs its own graphs."""
    cache = ROOT / "target/tmp/cache-parakeet-release"
    (cache / "v1").mkdir(parents=True, exist_ok=True)
    if not (cache / "v1/model").is_symlink():
        (cache / "v1/model").symlink_to(Path(parakeet["TRANSCRIBE_CACHE"]) / "v1/model")
    for audio, ours in expected.items():
        theirs = undisturbed(audio, env={"TRANSCRIBE_CACHE": str(cache)}, binary=old)
        assert errors(ours, audio, tmp_path) <= errors(theirs, audio, tmp_path) + MORE_ERRORS, audio.name
        assert ours["duration"] == theirs["duration"] and len(ours["cuts"]) == len(theirs["cuts"]) > 0


@pytest.mark.parakeet
def test_the_server_gives_the_command_lines_transcripts(expected, parakeet, start):
    server = start.server(env=parakeet)
    for audio, transcript in expected.items():
        assert essentials(server.transcript(server.upload(audio))) == essentials(transcript), audio.name


@pytest.mark.parakeet
def test_a_worker_gives_the_command_lines_transcripts(expected, parakeet, start, broker):
    remote = start.worker(broker.url, env=parakeet)
    server = start.server("--nats", broker.url, env=parakeet)
    for audio, transcript in expected.items():
        assert essentials(server.transcript(server.upload(audio))) == essentials(transcript), audio.name
    assert took_a_slice(remote) and not server.tenant("speech")["model_bytes"]


def test_the_releases_cache_and_receipts_serve_offline(old, tmp_path):
    folder, cache = tmp_path / "recordings", {"TRANSCRIBE_CACHE": str(tmp_path / "cache")}
    offline, args = cache | {"HF_HUB_OFFLINE": "1"}, [folder, "--model", WAV2VEC2, "-f", "json,srt"]
    folder.mkdir()
    shutil.copy(CLIP, folder / "first.ogg")
    first = transcribe(*args, env=cache, binary=old).stderr
    assert "fetching" in first and "1 transcribed" in first
    written = {file: file.stat().st_mtime_ns for file in folder.iterdir()}

    shutil.copy(CLIP, folder / "second.ogg")
    second = transcribe(*args, env=offline).stderr
    assert "1 transcribed, 1 done already" in second and "fetching" not in second and "kept" not in second
    assert written == {file: file.stat().st_mtime_ns for file in written}
    theirs, ours = (json.loads((folder / f"{name}.json").read_text()) for name in ["first", "second"])
    assert theirs["words"] and ours["text"] == theirs["text"]

    # The two round to 8 bits differently, which can move a word by a frame. In f32 they must agree.
    exact = ("--model", WAV2VEC2, "--precision", "f32")
    theirs, ours = (undisturbed(CLIP, *exact, env=offline, binary=binary) for binary in (old, BINARY))
    sureness = [[word.pop("confidence") for word in heard["words"]] for heard in (ours, theirs)]
    assert sureness[0] == pytest.approx(sureness[1], abs=1e-5)
    assert theirs["words"] and essentials(ours) == essentials(theirs)


@pytest.mark.parametrize("comes_first", ["the server", "the worker"])
@pytest.mark.parametrize("is_new", ["the server", "the worker"])
def test_versions_never_mix_on_one_broker_and_the_new_one_says_why_it_idles(
    is_new, comes_first, old, start, broker
):
    servers, strangers = (BINARY, old) if is_new == "the server" else (old, BINARY)
    if comes_first == "the worker":
        stranger = start.worker(broker.url, *SLICED, binary=strangers)
    server = start.server(*SLICED, "--nats", broker.url, binary=servers)
    job = server.upload(HEARING)
    if comes_first == "the server":
        stranger = start.worker(broker.url, *SLICED, binary=strangers)

    def slices_wait():
        return any(name.endswith("_tasks") and state["messages"] for name, state in broker.streams().items())

    until(lambda: slices_wait() or took_a_slice(stranger), "a slice to be offered")
    # A worker asks for slices every two seconds, so by now it would have one if it could.
    time.sleep(6)
    waiting = server.job(job)
    assert not took_a_slice(stranger) and (waiting["status"], waiting["progress"]) == ("processing", 0)
    new = server if is_new == "the server" else stranger
    until(lambda: "another version" in new.log(), f"{is_new} to say why it idles", 54)

    match = start.worker(broker.url, *SLICED, binary=servers)
    assert server.transcript(job) == undisturbed(HEARING, *SLICED, binary=servers)
    assert took_a_slice(match) and not took_a_slice(stranger) and stranger.process.poll() is None
