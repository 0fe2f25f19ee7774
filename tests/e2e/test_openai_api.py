"""OpenAI's transcription API, through its official client, which checks no reply: each is validated here."""

import difflib
import json
import re

import httpx
import openai
import pytest
from harness import CLIP, JOBS, KEY, ROOT, TINY, WAV2VEC2, ffmpeg, looped, transcribe, until
from openai.types import Model
from openai.types.audio import (
    Transcription,
    TranscriptionTextDeltaEvent,
    TranscriptionTextDoneEvent,
    TranscriptionVerbose,
)
from scriberr_contract import bearer, events

ROUTE = "/v1/audio/transcriptions"
# The clip lasts about 19 s, so it takes several slices.
SLICES = ["--slice", "8", "--overlap", "2"]


def client_of(server, key=KEY):
    http = httpx.Client(trust_env=False, timeout=600)
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key=key, max_retries=0, http_client=http)


@pytest.fixture(scope="module")
def real(start_for_module, tmp_path_factory):
    return start_for_module.server(
        "--model", WAV2VEC2, *SLICES, data=tmp_path_factory.mktemp("real"), key=KEY
    )


@pytest.fixture(scope="module")
def tiny(start_for_module):
    return start_for_module.server("--model", TINY, *SLICES, key=KEY)


@pytest.fixture(scope="module")
def truth():
    """What the command line makes of the clip with real weights."""
    return json.loads(transcribe(CLIP, "--model", WAV2VEC2, *SLICES, "-f", "json").stdout)


def create(server, **options):
    return client_of(server).audio.transcriptions.create(**{"model": "whisper-1", "file": CLIP} | options)


def valid(kind, reply):
    """Fails if a required field is missing or any is of the wrong type."""
    return kind.model_validate(reply.to_dict(warnings=False), strict=True)


def test_json_has_the_words_that_were_spoken(real, truth):
    reply = valid(Transcription, create(real))
    assert reply.text == truth["text"]
    spoken = re.findall(r"\w+", (ROOT / "assets/check.txt").read_text().upper())
    assert difflib.SequenceMatcher(None, reply.text.split(), spoken).ratio() > 0.9
    assert reply.usage.type == "duration"
    assert abs(reply.usage.seconds - truth["duration"]) <= 1


def test_verbose_json_has_every_field_and_the_true_times(real, truth):
    options = {"response_format": "verbose_json", "timestamp_granularities": ["word", "segment"]}
    reply = valid(TranscriptionVerbose, create(real, **options))
    assert (reply.task, reply.language) == ("transcribe", "english")
    assert (reply.text, reply.duration) == (truth["text"], truth["duration"])
    assert [(it.word, it.start, it.end) for it in reply.words] == [
        (it["word"], it["start"], it["end"]) for it in truth["words"]
    ]
    segments = [it.model_dump(include={"start", "end", "text", "language"}) for it in reply.segments]
    assert segments == truth["segments"]
    assert [segment.id for segment in reply.segments] == list(range(len(segments)))
    # Callers drop a segment as noise or as a repetition beyond Whisper's thresholds.
    for segment in reply.segments:
        assert -1 < segment.avg_logprob <= 0
        assert 0 <= segment.no_speech_prob < 0.6
        assert 0 <= segment.compression_ratio < 2.4


def test_a_stream_gives_the_text_slice_by_slice(real, truth):
    *deltas, done = create(real, stream=True)
    deltas = [valid(TranscriptionTextDeltaEvent, event).delta for event in deltas]
    assert len(deltas) >= len(truth["cuts"]) >= 2
    assert all(deltas)
    assert "".join(deltas) == valid(TranscriptionTextDoneEvent, done).text == truth["text"]


def test_a_stream_is_made_of_data_frames(tiny):
    form = {"data": {"model": "m", "stream": "true"}, "files": {"file": CLIP.read_bytes()}}
    reply = tiny.http.post(ROUTE, **form)
    assert reply.headers["content-type"].startswith("text/event-stream")
    frames = list(events(iter(reply.text.removesuffix("data: [DONE]\n\n").splitlines())))
    assert frames[-1]["type"] == "transcript.text.done"
    assert create(tiny, stream=False).text == frames[-1]["text"]


@pytest.mark.parametrize("name", ["srt", "vtt"])
def test_subtitles_are_the_command_lines(tiny, name):
    assert create(tiny, response_format=name) == transcribe(CLIP, "--model", TINY, *SLICES, "-f", name).stdout


def test_text_is_bare(tiny):
    reply = client_of(tiny).audio.transcriptions.with_raw_response.create(
        model="whisper-1", file=CLIP, response_format="text"
    )
    assert reply.headers["content-type"] == "text/plain; charset=utf-8"
    assert reply.parse() == create(tiny).text + "\n"


@pytest.mark.parametrize("asked", [openai.omit, ["segment"], ["word"]], ids=str)
def test_each_granularity_gives_its_times(tiny, asked):
    reply = create(tiny, response_format="verbose_json", timestamp_granularities=asked)
    # Both always come: Scriberr asks for neither, and its page needs both.
    assert valid(TranscriptionVerbose, reply).words
    assert reply.segments


def test_hints_and_any_model_name_change_nothing(tiny):
    hints = {"language": "de", "prompt": "Zoë", "temperature": 0.5, "chunking_strategy": "auto"}
    text = create(tiny).text
    assert create(tiny, model="gpt-4o-transcribe", **hints).text == text
    strategy = {"type": "server_vad", "threshold": 0.5}
    assert create(tiny, model="anything", chunking_strategy=strategy, include=["logprobs"]).text == text
    # Bytes have no name to tell their format by.
    assert create(tiny, file=CLIP.read_bytes()).text == text


def test_requests_leave_no_job_and_no_audio_behind(tiny):
    create(tiny)
    until(lambda: not any(has_clip(path) for path in tiny.data.rglob("*")), "the upload to go")
    for query in {}, {"updated_after": "2000-01-01T00:00:00Z"}:
        assert tiny.http.get(f"{JOBS}/list", params=query).json()["jobs"] == []


def has_clip(path):
    try:
        return path.stat().st_size == CLIP.stat().st_size
    except FileNotFoundError:
        return False


def test_silence_is_an_empty_transcript(real, tmp_path):
    silence = ["-f", "lavfi", "-i", "anullsrc=r=16000:cl=mono", "-t", "1", tmp_path / "a.wav"]
    ffmpeg(*silence)
    reply = valid(TranscriptionVerbose, create(real, file=tmp_path / "a.wav", response_format="verbose_json"))
    assert (reply.text, reply.segments, reply.duration) == ("", [], 1)
    assert [event.to_dict()["text"] for event in create(real, file=tmp_path / "a.wav", stream=True)] == [""]


def test_the_models_are_listed(real):
    page = client_of(real).models.list()
    assert page.object == "list"
    assert [valid(Model, model).id for model in page.data] == [WAV2VEC2]
    assert client_of(real).models.retrieve(WAV2VEC2) == page.data[0]


def error_of(reply):
    error = reply.json()["error"]
    assert set(error) == {"message", "type", "param", "code"}
    assert error["message"]
    assert error["type"] == "invalid_request_error"
    return error


def test_a_wrong_key_is_an_authentication_error(tiny):
    client = client_of(tiny, "wrong")
    for call in client.models.list, lambda: client.audio.transcriptions.create(model="m", file=b"sound"):
        with pytest.raises(openai.AuthenticationError) as caught:
            call()
        assert error_of(caught.value.response)["code"] == "invalid_api_key"


@pytest.mark.parametrize(
    ("options", "param"),
    [
        ({"file": b"not audio"}, "file"),
        ({"file": b""}, "file"),
        ({"response_format": "docx"}, "response_format"),
        (
            {"response_format": "verbose_json", "timestamp_granularities": ["letter"]},
            "timestamp_granularities",
        ),
        ({"extra_body": {"stream": "perhaps"}}, "stream"),
    ],
)
def test_a_bad_request_names_its_field(tiny, options, param):
    with pytest.raises(openai.BadRequestError) as caught:
        create(tiny, **options)
    assert error_of(caught.value.response)["param"] == param


def test_a_request_without_a_file_is_bad(tiny):
    for body in {"files": {"model": (None, "m")}}, {"json": {"model": "m"}}:
        reply = httpx.post(tiny.url + ROUTE, headers=bearer(KEY), trust_env=False, **body)
        assert (reply.status_code, error_of(reply)["param"]) == (400, "file")


def test_a_bad_file_in_a_stream_raises(tiny):
    with pytest.raises(openai.BadRequestError) as caught:
        create(tiny, file=b"not audio", stream=True)
    assert error_of(caught.value.response)["param"] == "file"


def test_another_route_is_not_found(tiny):
    with pytest.raises(openai.NotFoundError) as caught:
        client_of(tiny).files.list()
    error_of(caught.value.response)


@pytest.mark.parametrize(
    "fields",
    [
        [("model", "whisper-1"), *(("timestamp_granularities[]", it) for it in ("word", "segment"))],
        [("model", "small"), ("language", "en"), ("prompt", "A hearing.")],
    ],
    ids=["whisper-1", "small"],
)
def test_scriberrs_adapter_gets_what_it_reads(tiny, fields, tmp_path):
    """It puts the file first, and decodes the reply into Go's types."""
    fields = [*fields, ("response_format", "verbose_json"), ("temperature", "0.00")]
    file = ("file", ("a.wav", looped(tmp_path / "a.wav", 8).read_bytes(), "application/octet-stream"))
    parts = [file, *((name, (None, value)) for name, value in fields)]
    reply = httpx.post(tiny.url + ROUTE, files=parts, headers=bearer(KEY), trust_env=False, timeout=600)
    assert reply.status_code == 200
    result = TranscriptionVerbose.model_validate(reply.json(), strict=True)
    assert result.text == " ".join(word.word for word in result.words) != ""
    assert all(any(s.start <= w.start <= w.end <= s.end for s in result.segments) for w in result.words)
