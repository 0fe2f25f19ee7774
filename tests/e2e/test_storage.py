"""What the data folder keeps, what it forgets, and what damage to it costs."""

import json
import shutil
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from harness import CLIP, JOBS, TINY, transcribe, until
from receiver import Receiver
from stored import holders, restore_data_folder

MODEL = ("--model", TINY)


def alter(data, sql, *values):
    with closing(sqlite3.connect(data / "jobs.sqlite")) as database, database:
        database.execute(sql, values)


def test_nothing_of_a_deleted_job_is_in_any_file_or_reply(start):
    server = start.server(*MODEL, "--private-webhooks")
    with Receiver(500) as receiver:
        files = {"audio": ("Witness Seven.ogg", CLIP.read_bytes())}
        fields = {"title": "Sealed hearing", "terms": "Quexholm", "callback_url": receiver.url}
        job = server.http.post(f"{JOBS}/submit", files=files, data=fields).json()
        secrets = ["Witness Seven", "Sealed hearing", "Quexholm", server.transcript(job)["text"][:24]]
        until(lambda: receiver.bodies, "a webhook that fails")
        assert all(holders(server.data, secret) for secret in secrets)
        server.http.delete(f"{JOBS}/{job['id']}")
    assert holders(server.data, *secrets) == []
    changed = server.http.get(f"{JOBS}/list", params={"updated_after": "2020-01-01T00:00:00Z"})
    (tombstone,) = changed.json()["jobs"]
    assert tombstone["id"] == job["id"] and tombstone["deleted_at"]
    assert not any(secret in changed.text for secret in secrets)


def test_nothing_of_an_openai_request_is_in_any_file(start):
    server = start.server(*MODEL)
    reply = server.http.post(
        "/v1/audio/transcriptions", files={"file": ("Witness Seven.ogg", CLIP.read_bytes())}
    )
    until(lambda: not list((server.data / "audio").iterdir()), "its removal")
    server.http.get(f"{JOBS}/list")
    assert holders(server.data, "Witness Seven", reply.json()["text"][:24]) == []


def test_what_a_release_kept_of_deleted_jobs_goes_at_the_upgrade(release, start, tmp_path):
    data = tmp_path / "data"
    restore_data_folder(release, data, "http://127.0.0.1:1/hook")
    text = json.loads((release / "transcript.json").read_text())["text"][:24]
    alter(data, "DELETE FROM jobs WHERE status != 'completed'")
    alter(data, "DELETE FROM transcripts")
    alter(data, "UPDATE jobs SET record = json_set(record, '$.deleted_at', 1, '$.title', 'Sealed hearing')")
    assert holders(data, text) and holders(data, "Sealed hearing")
    start.server(*MODEL)
    assert holders(data, text, "Sealed hearing") == []


def test_after_a_clean_stop_one_file_is_the_whole_database(start, tmp_path):
    server = start.server(*MODEL)
    heard = server.transcript(job := server.upload())
    assert server.stop(signal.SIGTERM) == 0
    assert [file.name for file in server.data.glob("jobs.*")] == ["jobs.sqlite"]
    (tmp_path / "copy").mkdir()
    shutil.copy(server.data / "jobs.sqlite", tmp_path / "copy")
    assert start.server(*MODEL, data=tmp_path / "copy").transcript(job) == heard


def test_while_another_program_reads_the_database_changes_wait_and_all_else_goes_on(start):
    server = start.server(*MODEL, "--drain", 1)
    heard = server.transcript(job := server.upload())
    with closing(sqlite3.connect(server.data / "jobs.sqlite")) as reader, ThreadPoolExecutor() as pool:
        reader.executescript("BEGIN; SELECT * FROM jobs")
        uploading = pool.submit(server.upload)
        until(lambda: "Another program" in server.http.get("/ready").text, "it not to be ready")
        assert server.transcript(job) == heard and not uploading.done()
        reader.rollback()
        assert server.transcript(uploading.result()) == heard

        reader.executescript("BEGIN; SELECT * FROM jobs")
        pool.submit(server.upload)
        until(lambda: "Another program" in server.http.get("/ready").text, "it not to be ready")
        assert server.stop(signal.SIGTERM) == 0


def test_a_transcript_is_replaced_only_by_a_finished_one(start):
    server = start.server(*MODEL)
    heard = server.transcript(job := server.upload())
    route = f"{JOBS}/{job['id']}"
    server.http.post("/api/v1/admin/step-aside")
    server.http.post(f"{route}/start")
    server.wait(job, "processing")
    # A script that waits for the new one is not handed the old.
    assert not server.http.get(f"{route}/transcript").json()["available"]
    assert server.http.get(f"{route}/download?format=json&earlier=true").json() == heard
    server.http.post(f"{route}/kill")
    assert server.wait(job)["status"] == "failed"
    assert server.http.get(f"{route}/download?format=json").json() == heard

    server.http.post("/api/v1/admin/step-back")
    server.http.post(f"{route}/start", json={"channels": 9})
    assert server.wait(job)["status"] == "failed"
    assert server.http.get(f"{route}/transcript").json()["transcript"]["text"] == heard["text"]
    server.http.post(f"{route}/start", json={"channels": "split"})
    assert "speaker" in server.transcript(job)["words"][0] and "speaker" not in heard["words"][0]


def test_a_waiting_job_can_be_stopped(start):
    server = start.server(*MODEL)
    server.http.post("/api/v1/admin/step-aside")
    first, waiting = server.wait(server.upload(), "processing"), server.upload()
    assert server.http.post(f"{JOBS}/{waiting['id']}/kill?waiting=true").status_code == 200
    server.http.post("/api/v1/admin/step-back")
    assert server.transcript(first)["words"]
    assert server.job(waiting)["error_message"] == "Job was cancelled by user"


@pytest.mark.parametrize("damage", ["a field's type", "a missing field", "a torn byte"])
def test_a_damaged_row_fails_alone_and_can_be_run_again_or_deleted(start, damage):
    server = start.server(*MODEL)
    server.http.post("/api/v1/admin/step-aside")
    running = server.wait(server.upload(), "processing")
    damaged = [server.upload(title=f"Damaged {number}") for number in range(2)]
    behind = server.upload()
    server.stop()
    if damage == "a torn byte":
        file = server.data / "jobs.sqlite"
        file.write_bytes(file.read_bytes().replace(b'"title":"Damaged', b'"title"\xff"Damaged'))
    else:
        change = (
            "json_set(record, '$.notices', 7)" if "type" in damage else "json_remove(record, '$.extension')"
        )
        alter(server.data, f"UPDATE jobs SET record = {change} WHERE title LIKE 'Damaged%'")

    server = start.server(*MODEL)
    assert server.http.get(f"{JOBS}/list?q=.ogg").status_code == 200
    heard = server.transcript(behind)
    assert server.transcript(running) == heard
    listed = server.http.get(f"{JOBS}/list?q=Damaged").json()["jobs"]
    assert [(job["status"], "is damaged" in job["error_message"]) for job in listed] == [("failed", True)] * 2
    server.http.post(f"{JOBS}/{damaged[0]['id']}/start")
    assert server.transcript(damaged[0]) == heard
    assert server.http.delete(f"{JOBS}/{damaged[1]['id']}").status_code == 200
    assert len(list((server.data / "audio").iterdir())) == 3


def test_a_damaged_transcript_fails_alone(start):
    server = start.server(*MODEL)
    whole, damaged = [server.wait(server.upload()) for _ in range(2)]
    alter(
        server.data,
        "UPDATE transcripts SET json = substr(json, 1, length(json) - 99) WHERE job = ?",
        damaged["id"],
    )
    listed = {job["id"]: job for job in server.http.get(f"{JOBS}/list").json()["jobs"]}
    assert listed[whole["id"]] == whole and "transcript is damaged" in str(listed[damaged["id"]]["notices"])
    server.http.post(f"{JOBS}/{damaged['id']}/start")
    assert server.transcript(damaged) == server.transcript(whole)


def test_old_audio_and_then_old_jobs_go_but_none_that_is_young_or_queued(start):
    server = start.server(*MODEL)
    young, middling, old = [server.wait(server.upload()) for _ in range(3)]
    server.http.post("/api/v1/admin/step-aside")
    _, queued = server.wait(server.upload(), "processing"), server.upload()
    server.stop()
    older = "json_set(record, '$.created_at', created_at - ?1, '$.updated_at', updated_at - ?1)"
    for job, days in [(young, 6), (middling, 8), (old, 31), (queued, 99)]:
        alter(server.data, f"UPDATE jobs SET record = {older} WHERE id = ?2", days * 86400 * 10**6, job["id"])

    server = start.server(*MODEL, "--keep-days", 30, "--keep-audio-days", 7)
    until(lambda: not server.job(middling)["has_audio"], "the audio's removal")
    assert server.job(old) == {"error": "Job not found"}
    assert server.transcript(middling) == server.transcript(young) == server.transcript(queued)
    kept = {file.stem for file in (server.data / "audio").iterdir()}
    assert {young["id"], queued["id"]} <= kept and not {middling["id"], old["id"]} & kept
    again = server.http.post(f"{JOBS}/{middling['id']}/start")
    assert again.status_code == 400 and "audio has been removed" in again.json()["error"]


def test_jobs_expire_while_the_server_runs(start):
    server = start.server(*MODEL, "--keep-days", 2 / 86400)
    job = server.upload()
    until(lambda: "error" in server.job(job), "its removal")
    assert not list((server.data / "audio").iterdir())


@pytest.mark.parametrize("days", ["0", "-1", "nan", "1e99", "week"])
def test_a_number_of_days_that_could_delete_everything_is_refused(days, tmp_path):
    done = transcribe("serve", f"--keep-days={days}", "--data-dir", tmp_path, check=False, timeout=60)
    assert done.returncode == 2 and "days above 0" in done.stderr
