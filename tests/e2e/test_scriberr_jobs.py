"""Scriberr's API: a stored job from its start to its deletion, and the list of them."""

import json
import re
from datetime import timedelta

import pytest
from harness import CLIP, JOBS
from scriberr_contract import (
    PARAKEET,
    STARTED,
    UUID,
    begin,
    check_job,
    check_parameters,
    moment,
    ok,
    refusal,
    run,
)

FAULT = "single-track processing failed: transcription failed: "


@pytest.fixture(scope="module")
def done(api):
    return run(api, language="de")


def test_start_lays_its_body_over_the_defaults(api):
    given = {
        "language": "fr", "attention_context_left": 64, "temperature": 0.5, "fp16": False, "model_dir": "m",
        "align_model": "a", "suppress_tokens": "-1", "initial_prompt": "Zoë", "min_speakers": 1,
        "max_speakers": 2, "max_line_width": 40, "max_line_count": 2, "max_new_tokens": 9,
    }  # fmt: skip
    secrets = {"hf_token": "hf_secret", "api_key": "sk-secret"}
    job = begin(api, api.upload(CLIP, "upload"), unknown_key=1, **given, **secrets)
    check_job(job, "pending")
    expected = STARTED | PARAKEET | given | ({} if api.ours else secrets)
    check_parameters(job["parameters"], expected)
    check_parameters(api.wait(job)["parameters"], expected)
    # Again: the earlier values and the transcript are gone.
    again = begin(api, job)
    check_job(again, "pending")
    check_parameters(again["parameters"], STARTED | PARAKEET)
    check_job(api.wait(job), "completed", "transcript")


@pytest.mark.parametrize(
    ("body", "taken"),
    [
        ("", {}),
        ("{", {}),
        ("[1]", {}),
        ('{"batch_size": "2", "language": "de", "model": null}', {"language": "de"}),
    ],
)
def test_start_ignores_what_it_cannot_read(api, body, taken):
    job = ok(api.http.post(f"{JOBS}/{api.upload(CLIP, 'upload')['id']}/start", content=body))
    check_job(job, "pending")
    check_parameters(job["parameters"], STARTED | taken)
    assert api.wait(job)["status"] == ("completed" if api.ours else "failed")


def test_start_refuses_what_cannot_be_done(api):
    job = api.upload(b"not audio", "upload")
    path = f"{JOBS}/{job['id']}/start"
    message = "Multi-track transcription cannot be used with single-track audio files"
    assert refusal(api.http.post(path, json={"is_multi_track_enabled": True})) == (400, message)
    assert api.job(job) == job
    reply = api.http.post(path, json=PARAKEET | {"diarize": True, "diarize_model": "pyannote"})
    if api.ours:
        # Our diarizer needs no token.
        assert ok(reply)["diarization"] is True
    else:
        assert refusal(reply) == (400, "Hugging Face token (hf_token) is required for Pyannote diarization")


def test_a_completed_job_has_its_transcript_as_a_string_and_as_an_object(api, done):
    check_job(done, "completed", "transcript")
    result = json.loads(done["transcript"])
    reply = ok(api.http.get(f"{JOBS}/{done['id']}/transcript"))
    times = {key: done[key] for key in ("created_at", "updated_at")}
    head = {"job_id": done["id"], "title": None, "status": "completed", "available": True}
    assert reply == head | times | {"transcript": result}

    words, segments = result["word_segments"], result["segments"]
    assert result["text"] == " ".join(it["word"] for it in words) == " ".join(it["text"] for it in segments)
    assert all(set(word) == {"start", "end", "word", "score"} and 0 <= word["score"] <= 1 for word in words)
    assert all(set(segment) - {"language"} == {"start", "end", "text"} for segment in segments)
    # Scriberr's page shows a word only if it lies inside a segment.
    assert all(any(s["start"] <= w["start"] <= w["end"] <= s["end"] for s in segments) for w in words)
    assert (len({word["score"] for word in words}) > 1) is api.ours
    assert type(result["language"]) is str
    assert 0 <= result["confidence"] <= 1
    assert type(result["processing_time"]) is int
    assert result["processing_time"] > 1_000_000, "it counts nanoseconds"
    assert "parakeet-tdt" in result["model_used"]
    known = {"model_id": "parakeet", "model_family": "nvidia_parakeet", "model_version": "0.6.3"}
    assert result["metadata"].items() >= (known | {"adapter_type": "base"}).items()
    assert all(type(value) is str for value in result["metadata"].values())


def test_a_completed_job_has_a_run_and_a_log(api, done):
    execution = ok(api.http.get(f"{JOBS}/{done['id']}/execution"))
    assert execution.pop("actual_parameters") == done["parameters"]
    began, ended, *_ = (
        moment(execution.pop(f"{it}_at")) for it in ("started", "completed", "created", "updated")
    )
    duration = execution.pop("processing_duration")
    assert type(duration) is int
    assert abs(ended - began - timedelta(milliseconds=duration)) < timedelta(milliseconds=50)
    assert re.fullmatch(UUID, execution.pop("id"))
    rest = {"status": "completed", "error_message": None, "is_multi_track": False}
    assert execution == {"transcription_job_id": done["id"]} | rest

    log = ok(api.http.get(f"{JOBS}/{done['id']}/logs"))
    assert log.pop("content").strip()
    assert log == {"job_id": done["id"], "available": True}


def test_a_log_grows_and_the_latest_run_is_shown(api):
    job = run(api)
    first = ok(api.http.get(f"{JOBS}/{job['id']}/logs"))["content"]
    api.wait(begin(api, job, language="it"))
    assert ok(api.http.get(f"{JOBS}/{job['id']}/logs"))["content"].startswith(first)
    assert len(ok(api.http.get(f"{JOBS}/{job['id']}/logs"))["content"]) > len(first)
    assert ok(api.http.get(f"{JOBS}/{job['id']}/execution"))["actual_parameters"]["language"] == "it"


def test_a_job_that_has_not_run_has_nothing_to_show(api):
    job = api.upload(CLIP, "upload", title="A")
    assert ok(api.http.get(f"{JOBS}/{job['id']}/transcript")) == {
        "job_id": job["id"],
        "title": "A",
        "status": "uploaded",
        "available": False,
        "transcript": None,
        "message": "Transcript not ready, current status: uploaded",
        "created_at": job["created_at"],
        "updated_at": job["updated_at"],
    }
    assert ok(api.http.get(f"{JOBS}/{job['id']}/execution")) == {
        "transcription_job_id": job["id"],
        "available": False,
        "message": "No execution data available for this job",
        "is_multi_track": False,
    }
    assert ok(api.http.get(f"{JOBS}/{job['id']}/logs"))["available"] is False
    assert refusal(api.http.post(f"{JOBS}/{job['id']}/kill")) == (400, "Job is not currently running")


@pytest.mark.parametrize("content", [b"", b"not audio"])
def test_a_bad_file_is_taken_and_fails_as_a_job(api, content):
    job = run(api, content)
    check_job(job, "failed", "error_message")
    assert job["error_message"].startswith(FAULT)
    assert job["error_message"] != FAULT
    message = ok(api.http.get(f"{JOBS}/{job['id']}/transcript"))["message"]
    assert message == "Transcript not ready, current status: failed"
    assert ok(api.http.get(f"{JOBS}/{job['id']}/execution"))["available"] is False
    check_job(begin(api, job), "pending")
    api.wait(job)


def test_a_title_can_be_changed(api):
    job = api.upload(CLIP, "upload")
    path, title = f"{JOBS}/{job['id']}/title", "é" * 255
    kept = {key: job[key] for key in ("id", "status", "created_at", "audio_path")}
    assert ok(api.http.put(path, json={"title": title})) == kept | {"title": title}
    for body in "", "{", "{}", '{"title": ""}', '{"title": 1}', json.dumps({"title": "a" * 256}):
        assert refusal(api.http.put(path, content=body))[0] == 400, body
    assert refusal(api.http.put(f"{JOBS}/unknown/title", json={"title": ""}))[0] == 400
    now = api.job(job)
    assert now["title"] == title
    assert moment(now["updated_at"]) > moment(job["updated_at"])


def test_the_audio_is_served_whole_and_in_ranges(api, done):
    path, content = f"{JOBS}/{done['id']}/audio", CLIP.read_bytes()
    whole = api.http.get(path)
    assert (whole.status_code, whole.content, whole.headers["accept-ranges"]) == (200, content, "bytes")
    modified, size = whole.headers["last-modified"], len(content)
    for headers, status, part in [
        ({"Range": "bytes=10-19"}, 206, content[10:20]),
        ({"Range": "bytes=-5"}, 206, content[-5:]),
        ({"Range": "bytes=10-", "If-Range": modified}, 206, content[10:]),
        ({"Range": "bytes=10-", "If-Range": "Sat, 01 Jan 2000 00:00:00 GMT"}, 200, content),
        ({"If-Modified-Since": modified}, 304, b""),
    ]:
        reply = api.http.get(path, headers=headers)
        assert (reply.status_code, reply.content) == (status, part), headers
    assert api.http.get(path, headers={"Range": "bytes=1-2"}).headers["content-range"] == f"bytes 1-2/{size}"
    # Several ranges come in parts, or as the whole file.
    several = api.http.get(path, headers={"Range": "bytes=0-9,20-29"})
    assert several.status_code == (200 if api.ours else 206)
    assert content[20:30] in several.content
    beyond = api.http.get(path, headers={"Range": f"bytes={size}-"})
    assert (beyond.status_code, beyond.headers["content-range"]) == (416, f"bytes */{size}")


def test_the_audios_type_follows_its_extension(api):
    for extension, kind in {"wav": "wav", "m4a": "mp4", "ogg": "ogg", "mp3": "mpeg", "html": "mpeg"}.items():
        job = ok(api.http.post(f"{JOBS}/upload", files={"audio": (f"a.{extension}", b"<p>")}))
        assert api.http.get(f"{JOBS}/{job['id']}/audio").headers["content-type"] == f"audio/{kind}"


def stored(api, job):
    [path] = api.data.rglob(job["audio_path"].rsplit("/", 1)[-1])
    return path


def test_audio_that_has_gone_is_reported(api):
    job = api.upload(CLIP, "upload")
    stored(api, job).unlink()
    assert refusal(api.http.get(f"{JOBS}/{job['id']}/audio")) == (404, "Audio file not found on disk")


def listed(api, **query):
    return ok(api.http.get(f"{JOBS}/list", params=query))


def test_a_deleted_job_shows_only_to_those_who_synchronise(api):
    job = run(api)
    path, audio = f"{JOBS}/{job['id']}", stored(api, job)
    assert ok(api.http.delete(path)) == {"message": "Job deleted successfully"}
    assert not audio.exists()
    for reply in api.http.get(path), api.http.get(f"{path}/audio"), api.http.delete(path):
        assert refusal(reply) == (404, "Job not found")
    assert listed(api, q=job["id"])["jobs"] == []
    [gone] = listed(api, q=job["id"], updated_after=job["created_at"])["jobs"]
    assert moment(gone["deleted_at"]) >= moment(job["updated_at"])


def test_the_list_is_searched_sorted_and_paged(api, done):
    names = [f"Series {letter}" for letter in "cabdefghijk"]
    jobs = [api.upload(b"sound", "upload", title=name) for name in names]

    def titles(**query):
        return [job["title"] for job in listed(api, **{"q": "sERIES"} | query)["jobs"]]

    assert titles() == titles(sort_order="asc") == titles(updated_after="yesterday") == names[:0:-1]
    assert listed(api, q="series")["pagination"] == {"page": 1, "limit": 10, "total": 11, "pages": 2}
    assert listed(api, q="series", page=3, limit=4) == {
        "jobs": jobs[2::-1],
        "pagination": {"page": 3, "limit": 4, "total": 11, "pages": 3},
    }
    assert titles(page=9) == []
    assert titles(limit=3, sort_by="title") == ["Series k", "Series j", "Series i"]
    assert titles(limit=3, sort_by="title", sort_order="asc") == ["Series a", "Series b", "Series c"]
    assert titles(limit=3, sort_by="created_at", sort_order="ASC") == names[:3]
    assert len(titles(sort_by="status")) == 10
    ok(api.http.put(f"{JOBS}/{jobs[0]['id']}/title", json={"title": "Series z"}))
    assert titles(limit=1, sort_by="updated_at") == ["Series z"]
    assert titles(updated_after=jobs[-2]["updated_at"]) == ["Series k", "Series z"]

    assert listed(api, q=done["id"])["jobs"] == [done]
    nothing = {"jobs": [], "pagination": {"page": 1, "limit": 10, "total": 0, "pages": 0}}
    assert listed(api, q="no such title") == nothing


def test_a_list_query_that_means_nothing_is_no_internal_error(api, done):
    for query, status in ({"limit": 0}, 200), ({"limit": "all"}, 200), ({"sort_by": "colour"}, 400):
        assert api.http.get(f"{JOBS}/list", params=query).status_code == (status if api.ours else 500)
