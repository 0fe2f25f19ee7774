"""whisper-asr-webservice's routes, called as Bazarr's Whisper provider calls them."""

import json
import os

import httpx
import pytest
from harness import CLIP, JOBS, KEY, TINY, WAV2VEC2, ffmpeg, transcribe, until

SECOND = 32_000
SUBTITLES = {"task": "transcribe", "language": "en", "output": "srt", "encode": "false"}


@pytest.fixture(scope="module")
def server(start_for_module):
    return start_for_module.server("--model", TINY, key=KEY)


@pytest.fixture(scope="module")
def wav(tmp_path_factory):
    return ffmpeg("-i", CLIP, "-ac", "1", "-ar", "16000", tmp_path_factory.mktemp("film") / "film.wav")


@pytest.fixture(scope="module")
def samples(wav):
    return ffmpeg("-i", wav, "-f", "s16le", wav.with_suffix(".raw")).read_bytes()


def post(server, route, audio, query, password=KEY, headers=None):
    """The key is in the URL, and the part is named after its field and has no type."""
    url = server.url.replace("://", f"://bazarr:{password}@") + route
    head = b'--edge\r\nContent-Disposition: form-data; name="audio_file"; filename="audio_file"\r\n\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=edge"} | (headers or {})
    body = head + audio + b"\r\n--edge--\r\n"
    return httpx.post(url, params=query, content=body, headers=headers, timeout=600, trust_env=False)


def refusal(reply, status=400):
    """The reason. Bazarr ignores the status, and passes over a body only if it does not read as subtitles."""
    assert reply.status_code == status and "\n" not in reply.text and "-->" not in reply.text
    return reply.json()["error"]


def seconds_heard(server):
    lines = server.http.get("/metrics").text.splitlines()
    return next(float(line.split()[1]) for line in lines if line.startswith("transcribe_audio_seconds"))


def test_bare_samples_give_the_subtitles_of_their_file_and_nothing_is_kept(server, wav, samples):
    expected = transcribe(wav, "--model", TINY, "--language", "en", "-f", "srt").stdout
    reply = post(server, "/asr", samples, SUBTITLES | {"video_file": "/films/Amélie & co.mkv"})
    assert reply.text == expected and "-->" in expected
    assert post(server, "/asr", samples + b"\0", SUBTITLES).text == expected
    assert post(server, "/asr", wav.read_bytes(), SUBTITLES | {"encode": "True"}).text == expected
    until(lambda: not os.listdir(server.data / "audio"), "the audio to go")
    assert server.http.get(f"{JOBS}/list").json()["jobs"] == []


def test_every_output_has_the_same_words(server, wav):
    def asr(**query):
        return post(server, "/asr", wav.read_bytes(), query).text

    whole = json.loads(asr(output="json", word_timestamps="true"))
    texts = [segment["text"] for segment in whole["segments"]]
    assert texts and asr().splitlines() == texts and " ".join(texts) == whole["text"]
    assert [" ".join(word["word"] for word in it["words"]) for it in whole["segments"]] == texts
    assert "words" not in json.loads(asr(output="json"))["segments"][0]
    assert asr(output="vtt").startswith("WEBVTT") and asr(output="tsv").startswith("start\tend\ttext\n")


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ({"task": "translate", "language": "fr"}, "cannot translate"),
        ({"task": "sing"}, "task must be"),
        ({"language": "ja"}, "Japanese"),
        ({"language": "haw"}, "no language `haw`"),
        ({"output": "docx"}, "output must be"),
    ],
)
def test_what_cannot_be_done_is_refused_after_the_upload_and_logged(server, samples, query, reason):
    assert reason in refusal(post(server, "/asr", samples, SUBTITLES | query))
    server.said(f"refused .*{reason}")
    until(lambda: not os.listdir(server.data / "incoming"), "the upload's removal")


@pytest.mark.parametrize("route", ["/asr", "/detect-language"])
def test_bad_uploads_are_refused(server, route):
    why = refusal(post(server, route, b"no sound" * 100, {}))
    assert "audio_file" in why and str(server.data) not in why
    assert "encode must be" in refusal(post(server, route, b"", {"encode": "perhaps"}))
    assert "no `audio_file`" in refusal(server.http.post(route, files={"file": b""}))


def test_the_key_is_the_password_in_the_url(server):
    query = {"encode": "false"}
    assert refusal(post(server, "/detect-language", b"", query, password="wrong"), 401)
    foreign = {"Sec-Fetch-Site": "cross-site", "Origin": "http://elsewhere.example"}
    assert refusal(post(server, "/detect-language", b"", query, headers=foreign), 403)
    assert httpx.get(f"{server.url}/status", trust_env=False).json()["version"].startswith("transcribe ")


def test_refusals_that_bazarr_would_not_show_are_logged(start):
    server = start.server("--model", TINY, "--keep-free-disk", 2**30, key=KEY)
    for password, status, why in [("wrong", 401, "Missing authentication"), (KEY, 507, "no room")]:
        assert refusal(post(server, "/asr", b"", {}, password=password), status)
        server.said(f"Bazarr's API: .*{why}")
    assert "by POST" in refusal(server.http.get("/asr"), 405)


@pytest.mark.parametrize("seconds", [0, 40])
def test_silence_has_no_language(server, seconds):
    reply = post(server, "/detect-language", bytes(seconds * SECOND), {"encode": "false"})
    assert (reply.status_code, reply.json()) == (200, {})


def test_only_excerpts_of_a_film_are_heard(server, samples):
    before = seconds_heard(server)
    film = (samples * 100)[: 450 * SECOND]
    assert post(server, "/detect-language", film, {"encode": "false"}).status_code == 200
    assert 100 <= seconds_heard(server) - before <= 200


def test_speech_after_a_silent_opening_is_told_and_not_filed_under_another_language(start, samples):
    server = start.server("--model", WAV2VEC2, key=KEY)
    told = post(server, "/detect-language", bytes(300 * SECOND) + samples, {"encode": "false"}).json()
    assert (told["language_code"], told["detected_language"]) == ("en", "english")
    assert 0.5 < told["confidence"] <= 1
    assert "English, not German" in refusal(post(server, "/asr", samples, SUBTITLES | {"language": "de"}))
