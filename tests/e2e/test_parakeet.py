"""The default model with its real weights. Those that are not slow are the accuracy guard of `.ci/run`."""

import json

import pytest
from harness import HEARING, SHARED, WAV2VEC2, ffmpeg, shared, transcribe

pytestmark = pytest.mark.parakeet

# The highest word error rates that pass. docs/benchmarks.md has what was measured beside them. The Court's
# reference leaves out hesitations and repeated words, which count against a transcript that has them.
LIMITS = {"reading": 0.035, "court": 0.32}
SYNTHETIC_LIMIT = 0.01


def reading(folder):
    """The utterances of a chapter of LibriSpeech test-other that end within 150 s."""
    chapter, audio = shared("corpus/librispeech/7018-75789.mp3"), folder / "reading.flac"
    rows = [line.split("\t") for line in chapter.with_suffix(".utterances.tsv").read_text().splitlines()[1:]]
    kept = [(end, text) for _, end, text in rows if float(end) <= 150]
    audio.with_suffix(".txt").write_text("\n".join(text for _, text in kept))
    ffmpeg("-i", chapter, "-t", kept[-1][0], audio)
    return audio


@pytest.fixture(params=LIMITS)
def real_speech(request, tmp_path):
    """A recording that is longer than a slice, and its limit."""
    audio = reading(tmp_path) if request.param == "reading" else shared("corpus/scotus/85-1088-bench.mp3")
    return audio, LIMITS[request.param]


def scored(audio, folder, *flags, env=None):
    """The transcript, and its score against the text beside the recording."""
    transcribe(audio, "-o", folder / "heard.json", *flags, env=env)
    score = transcribe("eval", folder / "heard.json", audio.with_suffix(".txt"), "--json").stdout
    return json.loads((folder / "heard.json").read_text()), json.loads(score)


def guard(label, audio, limit, folder, parakeet):
    heard, score = scored(audio, folder, env=parakeet)
    rate = f"a word error rate of {score['wer']:.2%} in {heard['precision']}, and the limit is {limit:.1%}"
    print(f"\n{label}, {audio.name}: {rate}")
    assert score["wer"] <= limit, f"{rate}:\n{heard['text']}"
    assert heard["model"] == "nvidia/parakeet-tdt-0.6b-v3" and heard["precision"] == "int8"
    assert [cut["overlap_end"] for cut in heard["cuts"]] == [120]
    return heard


def test_real_speech_is_heard_within_its_limit(real_speech, parakeet, tmp_path):
    guard("Real speech", *real_speech, tmp_path, parakeet)


@pytest.mark.slow
def test_a_worse_model_is_over_the_limit(real_speech, tmp_path):
    audio, limit = real_speech
    assert scored(audio, tmp_path, "--model", WAV2VEC2)[1]["wer"] > limit


# Where there is no real speech, this stands in for it in `.ci/run`.
@(pytest.mark.slow if SHARED.is_dir() else pytest.mark.parakeet)
def test_synthetic_speech_is_heard_within_its_limit(parakeet, tmp_path):
    heard = guard("Synthetic speech", HEARING, SYNTHETIC_LIMIT, tmp_path, parakeet)
    assert not heard["gaps"]


@pytest.mark.slow
def test_f32s_words_and_times_are_those_that_another_engine_recorded(parakeet):
    folder = shared("parakeet/recorded")
    recorded = json.loads((folder / "jfk-tokens.json").read_text())
    heard = json.loads(
        transcribe(folder / "jfk.wav", "-f", "json", "--precision", "f32", env=parakeet).stdout
    )
    starts = [token["start"] for token in recorded["tokens"] if token["piece"].startswith("▁")]
    assert heard["text"] == recorded["text"]
    assert [word["start"] for word in heard["words"]] == pytest.approx(starts, abs=0.001)


@pytest.mark.slow
@pytest.mark.parametrize("clip", ["de-004", "es-002", "fr-003"])
def test_other_languages_are_heard(clip, parakeet, tmp_path):
    assert scored(shared(f"corpus/other/fleurs-{clip}.ogg"), tmp_path, env=parakeet)[1]["wer"] < 0.1


@pytest.mark.slow
def test_a_chapter_that_makes_the_predictor_go_silent_is_whole_without_retry(parakeet, tmp_path):
    heard, score = scored(shared("corpus/librispeech/2416-152139.mp3"), tmp_path, "--no-retry", env=parakeet)
    assert score["deletions"] < 20 and score["wer"] < 0.05
    assert all(gap["end"] - gap["start"] < 3 for gap in heard["gaps"])
