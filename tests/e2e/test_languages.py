"""The language, the notices and a prompt's terms, on the command line and through both APIs.

wav2vec2 writes English whatever it is told, so the speech contradicts any other language.
"""

import json
from urllib.parse import unquote

import pytest
from harness import CLIP, JOBS, KEY, TINY, WAV2VEC2, shared, transcribe, undisturbed
from openai.types.audio import Transcription, TranscriptionTextDoneEvent, TranscriptionVerbose
from test_openai_api import client_of, create, valid

CONTRADICTED = "the language was given as German, but the transcript is in English"


@pytest.fixture(scope="module")
def server(start_for_module):
    return start_for_module.server("--model", WAV2VEC2, key=KEY)


def scriberrs(server, job):
    """The job that has ended, and its transcript in Scriberr's shape."""
    job = server.wait(job)
    return job, json.loads(job["transcript"])


def test_the_command_line_tells_the_language_and_says_when_it_is_not_the_stated_one():
    done = transcribe(CLIP, "--model", WAV2VEC2, "-f", "json", "--language", "de-AT")
    heard = json.loads(done.stdout)
    assert {heard["language"], *(segment["language"] for segment in heard["segments"])} == {"en"}
    assert CONTRADICTED in done.stderr and "warning" not in done.stderr


def test_the_command_line_refuses_what_is_no_language_and_takes_any_language_for_another_model():
    refused = transcribe(CLIP, "--model", TINY, "--language", "xx", check=False)
    assert refused.returncode != 0 and "there is no language `xx`" in refused.stderr
    assert "one of the 25" not in transcribe(CLIP, "--model", WAV2VEC2, "--language", "Turkish").stderr


@pytest.mark.parametrize("language", ["", "auto", "en-US"])
def test_a_language_that_agrees_or_is_none_gives_no_notice(server, language):
    reply = valid(Transcription, create(server, language=language))
    assert reply.to_dict()["languages"] == [{"code": "en"}] and reply.notices == []


def test_notices_reach_every_form_of_openais_reply(server):
    verbose = valid(TranscriptionVerbose, create(server, language="de", response_format="verbose_json"))
    assert (verbose.language, verbose.notices) == ("english", [CONTRADICTED])
    *_, done = create(server, language="de", stream=True)
    assert valid(TranscriptionTextDoneEvent, done).notices == [CONTRADICTED]
    raw = client_of(server).audio.transcriptions.with_raw_response
    for format in ["json", "text", "srt", "vtt"]:
        reply = raw.create(model="m", file=CLIP, language="de", response_format=format)
        assert list(map(unquote, reply.headers.get_list("x-transcribe-notice"))) == [CONTRADICTED]
        assert format != "json" or reply.parse().notices == [CONTRADICTED]


def test_both_apis_pass_over_what_is_no_language(server):
    [notice] = create(server, language="Zoë\r\nX: y").notices
    assert "there is no language `Zoë\\r\\nX: y`" in notice
    job, result = scriberrs(server, server.upload(language="xx"))
    assert result["language"] == "en" and "there is no language `xx`" in job["notices"][0]


def test_scriberrs_api_takes_the_language_and_gives_the_true_one(server):
    job = server.upload(CLIP, "upload")
    assert server.http.post(f"{JOBS}/{job['id']}/start", json={"language": "de"}).status_code == 200
    job, result = scriberrs(server, job)
    assert {result["language"], *(segment["language"] for segment in result["segments"])} == {"en"}
    assert job["notices"] == [CONTRADICTED]


def test_the_names_in_a_prompt_become_terms_and_its_other_words_do_not(server):
    """wav2vec2 writes in capitals, so only a term has small letters."""

    def spelled(text):
        return {word for word in text.split() if not word.isupper()}

    prompt = "Snow fell on the River. Morning came. " + "It was cold. " * 20_000
    assert spelled(create(server, prompt=prompt).text) == {"River"}
    job = server.upload(CLIP, "quick", parameters=json.dumps({"initial_prompt": prompt}))
    assert spelled(server.transcript(job)["text"]) == {"River"}
    assert spelled(create(server, prompt=prompt, extra_body={"keywords": ["RiVer"]}).text) == {"RiVer"}


@pytest.mark.parakeet
def test_german_is_not_called_english(parakeet, start):
    server, german = start.server(env=parakeet, key=KEY), shared("failures/german.ogg")
    reply = create(server, file=german, language="en", response_format="verbose_json")
    assert reply.language == "german" and any("the transcript is in German" in it for it in reply.notices)
    assert scriberrs(server, server.upload(german))[1]["language"] == "de"


@pytest.mark.parakeet
@pytest.mark.parametrize(("name", "phrase"), [("ordinal-split", "3. Oktober"), ("junior-split", "Jr. Day")])
def test_an_ordinal_or_an_abbreviation_ends_no_sentence(parakeet, name, phrase):
    segments = undisturbed(shared(f"failures/{name}.flac"), env=parakeet)["segments"]
    assert any(phrase in segment["text"] for segment in segments), segments
