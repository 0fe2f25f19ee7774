"""Scriberr's API: who may call, and the ways to hand in a recording."""

import json
import re
import subprocess
from datetime import timedelta

import pytest
from harness import CLIP, JOBS, KEY, TINY, ffmpeg, until
from scriberr_contract import (
    PARAKEET,
    STARTED,
    UNKNOWN,
    UPLOADED,
    UUID,
    bearer,
    begin,
    check_job,
    check_parameters,
    moment,
    named,
    ok,
    refusal,
    settled,
    stranger,
)

LOGIN = "/api/v1/auth/login"
AUDIO = {"audio": ("clip.ogg", CLIP.read_bytes())}
OF_A_JOB = [
    ("GET", ""), ("GET", "/status"), ("GET", "/transcript"), ("GET", "/logs"), ("GET", "/execution"),
    ("GET", "/audio"), ("POST", "/start"), ("POST", "/kill"), ("PUT", "/title"), ("DELETE", ""),
]  # fmt: skip
ROUTES = [
    *((method, f"{JOBS}/{UNKNOWN}{tail}") for method, tail in OF_A_JOB),
    *(("POST", f"{JOBS}/{name}") for name in ("upload", "upload-video", "submit", "quick")),
    *(("GET", f"{JOBS}/{name}") for name in ("list", "models", f"quick/{UNKNOWN}")),
    ("GET", "/api/v1/admin/queue/stats"),
    ("GET", f"/api/v1/events/?job_id={UNKNOWN}"),
]


def token(api):
    return ok(stranger(api).post(LOGIN, json={"username": "ada", "password": KEY}))["token"]


def test_health_needs_no_key(api):
    reply = stranger(api).get("/health")
    assert ok(reply) == {"status": "healthy", "version": "1.0.0"}


def test_json_names_its_character_set(api):
    for path in "/health", f"{JOBS}/list", f"{JOBS}/{UNKNOWN}":
        assert api.http.get(path).headers["content-type"] == "application/json; charset=utf-8"


def test_an_unknown_path_or_method_is_not_found(api):
    for method, path in [("GET", "/api/v1/nothing"), ("GET", "/api/v2"), ("PUT", f"{JOBS}/{UNKNOWN}/status")]:
        assert refusal(api.http.request(method, path)) == (404, "API endpoint not found"), path


def test_any_other_path_gets_scriberrs_page_and_our_404(api):
    reply = stranger(api).get("/audio/1")
    assert reply.status_code == (404 if api.ours else 200)


def test_options_needs_no_key(api):
    for path in f"{JOBS}/upload", "/api/v1/nothing":
        assert stranger(api).options(path).status_code == 204


def test_another_origins_script_may_send_the_key(api):
    origin = "https://notes.example"
    asking = {"Origin": origin, "Access-Control-Request-Method": "PUT"}
    headers = stranger(api).options(f"{JOBS}/list", headers=asking).headers
    assert headers["access-control-allow-methods"] == "GET, POST, PUT, DELETE, OPTIONS"
    allowed = set(headers["access-control-allow-headers"].split(", "))
    assert allowed >= {"Content-Type", "Authorization", "X-API-Key"}
    # Ours lets it send the cookie only with --allow-origin.
    assert ("access-control-allow-credentials" in headers) is not api.ours
    audio = api.http.get(
        f"{JOBS}/{api.upload(CLIP, 'upload')['id']}/audio", headers={"Origin": origin}
    ).headers
    assert headers["access-control-allow-origin"] == audio["access-control-allow-origin"] == origin
    assert audio["access-control-expose-headers"] == "Content-Range, Accept-Ranges, Content-Length"


def test_every_route_needs_credentials(api):
    client = stranger(api)
    for method, path in ROUTES:
        assert refusal(client.request(method, path)) == (401, "Missing authentication"), path


@pytest.mark.parametrize(
    ("headers", "message"),
    [
        ({"X-API-Key": "wrong"}, "Missing authentication"),
        ({"Authorization": "Basic YWRhOmFkYQ=="}, "Missing authentication"),
        (bearer("wrong"), "Invalid token"),
        ({"Cookie": "scriberr_access_token=wrong"}, "Invalid token"),
    ],
)
def test_wrong_credentials_are_refused(api, headers, message):
    assert refusal(stranger(api).get(f"{JOBS}/list", headers=headers)) == (401, message)


def test_only_ours_takes_the_key_as_a_bearer_token(api):
    reply = stranger(api).get(f"{JOBS}/list", headers=bearer(api.key))
    assert reply.status_code == (200 if api.ours else 401)


def test_a_login_gives_a_token_and_a_cookie(api):
    reply = stranger(api).post(LOGIN, json={"username": "ada", "password": KEY})
    given = ok(reply)["token"]
    assert reply.json() == {"token": given, "user": {"id": 1, "username": "ada"}}
    assert KEY not in given
    assert reply.cookies["scriberr_access_token"] == given
    cookie = {"Cookie": f"scriberr_access_token={given}"}
    for headers in bearer(given), bearer(given) | {"X-API-Key": "wrong"}, cookie:
        ok(stranger(api).get(f"{JOBS}/list", headers=headers))
    # A bearer token is not passed over for a good cookie.
    reply = stranger(api).get(f"{JOBS}/list", headers=bearer(given[:-8]) | cookie)
    assert refusal(reply) == (401, "Invalid token")


def test_a_bad_login_is_refused(api):
    client = stranger(api)
    for body in "", "{", '{"username": "ada"}', json.dumps({"username": "", "password": KEY}):
        assert refusal(client.post(LOGIN, content=body)) == (400, "Invalid request"), body
    wrong = {"username": "ada", "password": "wrong"}
    assert refusal(client.post(LOGIN, json=wrong)) == (401, "Invalid credentials")


def test_an_unknown_job_is_not_found(api):
    """Each request has a body, which must not cost the client its connection."""
    for job in UNKNOWN, "not-an-id":
        for method, tail in OF_A_JOB:
            reply = api.http.request(method, f"{JOBS}/{job}{tail}", json={"title": "A"})
            if tail == "/logs":
                message = "No logs available for this job"
                assert ok(reply) == {"job_id": job, "available": False, "content": "", "message": message}
            else:
                message = "Transcription job not found" if tail == "/execution" else "Job not found"
                assert refusal(reply) == (404, message), tail
    assert refusal(api.http.get(f"{JOBS}/quick/{UNKNOWN}")) == (404, "job not found")


@pytest.mark.parametrize("route", ["upload", "submit", "quick", "upload-video"])
def test_an_upload_needs_its_file(api, route):
    message = "Video file is required" if route == "upload-video" else "Audio file is required"
    field = message.split()[0].lower()
    for body in {}, {"json": {}}, {"files": {"file": ("a.wav", b"RIFF")}}, {"files": {field: (None, "text")}}:
        assert refusal(api.http.post(f"{JOBS}/{route}", **body)) == (400, message), body


def test_an_upload_waits_to_be_started(api):
    job = api.upload(CLIP, "upload")
    check_job(job, "uploaded")
    check_parameters(job["parameters"], UPLOADED)
    assert job["audio_path"].endswith(f"{job['id']}.ogg")
    assert job["diarization"] is False
    settled(api)
    assert api.job(job) == ok(api.http.get(f"{JOBS}/{job['id']}/status")) == job


def test_a_title_is_kept_as_it_is(api):
    title = 'Zoë\'s <b>"100%"</b> 会議'
    assert api.job(api.upload(CLIP, "upload", title=title))["title"] == title
    check_job(api.upload(CLIP, "upload", title=""), "uploaded")


@pytest.mark.parametrize(("route", "name"), [("upload-video", "talk.mp4"), ("upload", "talk.webm")])
def test_a_video_is_transcribed(api, tmp_path, route, name):
    picture = ["-f", "lavfi", "-i", "color=s=16x16:r=1", "-t", "3"]
    ffmpeg("-i", CLIP, *picture, tmp_path / name)
    field = "video" if route == "upload-video" else "audio"
    files = {field: (name, (tmp_path / name).read_bytes())}
    job = ok(api.http.post(f"{JOBS}/{route}", files=files, data={"title": "Talk"}))
    check_job(job, "uploaded", "title")
    assert job["audio_path"].endswith(name[4:] if api.ours else ".mp3")
    check_job(api.wait(begin(api, job)), "completed", "title", "transcript")

    reply = api.http.post(f"{JOBS}/{route}", files={field: (name, b"not a video")})
    if api.ours:
        check_job(api.wait(begin(api, ok(reply))), "failed", "error_message")
    else:
        assert refusal(reply)[0] == 500


def test_submit_starts_at_once_with_its_own_defaults(api):
    job = api.upload(CLIP, "submit", batch_size="many", vad_onset="", min_speakers="two")
    check_job(job, "pending")
    check_parameters(
        job["parameters"], UPLOADED | {"model": "base", "batch_size": 16, "compute_type": "int8"}
    )
    # Scriberr runs Whisper here, which is not installed.
    assert api.wait(job)["status"] == ("completed" if api.ours else "failed")


def test_submit_reads_its_fields_and_no_others(api):
    fields = {
        "model": "large", "language": "de", "batch_size": 4, "compute_type": "float16", "device": "cuda",
        "vad_onset": 0.25, "vad_offset": 0.125, "diarize_model": "nvidia_sortformer", "min_speakers": 1,
        "max_speakers": 3,
    }  # fmt: skip
    job = api.upload(CLIP, "submit", title="A", hf_token="hf_secret", beam_size=1, **fields, **PARAKEET)
    check_job(job, "pending", "title")
    echoed = {} if api.ours else {"hf_token": "hf_secret"}
    check_parameters(job["parameters"], UPLOADED | fields | echoed)
    reply = api.http.post(f"{JOBS}/submit", files=AUDIO, data={"diarize_model": "other"})
    assert refusal(reply) == (400, "Invalid diarize_model. Must be 'pyannote' or 'nvidia_sortformer'")


@pytest.mark.parametrize(
    ("fields", "asked"),
    [
        ({"diarization": "TRUE"}, True),
        ({"diarization": "1"}, True),
        ({"diarization": "yes", "diarize": "true"}, False),
        ({"diarize": "true"}, True),
        ({"diarization": "", "diarize": "t"}, True),
    ],
)
def test_submit_takes_a_request_for_speakers(api, fields, asked):
    job = api.upload(b"not audio", "submit", **fields)
    assert job["diarization"] is job["parameters"]["diarize"] is asked


def test_a_quick_job_is_asked_for_later_and_is_not_listed(api):
    first = ok(api.http.post(f"{JOBS}/quick", files=AUDIO, data={"parameters": json.dumps(PARAKEET)}))
    assert re.fullmatch(UUID, first["id"])
    assert first["status"] in ("pending", "processing")
    assert first["audio_path"].endswith(".ogg")
    assert not {"transcript", "error_message"} & set(first)
    assert set(first["parameters"]) == set(UPLOADED)
    assert first["parameters"]["model_family"] == "nvidia_parakeet"
    life = moment(first["expires_at"]) - moment(first["created_at"])
    assert abs(life - timedelta(hours=6)) < timedelta(seconds=1)

    last = ended_quickly(api, first)
    assert (last["status"], last["created_at"]) == ("completed", first["created_at"])
    assert json.loads(last["transcript"])["text"]
    listed = ok(api.http.get(f"{JOBS}/list?limit=1000"))["jobs"]
    assert first["id"] not in [job["id"] for job in listed]
    stored = api.upload(CLIP, "upload")
    assert refusal(api.http.get(f"{JOBS}/quick/{stored['id']}")) == (404, "job not found")


def ended_quickly(api, job):
    def ended():
        now = ok(api.http.get(f"{JOBS}/quick/{job['id']}"))
        return now["status"] in ("completed", "failed") and now

    return until(ended, "the quick job")


def test_a_quick_job_can_fail_or_be_refused(api):
    job = ok(api.http.post(f"{JOBS}/quick", files={"audio": ("a.mp3", b"not audio")}))
    # Scriberr leaves the family empty here, which also means Whisper.
    check_parameters(job["parameters"] | {"model_family": "whisper"} | contexts(api), STARTED)
    ended = ended_quickly(api, job)
    assert ended["status"] == "failed"
    assert ended["error_message"]
    for fields, message in [
        ({"parameters": "{"}, "Invalid parameters JSON"),
        ({"parameters": '{"batch_size": "8"}'}, "Invalid parameters JSON"),
        ({"profile_name": "Mine", "parameters": "{}"}, "Profile 'Mine' not found"),
    ]:
        assert refusal(api.http.post(f"{JOBS}/quick", files=AUDIO, data=fields)) == (400, message)


def contexts(api):
    return {} if api.ours else {"attention_context_left": 256, "attention_context_right": 256}


def test_the_models_include_parakeet(api):
    listing = ok(api.http.get(f"{JOBS}/models"))
    model = listing["models"]["parakeet"]
    assert (model["id"], model["family"], model["version"]) == ("parakeet", "nvidia_parakeet", "0.6.3")
    assert all(model[key] and type(model[key]) is str for key in ("name", "description"))
    assert (type(model["memory_mb"]), model["requires_gpu"]) == (int, False)
    assert {"wav", "flac"} <= set(model["formats"])
    features = ["timestamps", "word_level", "long_form", "attention_context", "high_quality"]
    assert all(model["features"][name] is True for name in features)
    assert "en" in model["languages"]
    assert listing["languages"] == sorted({it for m in listing["models"].values() for it in m["languages"]})


@pytest.mark.parametrize("slash", ["", "/"])
def test_the_folder_watchers_request_starts_a_job(api, slash):
    """The form as Go writes it: the file, then its name as the title."""
    part = '--b0undary\r\nContent-Disposition: form-data; name="{}"'
    head = part.format("audio") + '; filename="Zoë \\"1\\".OGG"\r\nContent-Type: application/octet-stream'
    tail = "\r\n" + part.format("title") + '\r\n\r\nZoë "1".OGG\r\n--b0undary--\r\n'
    body = f"{head}\r\n\r\n".encode() + CLIP.read_bytes() + tail.encode()
    headers = bearer(token(api)) | {"Content-Type": "multipart/form-data; boundary=b0undary"}
    # The watcher joins its setting and the path as they are.
    reply = stranger(api).post(f"{api.url}{slash}{JOBS}/upload", content=body, headers=headers)
    if api.ours:
        check_job(ok(reply), "pending", "title")
        job = api.wait(reply.json())
        assert (job["status"], job["title"], job["file_name"]) == ("completed", 'Zoë "1".OGG', 'Zoë "1".OGG')
    elif not slash:
        # It starts only for a user who has a profile and has turned that on.
        check_job(ok(reply), "uploaded", "title")
    else:
        assert "application/json" not in reply.headers["content-type"]


def test_a_script_that_logs_in_can_upload_and_start(api):
    client = stranger(api)
    client.headers.update(bearer(token(api)))
    job = ok(client.post(f"{JOBS}/upload", files=AUDIO))
    started = ok(client.post(f"{JOBS}/{job['id']}/start", json=PARAKEET | {"language": "de"}))
    assert started["status"] in ("pending", "processing")
    ended = api.wait(job)
    assert (ended["status"], ended["parameters"]["language"]) == ("completed", "de")


@pytest.mark.slow
def test_scriberrs_own_watcher_gets_a_file_transcribed(start, tmp_path):
    program = named("SCRIBERR_WATCHER", "a build of Scriberr's command-line program")
    server = start.server("--model", TINY, key=KEY)
    (folder := tmp_path / "inbox").mkdir()
    env = {"HOME": str(tmp_path), "SCRIBERR_SERVER_URL": server.url, "SCRIBERR_TOKEN": KEY}
    with subprocess.Popen([program, "watch", folder], env=env, stderr=subprocess.PIPE, text=True) as watcher:
        try:
            assert "Watching" in watcher.stderr.readline()
            (folder / "Zoë 1.ogg").write_bytes(CLIP.read_bytes())
            assert "Uploading" in watcher.stderr.readline()
            assert "Successfully uploaded" in watcher.stderr.readline()
        finally:
            watcher.kill()
    [job] = ok(server.http.get(f"{JOBS}/list"))["jobs"]
    check_job(server.wait(job), "completed", "title", "transcript")
    assert job["title"] == "Zoë 1.ogg"
