"""The slips that clients make in paths and forms, and what they are told of what the server cannot do."""

from urllib.parse import unquote

import openai
import pytest
from harness import CLIP, JOBS, TINY

ROUTE = "/v1/audio/transcriptions"


@pytest.fixture(scope="module")
def server(start_for_module):
    return start_for_module.server("--model", TINY)


@pytest.fixture(scope="module")
def text(server):
    return server.transcript(server.upload())["text"]


@pytest.mark.parametrize("base", ["", "/", "/v1/", "/v1/v1", "/api/v1", "/openai/v1", "//v1//", ROUTE])
def test_any_usual_base_url_will_do(server, text, base):
    with openai.OpenAI(base_url=server.url + base, api_key="none", max_retries=0) as client:
        assert client.audio.transcriptions.create(model="any", file=CLIP).text == text
        assert [model.id for model in client.models.list()] == [TINY]


def test_a_final_slash_is_passed_over_and_the_query_kept(server, text):
    assert server.http.post(f"{ROUTE}/", files={"file": CLIP.read_bytes()}).json()["text"] == text
    assert server.http.get(f"{JOBS}/list/?limit=7").json()["pagination"]["limit"] == 7


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_what_cannot_be_done_is_answered_with_the_reason(server):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="none") as client:
        with pytest.raises(openai.BadRequestError, match="cannot translate"):
            client.audio.translations.create(model="any", file=CLIP)
        with pytest.raises(openai.NotFoundError, match="not text into speech"):
            client.audio.speech.create(model="any", voice="alloy", input="Hello")
        with pytest.raises(openai.NotFoundError, match="has only /v1/audio/transcriptions"):
            client.chat.completions.create(model="any", messages=[])
    fetched = server.http.get(ROUTE)
    assert (fetched.status_code, fetched.headers["allow"]) == (405, "POST")
    asked = server.http.post(ROUTE, files={"file": CLIP.read_bytes()}, data={"task": "translate"}).json()
    job = server.upload(route="quick", parameters='{"task": "translate"}')
    assert all("translation was asked for" in str(reply["notices"]) for reply in (asked, job))


@pytest.mark.parametrize(
    "path", ["/healthz", "/assets/absent.js", "/index.php", "/v2/models", "/api/v1/absent"]
)
def test_an_unknown_path_is_404(server, path):
    reply = server.http.get(path)
    assert reply.status_code == 404 and reply.json()["error"]


def post_part(server, route, disposition):
    body = (
        b"--b\r\nContent-Disposition: form-data; "
        + disposition
        + b"\r\n\r\n"
        + CLIP.read_bytes()
        + b"\r\n--b--\r\n"
    )
    return server.http.post(
        route, content=body, headers={"Content-Type": "multipart/form-data; boundary=b"}
    ).json()


@pytest.mark.parametrize(
    ("written", "name"),
    [
        (b"", ""),
        (b'; filename=""', ""),
        ('; filename="réunion à Genève.ogg"'.encode("latin-1"), "réunion à Genève.ogg"),
        (b"; filename*=UTF-8''r%C3%A9union.ogg", "réunion.ogg"),
        (b"; filename=\"=?utf-8?B?csOpdW5pb24ub2dn?=\"; filename*=utf-8''r%C3%A9union.ogg", "réunion.ogg"),
        (b"; filename=talk.ogg", "talk.ogg"),
        (b'; filename="C:\\Users\\a;b.ogg"', "a;b.ogg"),
    ],
)
def test_a_file_is_taken_however_it_is_named(server, text, written, name):
    assert post_part(server, ROUTE, b'name="file"' + written)["text"] == text
    job = post_part(server, f"{JOBS}/submit", b"name=audio" + written)
    assert job["file_name"] == name and server.transcript(job)["text"] == text


def test_another_servers_name_for_the_file_is_taken(server, text):
    assert post_part(server, ROUTE, b'name="audio_file"; filename="a.ogg"')["text"] == text
    attachment_first = [("files", ("notes.txt", b"Notes")), ("file", ("a.ogg", CLIP.read_bytes()))]
    assert server.http.post(ROUTE, files=attachment_first).json()["text"] == text


@pytest.mark.parametrize(
    ("sent", "why"),
    [
        ({"json": {"file": "a.ogg"}}, "must be multipart/form-data, not application/json"),
        ({"content": b"OggS"}, "must be multipart/form-data"),
        ({"content": b"--b", "headers": {"Content-Type": "multipart/form-data"}}, "names no boundary"),
        ({"files": {"file": (None, "talks/a.ogg")}}, "put @ before its path"),
        ({"files": {"recording": b"OggS"}, "data": {"model": "any"}}, "no `file`, only `model`, `recording`"),
    ],
)
def test_a_form_without_a_recording_is_told_what_is_wrong(server, sent, why):
    reply = server.http.post(ROUTE, **sent)
    assert reply.status_code == 400 and why in reply.json()["error"]["message"]


def test_a_download_has_the_whole_title_and_a_name_for_each_format(server):
    def name(job, format):
        reply = server.http.get(f"{JOBS}/{job['id']}/download?format={format}")
        return unquote(reply.headers["content-disposition"].split("UTF-8''")[1])

    long, too_long = [
        server.wait(server.upload(title=title)) for title in ["Day 3 " * 20 + "part 2", "語" * 200]
    ]
    assert [name(long, it) for it in ["json", "scriberr"]] == [
        long["title"] + it for it in [".json", ".scriberr.json"]
    ]
    assert name(too_long, "txt") == "語" * 83 + ".txt"
