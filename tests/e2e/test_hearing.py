"""What the real Parakeet used to lose, invent or put into the wrong language."""

import json
import re

import pytest
from harness import ffmpeg, shared, transcribe, undisturbed

pytestmark = pytest.mark.parakeet

RIGHT = {
    "short-empty.webm": ["have the right to get money from somebody else"],
    "retry-keeps-tail.flac": ["have the right to get money from somebody else"],
    "short-other-language.flac": ["once more on her chair", "und ist vom rest der welt völlig isoliert"],
    "mixed-languages.flac": [
        "das vermächtnis der tempelritter",
        "mais plutôt à une phrase dont les mots",
        "it is supposed that since the aim of life",
        "a los viajeros que se informen sobre cualquier riesgo",
        "die höhle befindet sich auf der spitze",
    ],
    "spanish-drifts.opus": ["no sabían nada", "pero era difícil trepar el árbol con la vasija", "cómo hacer"],
    "yo-deleted.flac": ["всё ещё идёт"],
    "final-sigma.flac": ["καλός", "της"],
    "second-track.mkv": ["this is absolutely incorrect"],
}
NO_SPEECH = ["phantom-word.flac", "phantom-music.mkv"]
# Random phases take the voice out of speech, as a whisper does.
WHISPER = (
    "afftfilt=real='hypot(re,im)*cos(random(0)*2*PI)':imag='hypot(re,im)*sin(random(1)*2*PI)'"
    ":win_size=128:overlap=0.8,highpass=300,volume=0.1"
)


def plain(transcript):
    return " ".join(re.findall(r"\w+", transcript["text"].lower()))


@pytest.fixture(scope="module")
def heard(parakeet, tmp_path_factory):
    """Each input's transcript, from one run, so that the model is loaded once."""
    folder, clip = tmp_path_factory.mktemp("heard"), shared("corpus/clips/1688-142285-0003.flac")
    music, call = shared("corpus/other/music-no-speech.ogg"), shared("speech/phone/harper-0002f70f.flac")
    inputs = [shared(f"failures/{name}") for name in [*RIGHT, *NO_SPEECH]] + [
        ffmpeg("-i", clip, "-af", WHISPER, folder / "whisper.wav"),
        ffmpeg("-i", clip, "-i", music, "-filter_complex", "amix=duration=first", folder / "over-music.wav"),
        ffmpeg("-ss", "33.6", "-to", "34.9", "-i", call, "-ac", "1", folder / "reply.wav"),
    ]
    transcribe(*inputs, "-f", "json", "-o", f"{folder}/", env=parakeet)
    return {path.name: json.loads((folder / f"{path.stem}.json").read_text()) for path in inputs}


@pytest.mark.parametrize("name", RIGHT)
def test_what_was_said_is_written(heard, name):
    text = plain(heard[name])
    assert all(phrase in text for phrase in RIGHT[name]) and not heard[name]["gaps"], text


def test_spanish_stays_spanish_and_each_language_is_told(heard):
    spanish, mixed = heard["spanish-drifts.opus"], heard["mixed-languages.flac"]
    assert not {"the", "and", "was", "with", "that", "of"} & {*plain(spanish).split()}, spanish["text"]
    assert spanish["language"] == "es" and len(spanish["words"]) > 270
    assert {"de", "fr", "en", "es"} <= {segment["language"] for segment in mixed["segments"]}


@pytest.mark.parametrize("name", NO_SPEECH)
def test_nothing_is_invented(heard, name):
    assert (heard[name]["text"], heard[name]["gaps"]) == ("", [])


def test_a_whisper_speech_over_music_and_a_reply_of_one_word_stay(heard):
    for name in ["whisper.wav", "over-music.wav"]:
        assert "better than anything else he said" in plain(heard[name]), name
    assert plain(heard["reply.wav"]) == "yes"


def test_a_stated_language_settles_a_clip_that_is_too_short_to_tell(parakeet):
    clip = shared("failures/short-wrong-language.flac")
    assert plain(undisturbed(clip, "--language", "de", env=parakeet)).startswith("wenn sie")


def test_a_language_that_the_model_lacks_is_warned_of(parakeet):
    said = transcribe(
        shared("failures/unsupported-language.flac"), "--language", "Turkish", env=parakeet
    ).stderr
    assert "Turkish is not one of the 25" in said and "none of its 25" in said


def test_terms_are_heard_and_spelled_as_they_were_given(parakeet, tmp_path):
    clip = ffmpeg("-t", "60", "-i", shared("corpus/librispeech/3528-168669.mp3"), tmp_path / "clip.wav")
    terms = shared("speech/terms/3528-168669.terms.txt")
    assert "Mabillon" not in undisturbed(clip, env=parakeet)["text"]
    assert "Dom Mabillon gives" in undisturbed(clip, "--terms", terms, env=parakeet)["text"]


@pytest.mark.slow
def test_the_edges_of_a_dropout_are_clean(parakeet, tmp_path):
    cut = ffmpeg("-i", shared("corpus/librispeech/460-172359.mp3"), "-t", "356", tmp_path / "cut.m4a")
    text = undisturbed(cut, env=parakeet)["text"]
    assert re.search("quiet of the hour,? and the low drone of Jeff's", text), text
