"""Speaker labels through each API and `--server`, held to what the command line gives."""

import base64
import json
import shutil
import signal
import sqlite3
from contextlib import closing

import httpx
import openai
import pytest
from harness import JOBS, KEY, TINY, dialogue, ffmpeg, transcribe, undisturbed, until
from openai.types.audio import (
    TranscriptionDiarized,
    TranscriptionTextDeltaEvent,
    TranscriptionTextDoneEvent,
    TranscriptionTextSegmentEvent,
)
from receiver import Receiver
from scriberr_contract import ok, refusal
from test_openai_api import create, valid

NAMES, REFERENCES = "known_speaker_names", "known_speaker_references"
# A name as hard to carry as that of a file can be.
ZOE = 'Zoë "Z" <b>, QC'


@pytest.fixture(scope="module")
def models(speaker_models):
    """The words are a random model's, and the speakers are the real ones'."""
    return ("--model", TINY, "--slice", "10", "--speaker-models", speaker_models)


@pytest.fixture(scope="module")
def conversation(tmp_path_factory):
    """Synthetic speech: just one turn each, since it is labelled many times over."""
    return dialogue(tmp_path_factory.mktemp("audio") / "conversation.wav", "high", "low")


@pytest.fixture(scope="module")
def server(start_for_module, models):
    return start_for_module.server(*models, "--private-webhooks", key=KEY)


@pytest.fixture(scope="module")
def local(conversation, models):
    heard = undisturbed(conversation, *models, "--diarize")
    assert set(speakers(heard["segments"])) == {"Speaker 1", "Speaker 2"}
    return heard


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """Each speaker saying something else, as 10 s of stereo at 48 kHz."""
    folder, flags = (
        tmp_path_factory.mktemp("samples"),
        ("-af", "apad", "-t", "10", "-ar", "48000", "-ac", "2"),
    )
    said = [dialogue(folder / f"{voice}.flac", voice, start=60) for voice in ("high", "low")]
    return [ffmpeg("-i", path, *flags, path.with_suffix(".wav")) for path in said]


def speakers(entries):
    return [entry.get("speaker") for entry in entries]


def renamed(entries, first, second):
    return [{"Speaker 1": first, "Speaker 2": second}[speaker] for speaker in speakers(entries)]


def data_url(audio):
    content = audio if isinstance(audio, bytes) else audio.read_bytes()
    return "data:audio/wav;base64," + base64.b64encode(content).decode()


def diarized(server, audio, **options):
    return valid(
        TranscriptionDiarized, create(server, file=audio, response_format="diarized_json", **options)
    )


def submit(server, audio, voices, **fields):
    """The samples go as files."""
    files = [(f"{REFERENCES}[]", ("sample.wav", sample.read_bytes())) for sample in voices.values()]
    files.append(("audio", (audio.name, audio.read_bytes())))
    return ok(server.http.post(f"{JOBS}/submit", files=files, data={f"{NAMES}[]": list(voices)} | fields))


def stored_request(server, job):
    with closing(sqlite3.connect(server.data / "jobs.sqlite")) as database:
        [(row,)] = database.execute("SELECT record FROM jobs WHERE id = ?", (job["id"],))
    return json.loads(row)["request"]


def test_scriberrs_clients_get_their_own_labels_in_each_answer(server, conversation, local):
    with Receiver() as receiver:
        job = server.upload(conversation, diarization="true", hf_token="hf_x", callback_url=receiver.url)
        assert server.transcript(job) == local
        [webhook] = until(lambda: receiver.bodies, "the webhook")
    job = server.job(job)
    assert job["diarization"] is True and job["notices"] == []
    result = ok(server.http.get(f"{JOBS}/{job['id']}/transcript"))["transcript"]
    assert result == json.loads(job["transcript"]) == json.loads(webhook["transcript"])
    for theirs, ours in [("segments", "segments"), ("word_segments", "words")]:
        assert speakers(result[theirs]) == renamed(local[ours], "SPEAKER_00", "SPEAKER_01")


def test_start_and_quick_take_a_count_and_names(server, conversation, local):
    job = server.upload(conversation, "upload")
    ok(server.http.post(f"{JOBS}/{job['id']}/start", json={"diarize": True, "max_speakers": 1}))
    assert set(speakers(server.transcript(job)["words"])) == {"Speaker 1"}
    job = server.upload(conversation, "quick", parameters=json.dumps({"names": [ZOE], "speakers": 2}))
    result = json.loads(server.wait(job)["transcript"])
    assert job["diarization"] and speakers(result["segments"]) == renamed(
        local["segments"], ZOE, "SPEAKER_01"
    )


@pytest.mark.parametrize(
    ("fields", "asked"),
    [
        ({"min_speakers": 5, "max_speakers": 2}, (False, None, [])),
        ({"diarize": "true", "min_speakers": 0, "max_speakers": ""}, (True, None, [])),
        ({"diarize": "true", "min_speakers": 2, "max_speakers": "null"}, (True, "2-1000", [])),
        ({"diarize": "true", "min_speakers": 0, "max_speakers": 3}, (True, "1-3", [])),
        ({"speakers": "2-4", "max_speakers": 3}, (False, "2-4", [])),
        ({"names": "\ufeffAnn, Bo\r\nCy,", "max_speakers": 3}, (False, "1-3", ["Ann", "Bo", "Cy"])),
    ],
)
def test_bounds_count_only_where_labels_are_asked_for(server, fields, asked):
    request = stored_request(server, server.upload(b"not audio", **fields))
    assert (request["diarize"], request["speakers"], request["names"]) == asked


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"diarize": True, "min_speakers": 5, "max_speakers": 2}, "at least 5 speakers and at most 2"),
        ({"diarize": True, "min_speakers": -1}, "min_speakers must be from 1 to 1000"),
        ({"diarize": True, "max_speakers": 1001}, "max_speakers must be from 1 to 1000"),
        ({"speakers": "two"}, "a number from 1 to 1000, or a range"),
        ({"names": "x" * 101}, "from 1 to 100 characters"),
    ],
)
def test_what_is_impossible_is_refused_on_each_route(server, given, words):
    job, files = server.upload(b"audio", "upload"), {"audio": ("a.wav", b"audio")}
    for reply in [
        server.http.post(f"{JOBS}/submit", files=files, data=given),
        server.http.post(f"{JOBS}/quick", files=files, data={"parameters": json.dumps(given)}),
        server.http.post(f"{JOBS}/{job['id']}/start", json=given),
    ]:
        status, message = refusal(reply)
        assert status == 400 and words in message
    assert server.job(job) == job


def test_a_job_from_before_the_diarizer_says_that_it_has_no_labels(server, conversation, local):
    server.wait(job := server.upload(conversation))
    earlier = "json_remove(json_set(record, '$.parameters.diarize', json('true')), '$.request')"
    with closing(sqlite3.connect(server.data / "jobs.sqlite")) as database, database:
        database.execute(f"UPDATE jobs SET record = {earlier} WHERE id = ?", (job["id"],))
    job = server.job(job)
    assert job["diarization"] is True and "speakers are not labelled" in job["notices"][0]
    ok(server.http.post(f"{JOBS}/{job['id']}/start", json=job["parameters"]))
    assert server.transcript(job) == local and server.job(job)["notices"] == []


def test_diarized_json_has_letters_whole_and_streamed(server, conversation, local):
    reply = diarized(server, conversation, chunking_strategy="auto")
    assert [it.speaker for it in reply.segments] == renamed(local["segments"], "A", "B")
    spans = [(it["start"], it["end"], it["text"]) for it in local["segments"]]
    assert [(it.start, it.end, it.text) for it in reply.segments] == spans and reply.text == local["text"]

    options = {
        "response_format": "diarized_json",
        "chunking_strategy": {"type": "server_vad", "threshold": 0.5},
    }
    *events, done = create(server, file=conversation, stream=True, **options)
    deltas = [valid(TranscriptionTextDeltaEvent, event) for event in events[::2]]
    segments = [valid(TranscriptionTextSegmentEvent, event) for event in events[1::2]]
    assert [it.to_dict() for it in segments] == [it.to_dict() for it in reply.segments]
    assert [it.segment_id for it in deltas] == [it.id for it in segments]
    assert "".join(it.delta for it in deltas) == valid(TranscriptionTextDoneEvent, done).text == reply.text


def test_a_models_name_or_our_fields_ask_for_labels(server, conversation, local):
    reply = create(
        server, file=conversation, model="gpt-4o-transcribe-diarize", response_format="verbose_json"
    )
    assert [it.speaker for it in reply.segments] == speakers(local["segments"])
    reply = diarized(server, conversation, extra_body={"names": ["A"], "speakers": 2, "diarize": True})
    assert [it.speaker for it in reply.segments] == renamed(local["segments"], "A", "B")


def test_known_speakers_are_found_and_nothing_of_them_is_kept(server, conversation, local, samples):
    first, second = map(data_url, samples)
    assert len(first) > 2 << 20
    four = {NAMES: [ZOE, "Bo", ZOE, "Bo"], REFERENCES: [second, first, second, first]}
    for known, labels in [(four, ("Bo", ZOE)), ({NAMES: ["A"], REFERENCES: [second]}, ("B", "A"))]:
        reply = diarized(server, conversation, **known)
        assert [it.speaker for it in reply.segments] == renamed(local["segments"], *labels)
    job = submit(server, conversation, {"Bo": samples[1]})
    assert speakers(server.transcript(job)["words"]) == renamed(local["words"], "Speaker 1", "Bo")
    assert "voices" not in stored_request(server, job)
    until(lambda: not list((server.data / "incoming").iterdir()), "the uploads' removal")
    # Its voices went with its run, so another run has lost none.
    ok(server.http.post(f"{JOBS}/{job['id']}/start", json=job["parameters"]))
    assert server.transcript(job) == local and server.job(job)["notices"] == []


def test_bad_known_speakers_are_refused_with_their_field(server, samples):
    good = data_url(samples[0])
    for names, references, param, words in [
        (["Ann", "Bo"], [good], REFERENCES, "has 2 and known_speaker_references 1"),
        ([], [good], REFERENCES, "has 0 and known_speaker_references 1"),
        ([" "], [good], NAMES, "from 1 to 100 characters"),
        (["Ann"], [str(samples[0])], REFERENCES, "the sample of Ann must be a file, or a data URL"),
        (["Ann"], ["data:audio/wav;base64,b'UklG'"], REFERENCES, "must be a file, or a data URL"),
        (["Ann"], [data_url(b"")], REFERENCES, "the sample of Ann is empty"),
        (["Ann", "Bo"], [good, data_url(b"not audio")], REFERENCES, "the sample of Bo"),
        (["Ann"], [data_url(bytes(12 << 20))], REFERENCES, "at most 16 MiB"),
        (["Ann"] * 101, ["data:,"] * 101, REFERENCES, "At most 100"),
    ]:
        with pytest.raises(openai.BadRequestError) as caught:
            create(server, **{NAMES: names, REFERENCES: references})
        assert caught.value.param == param and words in caught.value.body["message"]
        assert str(server.data) not in caught.value.message
    until(lambda: not list((server.data / "incoming").iterdir()), "the uploads' removal")
    for field, value in [("diarize", "perhaps"), ("speakers", "3-2"), ("names", "x" * 101)]:
        with pytest.raises(openai.BadRequestError) as caught:
            create(server, extra_body={field: value})
        assert caught.value.param == field


def test_bazarrs_api_labels_on_request(server, conversation, local):
    query = {"diarize": "true", "min_speakers": 2, "output": "json", "word_timestamps": "true"}
    reply = server.http.post("/asr", params=query, files={"audio_file": conversation.read_bytes()}).json()
    words = [word for segment in reply["segments"] for word in segment["words"]]
    assert speakers(reply["segments"]) == renamed(local["segments"], "SPEAKER_00", "SPEAKER_01")
    assert speakers(words) == renamed(local["words"], "SPEAKER_00", "SPEAKER_01")


def test_a_server_gives_a_local_runs_labels(server, conversation, models, samples, tmp_path):
    shutil.copy(samples[1], tmp_path / f"{ZOE}.wav")
    flags = ("--diarize", "--speakers", "2-3", "--names", "Lee, Ann;", "--voices", tmp_path)
    there = undisturbed(conversation, *flags, "--server", server.url, env={"TRANSCRIBE_API_KEY": KEY})
    assert there == undisturbed(conversation, *flags, *models)
    assert set(speakers(there["words"])) == {"Lee, Ann", ZOE}


def test_the_servers_voices_are_read_for_each_job(start, conversation, models, local, samples, tmp_path):
    folder = tmp_path / "voices"
    absent = transcribe(
        "serve", "--port", 0, "--data-dir", tmp_path / "data", "--voices", folder, check=False
    )
    assert absent.returncode and "cannot read the voices in" in absent.stderr
    folder.mkdir()
    (folder / ".DS_Store").touch()
    server = start.server(*models, "--voices", folder)

    def named(job, *names):
        assert speakers(server.transcript(job)["words"]) == renamed(local["words"], *names)
        return server.job(job)["notices"]

    shutil.copy(samples[0], folder / "Ann.wav")
    assert named(submit(server, conversation, {"Bo": samples[1]}), "Ann", "Bo") == []
    assert set(speakers(server.transcript(server.upload(conversation))["words"])) == {None}
    assert named(submit(server, conversation, {"Ann": samples[1]}), "Speaker 1", "Ann") == []
    (folder / "Ann.wav").write_text("not audio")
    [notice] = named(server.upload(conversation, diarize="true"), "Speaker 1", "Speaker 2")
    assert "the server's voices were not looked for" in notice and "Ann.wav" in notice
    (folder / "Ann.wav").unlink()
    assert named(server.upload(conversation, diarize="true"), "Speaker 1", "Speaker 2") == []


def test_words_come_with_a_notice_when_labelling_fails(start, conversation, speaker_models, tmp_path):
    """The fault is injected: the models are not ONNX."""
    (broken := tmp_path / "broken").mkdir()
    for model in speaker_models.glob("*.onnx"):
        (broken / model.name).write_text("not a model")
    server = start.server("--model", TINY, "--speaker-models", broken)
    job = server.upload(conversation, diarize="true")
    assert server.transcript(job) == undisturbed(conversation, "--model", TINY)
    [notice] = server.job(job)["notices"]
    reply = diarized(server, conversation)
    assert "speakers" in notice and reply.notices == [notice]
    assert {it.speaker for it in reply.segments} == {""}


def test_workers_hear_the_words_and_the_server_labels_them(start, broker, conversation, models, local):
    server = start.server(*models, "--nats", broker.url)
    worker = start.worker(broker.url, "--model", TINY)
    assert server.transcript(server.upload(conversation, diarize="true")) == local
    assert "heard slice" in worker.log() and not server.tenant("speech")["model_bytes"]


def test_a_restart_keeps_the_labels_and_tells_of_lost_voices(
    start, broker, conversation, models, local, samples
):
    """With no worker, the job is sure to be under way when the server dies."""
    server = start.server(*models, "--nats", broker.url)
    server.wait(job := submit(server, conversation, {"Bo": samples[1]}), "processing")
    server.stop()
    server = start.server(*models)
    assert server.transcript(job) == local
    [notice] = server.job(job)["notices"]
    assert "were lost when the server restarted" in notice


@pytest.mark.slow
@pytest.mark.parametrize("how", ["kill", signal.SIGKILL, signal.SIGTERM])
def test_a_job_that_is_stopped_midway_ends_as_an_undisturbed_one(start, conversation, models, tmp_path, how):
    audio = ffmpeg("-stream_loop", "-1", "-i", conversation, "-t", "180", tmp_path / "long.flac")
    server = start.server(*models, "--drain", "0")
    server.advanced(job := server.upload(audio, names="Ann,Bo"), 0.3)
    if how == "kill":
        ok(server.http.post(f"{JOBS}/{job['id']}/kill"))
        assert server.wait(job)["status"] == "failed"
        ok(server.http.post(f"{JOBS}/{job['id']}/start", json=job["parameters"]))
    else:
        server.stop(how)
        server = start.server(*models)
    heard = server.transcript(job)
    assert heard == undisturbed(audio, *models, "--names", "Ann,Bo")
    assert set(speakers(heard["words"])) == {"Ann", "Bo"}


def test_samples_count_towards_the_largest_upload_though_its_length_is_unstated(start):
    server = start.server("--model", TINY, "--max-upload-mib", "1")
    parts = [(name, ("a.wav", bytes(600_000))) for name in ("file", f"{REFERENCES}[]")]
    for files in parts, parts[::-1]:
        form = httpx.Request("POST", server.url, files=files)
        kind = {"Content-Type": form.headers["Content-Type"]}
        reply = server.http.post("/v1/audio/transcriptions", content=iter([form.read()]), headers=kind)
        assert reply.status_code == 413 and "limit of 1 MiB" in reply.text
