"""The default model with its real weights, a download of 2.5 GB. Skipped if the hub refuses it."""

import json

import pytest
from harness import HEARING, ROOT, SHARED, transcribe

pytestmark = pytest.mark.slow
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="there is no ../shared")
# Other tests count on the default model being absent from their cache.
CACHE = {"TRANSCRIBE_CACHE": str(ROOT / "target/tmp/cache-parakeet")}


@pytest.fixture(scope="module", autouse=True)
def pulled():
    done = transcribe("pull", env=CACHE, check=False)
    if "the hub refused" in done.stderr:
        pytest.skip(done.stderr.splitlines()[-1])
    assert done.returncode == 0, done.stderr


def scored(audio, folder, *flags):
    """The transcript, and its score against the text beside the recording."""
    transcribe(audio, "-o", folder / "heard.json", *flags, env=CACHE)
    score = transcribe("eval", folder / "heard.json", audio.with_suffix(".txt"), "--json").stdout
    return json.loads((folder / "heard.json").read_text()), json.loads(score)


def test_the_fast_precision_passes_its_check_and_hears_the_sample(tmp_path):
    heard, score = scored(HEARING, tmp_path)
    assert (heard["model"], heard["precision"]) == ("nvidia/parakeet-tdt-0.6b-v3", "int8")
    assert score["wer"] < 0.01 and len(heard["cuts"]) == 1 and not heard["gaps"]


@needs_shared
def test_f32s_words_and_times_are_those_that_another_engine_recorded():
    folder = SHARED / "parakeet/recorded"
    recorded = json.loads((folder / "jfk-tokens.json").read_text())
    heard = json.loads(transcribe(folder / "jfk.wav", "-f", "json", "--precision", "f32", env=CACHE).stdout)
    starts = [token["start"] for token in recorded["tokens"] if token["piece"].startswith("▁")]
    assert heard["text"] == recorded["text"]
    assert [word["start"] for word in heard["words"]] == pytest.approx(starts, abs=0.001)


@needs_shared
@pytest.mark.parametrize("clip", ["de-004", "es-002", "fr-003"])
def test_other_languages_are_heard(clip, tmp_path):
    assert scored(SHARED / f"corpus/other/fleurs-{clip}.ogg", tmp_path)[1]["wer"] < 0.1


@needs_shared
def test_a_chapter_that_makes_the_model_go_silent_is_whole_after_retry(tmp_path):
    heard, score = scored(SHARED / "corpus/librispeech/2416-152139.mp3", tmp_path)
    assert sum(retry["recovered"] for retry in heard["retries"]) > 20
    assert score["deletions"] < 20 and score["wer"] < 0.05 and not heard["gaps"]
