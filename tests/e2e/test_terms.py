"""A request's terms reach every window on every path, and no cache answers for other terms.

The model has random weights, so a term is a word of its own nonsense, in capitals.
"""

import json
import shutil
import signal
from collections import Counter

import pytest
from broker import Broker
from harness import CLIP, HEARING, JOBS, KEY, TINY, transcribe, undisturbed, until

SLICED = ("--model", TINY, "--slice", "10")
# Every list has this too, since a list's length changes how far its terms are favoured.
NAME = "José Müller"


def words(transcript):
    return [word["word"] for word in transcript["words"]]


def term_in(transcript):
    """Its most frequent word in lower case, in capitals."""
    plain = Counter(word for word in words(transcript) if word.isalpha() and word.islower())
    return plain.most_common(1)[0][0].upper()


def listed(folder, term, encoding="utf-8"):
    path = folder / f"terms-{encoding}.txt"
    path.write_text(f"{NAME}\r\n{term}\r\n", encoding=encoding)
    return path


@pytest.fixture(scope="module")
def hearing(tmp_path_factory):
    """The sample's transcript, a term in it, and its transcript with that term."""
    plain = undisturbed(HEARING, *SLICED)
    term = term_in(plain)
    spelled = undisturbed(HEARING, *SLICED, "--terms", listed(tmp_path_factory.mktemp("terms"), term))
    return plain, term, spelled


def test_a_term_is_favoured_and_spelled_as_given(hearing):
    plain, term, spelled = hearing
    assert term in words(spelled) and term not in words(plain) and term.lower() not in words(spelled)
    assert words(spelled).count(term) > words(plain).count(term.lower())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_list_is_read_as_editors_save_it(hearing, encoding, tmp_path):
    _, term, spelled = hearing
    assert undisturbed(HEARING, *SLICED, "--terms", listed(tmp_path, term, encoding)) == spelled


def test_a_bad_list_is_refused_by_name(tmp_path):
    (tmp_path / "many.txt").write_text("a\n" * 100_001)
    for name, cause in [
        ("many.txt", "over 100000 terms"),
        ("missing.txt", "cannot read"),
        (CLIP, "not text"),
    ]:
        done = transcribe(CLIP, *SLICED, "--terms", tmp_path / name, check=False)
        assert done.returncode != 0 and cause in done.stderr and str(name) in done.stderr, done.stderr


def test_a_checkpoint_serves_only_the_terms_that_it_was_made_with(hearing, start, tmp_path):
    plain, term, spelled = hearing
    # The disk is full, so the run keeps the checkpoint of all its slices.
    assert transcribe(HEARING, *SLICED, "-o", "/dev/full", check=False).returncode == 1
    other = transcribe(HEARING, *SLICED, "-f", "json", "--terms", listed(tmp_path, term))
    assert json.loads(other.stdout) == spelled and "resuming" not in other.stderr
    same = transcribe(HEARING, *SLICED, "-f", "json")
    assert json.loads(same.stdout) == plain and "resuming" in same.stderr


def test_a_folder_is_done_again_when_its_terms_change_and_only_then(tmp_path):
    folder = tmp_path / "recordings"
    folder.mkdir()
    # Short files, which share batches.
    for name in "abcde":
        shutil.copy(CLIP, folder / f"{name}.ogg")

    def run(*flags):
        summary = transcribe(folder, "--model", TINY, "-f", "json", *flags).stderr
        return summary, [words(json.loads(path.read_text())) for path in sorted(folder.glob("*.json"))]

    _, plain = run()
    term = term_in(json.loads((folder / "a.json").read_text()))
    terms = ("--terms", listed(tmp_path, term))
    summary, spelled = run(*terms)
    assert "5 transcribed" in summary and all(term in heard for heard in spelled)
    assert "5 done already" in run(*terms)[0]

    (folder / "a.json").write_text(json.dumps({"words": [{"word": "corrected"}]}))
    summary, again = run()
    assert "4 transcribed" in summary and again == [["corrected"], *plain[1:]]


def test_both_apis_take_terms_and_jobs_side_by_side_keep_their_own(hearing, start):
    plain, term, spelled = hearing
    server = start.server(*SLICED, "--jobs", "4")
    jobs = [
        server.upload(HEARING, terms=f"{NAME}\n{term}"),
        server.upload(HEARING),
        server.upload(HEARING, "quick", parameters=json.dumps({"terms": [NAME, term]})),
    ]
    assert [server.transcript(job) for job in jobs] == [spelled, plain, spelled]
    assert (
        server.http.post(f"{JOBS}/{jobs[1]['id']}/start", json={"terms": f"{NAME}\n{term}"}).status_code
        == 200
    )
    assert server.transcript(jobs[1]) == spelled

    def openai(*keywords):
        file = {"file": ("a.mp3", HEARING.read_bytes())}
        return server.http.post("/v1/audio/transcriptions", files=file, data={"keywords[]": list(keywords)})

    assert openai(NAME, term).json()["text"] == spelled["text"]
    refusal = openai("a" * 201)
    assert (refusal.status_code, refusal.json()["error"]["param"]) == (400, "keywords")
    for terms in ["a" * 201, [1], {"a": "A"}]:
        refusal = server.http.post(f"{JOBS}/{jobs[1]['id']}/start", json={"terms": terms})
        assert refusal.status_code == 400 and server.transcript(jobs[1]) == spelled


def test_a_job_keeps_its_terms_through_a_restart(hearing, start):
    _, term, spelled = hearing
    server = start.server(*SLICED)
    server.http.post("/api/v1/admin/step-aside")
    job = server.upload(HEARING, terms=f"{NAME}\n{term}")
    server.wait(job, "processing")
    server.stop(signal.SIGKILL)
    assert start.server(*SLICED).transcript(job) == spelled


def test_workers_get_the_terms_and_a_new_request_replaces_the_slices_that_are_out(hearing, start, tmp_path):
    plain, term, spelled = hearing
    with Broker(tmp_path) as broker:
        server = start.server(*SLICED, "--nats", broker.url, key=KEY)
        # An upload by a script that logged in starts unasked, and its own start may still follow.
        token = server.http.post("/api/v1/auth/login", json={"username": "a", "password": KEY}).json()[
            "token"
        ]
        del server.http.headers["X-API-Key"]
        server.http.headers["Authorization"] = f"Bearer {token}"
        changed, unchanged = server.upload(HEARING, "upload"), server.upload(HEARING, "upload")
        for job in (changed, unchanged):
            server.wait(job, "processing")
        until(lambda: broker.streams()["transcribe_v2_tasks"]["messages"] >= 4, "tasks")
        for job, parameters in [(changed, {"terms": [NAME, term]}), (unchanged, {})]:
            assert server.http.post(f"{JOBS}/{job['id']}/start", json=parameters).status_code == 200

        start.process("worker", "--nats", broker.url, "--model", TINY)
        assert [server.transcript(job) for job in (changed, unchanged)] == [spelled, plain]
        logs = [server.http.get(f"{JOBS}/{job['id']}/logs").text for job in (changed, unchanged)]
        assert [log.count("started with") for log in logs] == [2, 1]
