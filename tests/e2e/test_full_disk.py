"""The server on a small real file system, which it or a neighbour fills."""

import json
import os
import random
import shutil
import signal
import sqlite3
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from harness import CLIP, JOBS, KEY, TINY, Server, looped, undisturbed, until
from receiver import Receiver
from small_disk import SmallDisk
from stored import holders, job_of, restore_data_folder

MIB = 2**20
MODEL = ("--model", TINY, "--slice", "10")


@pytest.fixture
def disk(tmp_path):
    with SmallDisk(tmp_path) as disk:
        yield disk


def send(server, content, route="upload"):
    return server.http.post(f"{JOBS}/{route}", files={"audio": ("a.ogg", content)})


def test_uploads_are_refused_while_there_is_still_room_for_transcripts(start, disk):
    server = start.server(*MODEL, data=disk.path / "data")
    waiting = server.upload(route="upload")
    replies = [send(server, bytes(MIB)) for _ in range(16)]
    assert {reply.status_code for reply in replies} == {200, 507} and "no room" in replies[-1].json()["error"]
    head = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.wav"\r\n\r\n'
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    unstated = server.http.post(
        "/v1/audio/transcriptions", content=iter([head, bytes(3 * MIB)]), headers=form
    )
    assert unstated.status_code == 507 and not list((server.data / "incoming").iterdir())
    assert shutil.disk_usage(disk.path).free > MIB

    server.http.post(f"{JOBS}/{waiting['id']}/start")
    assert server.transcript(waiting)["words"]
    assert server.http.delete(f"{JOBS}/{replies[0].json()['id']}").status_code == 200
    assert send(server, bytes(MIB)).status_code == 200


def test_on_a_full_disk_it_starts_serves_and_deletes_and_is_not_ready(start, disk):
    server = start.server(*MODEL, data=disk.path / "data")
    jobs = [server.upload() for _ in range(3)]
    heard = [server.transcript(job) for job in jobs]
    for job, transcript, how in zip(
        jobs, heard, [signal.SIGKILL, signal.SIGTERM, signal.SIGKILL], strict=True
    ):
        disk.fill()
        server.stop(how)
        disk.fill()
        server = start.server(*MODEL, data=server.data)
        ready = server.http.get("/ready")
        assert (ready.status_code, ready.json()) == (503, {"error": "The disk is full"})
        assert send(server, CLIP.read_bytes()).status_code == 507
        assert server.transcript(job) == transcript
        assert server.http.delete(f"{JOBS}/{job['id']}").status_code == 200
    assert not list((server.data / "audio").iterdir())
    disk.free()
    assert server.http.get("/ready").status_code == 200 and server.transcript(server.upload()) == heard[0]


def test_beside_a_neighbour_that_keeps_writing_it_renames_signs_out_and_deletes(start, disk):
    server = start.server(*MODEL, data=disk.path / "data")
    jobs = [job_of(server, hours=1)[0], *(server.wait(server.upload()) for _ in range(10))]
    server.stop()
    server = start.server(*MODEL, data=server.data, key=KEY)
    token = server.http.post("/api/v1/auth/login", json={"username": "a", "password": KEY}).json()["token"]
    with disk.kept_full():
        assert server.http.post(
            "/api/v1/auth/logout", headers={"Authorization": f"Bearer {token}"}
        ).is_success
        for job in jobs:
            assert server.http.put(f"{JOBS}/{job['id']}/title", json={"title": "Sealed"}).status_code == 200
            assert server.http.delete(f"{JOBS}/{job['id']}").status_code == 200
        assert holders(server.data, "Sealed", "word996") == []


def test_a_deletion_on_a_full_disk_outwaits_a_reader_and_keeps_the_reserve(start, disk):
    server = start.server(*MODEL, data=disk.path / "data")
    job, reserve = server.wait(server.upload()), server.data / "reserve"
    held = reserve.stat().st_size
    with disk.kept_full(), ThreadPoolExecutor() as pool:
        with closing(sqlite3.connect(server.data / "jobs.sqlite")) as reader:
            reader.executescript("BEGIN; SELECT * FROM jobs")
            deleting = pool.submit(server.http.delete, f"{JOBS}/{job['id']}")
            server.said("changes wait")
        assert deleting.result().status_code == 200 and reserve.stat().st_size == held


@pytest.mark.slow
def test_a_power_cut_does_not_undo_what_was_deleted_on_a_full_disk(start, tmp_path):
    """The cut is a copy of the file system's image, which lacks what was not synced."""
    with SmallDisk(tmp_path, "ext4", 24) as disk:
        server = start.server(*MODEL, data=disk.path / "data", key=KEY)
        job = server.wait(server.upload(title="Sealed"))
        token = server.http.post("/api/v1/auth/login", json={"username": "a", "password": KEY}).json()[
            "token"
        ]
        os.sync()
        disk.fill()
        assert server.http.delete(f"{JOBS}/{job['id']}").status_code == 200
        disk.fill()
        server.http.post("/api/v1/auth/logout", headers={"Authorization": f"Bearer {token}"})
        with disk.after_a_power_cut() as restarted:
            assert holders(restarted / "data", "Sealed") == []


def test_deleting_transcripts_makes_room_for_uploads(start, disk):
    server = start.server(*MODEL, "--keep-free-disk", 8, data=disk.path / "data")
    job, _ = job_of(server, hours=3)
    assert send(server, bytes(5 * MIB)).status_code == 507
    server.http.delete(f"{JOBS}/{job['id']}")
    assert send(server, bytes(5 * MIB)).status_code == 200


def test_slow_readers_leave_the_margin_free(start, tmp_path):
    with SmallDisk(tmp_path, mib=24) as disk:
        server = start.server(*MODEL, "--keep-free-disk", 18, data=disk.path / "data")
        job, words = job_of(server, hours=3)
        with server.http.stream("GET", f"{JOBS}/{job['id']}/download?format=json") as reply:
            assert shutil.disk_usage(disk.path).free > 18 * MIB
            assert json.loads(reply.read())["words"] == words


def test_with_no_room_to_convert_its_model_it_serves_and_then_converts(start, tmp_path):
    earlier = start.server(*MODEL)
    job = earlier.wait(earlier.upload())
    earlier.stop()
    with SmallDisk(tmp_path, mib=256) as disk:
        cache = {"TRANSCRIBE_CACHE": str(disk.path / "cache")}
        undisturbed(CLIP, *MODEL, env=cache)
        disk.fill()
        other = ("--model", shutil.copytree(TINY, tmp_path / "other"), "--precision", "f32")
        start.started.append(server := Server(start.log(), earlier.data, *other, env=cache))
        server.connect(wait=False).said("No space left.*trying again")
        assert server.http.get("/ready").status_code == 503
        assert server.http.delete(f"{JOBS}/{job['id']}").status_code == 200
        disk.free()
        assert server.transcript(server.upload())["words"]


def test_a_result_waits_for_room_says_so_and_can_be_given_up(start, disk, tmp_path):
    server = start.server(*MODEL, data=disk.path / "data")
    audio = [CLIP, looped(tmp_path / "minute.mp3", 60)]
    server.http.post("/api/v1/admin/step-aside")
    kept, given_up = [server.wait(server.upload(file), "processing") for file in audio]
    disk.fill()
    server.http.post("/api/v1/admin/step-back")
    for job in (kept, given_up):
        until(lambda job=job: "waiting to be stored" in str(server.job(job)["notices"]), "the notice")
    assert server.http.post(f"{JOBS}/{given_up['id']}/kill").status_code == 200
    assert server.wait(given_up)["status"] == "failed"
    disk.free()
    assert server.transcript(kept)["words"] == undisturbed(CLIP, *MODEL)["words"]
    assert "waiting" not in str(server.job(kept)["notices"])


def test_a_releases_folder_whose_data_is_only_in_its_log_opens_on_a_full_disk(release, start, disk, tmp_path):
    """Such a folder has no reserve, and its database cannot even take in its log."""
    restore_data_folder(release, tmp_path / "restored", "http://127.0.0.1:1/hook")
    with closing(sqlite3.connect(tmp_path / "restored/jobs.sqlite")) as whole:
        (tmp_path / "restored/jobs.sqlite").rename(tmp_path / "whole.sqlite")
        with closing(sqlite3.connect(tmp_path / "restored/jobs.sqlite")) as logged:
            logged.execute("PRAGMA journal_mode = WAL")
            whole.backup(logged)
            data = shutil.copytree(
                tmp_path / "restored", disk.path / "data", ignore=shutil.ignore_patterns("*-shm")
            )
    (data / "incoming").mkdir()
    assert (data / "jobs.sqlite-wal").stat().st_size > (data / "jobs.sqlite").stat().st_size
    disk.fill()

    server = start.server(*MODEL, data=data)
    jobs = {job["title"]: job for job in server.http.get(f"{JOBS}/list").json()["jobs"]}
    assert len(jobs) == 5 and server.transcript(jobs["completed"])["words"]
    assert server.http.delete(f"{JOBS}/{jobs['uploaded']['id']}").status_code == 200
    disk.free()
    assert all(server.transcript(jobs[title])["words"] for title in ["interrupted", "pending"])
    server.stop(signal.SIGTERM)
    assert [file.name for file in data.glob("jobs.*")] == ["jobs.sqlite"]


def test_a_releases_webhook_is_sent_once_though_the_disk_was_full(release, start, disk):
    with Receiver() as receiver:
        restore_data_folder(release, disk.path / "data", receiver.url)
        (disk.path / "data/incoming").mkdir()
        with closing(sqlite3.connect(disk.path / "data/jobs.sqlite")) as database:
            database.execute("PRAGMA journal_mode = WAL")
        disk.fill()
        server = start.server(*MODEL, "--private-webhooks", data=disk.path / "data")
        until(lambda: server.log().count("the job database failed") > 12, "several tries")
        disk.free()
        jobs = server.http.get(f"{JOBS}/list").json()["jobs"]
        until(
            lambda: receiver.bodies and all(server.job(job)["status"] != "pending" for job in jobs),
            "the jobs",
        )
        assert set(Counter(body["job_id"] for body in receiver.bodies).values()) == {1}


def test_an_upgrade_that_would_not_fit_is_not_begun(release, start, disk):
    restore_data_folder(release, disk.path / "data", "http://127.0.0.1:1/hook")
    (disk.path / "neighbour").write_bytes(bytes(shutil.disk_usage(disk.path).free - 200_000))
    server = start.server(*MODEL, data=disk.path / "data")
    assert "is left to a start with 1 MiB free" in server.log()
    assert len(server.http.get(f"{JOBS}/list").json()["jobs"]) == 5


@pytest.mark.parametrize("lost", ["incoming", "audio", "jobs.sqlite"])
def test_a_folder_that_cannot_be_written_is_not_ready(start, tmp_path, lost):
    server = start.server(*MODEL)
    assert server.http.get("/ready").status_code == 200
    (server.data / lost).rename(tmp_path / lost)
    why = "The job database fails" if lost == "jobs.sqlite" else "The data folder cannot be written"
    assert server.http.get("/ready").json() == {"error": why}


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["tmpfs", "ext4"])
def test_filled_at_twenty_random_moments_it_stays_up_and_loses_no_job(kind, start, tmp_path):
    audio = [CLIP, looped(tmp_path / "minute.flac", 60), looped(tmp_path / "longer.mp3", 300)]
    expected = {file: undisturbed(file, *MODEL)["words"] for file in audio}
    chance, statuses, under_way = random.Random(13), [], 0

    def upload_until_refused(server, files, acknowledged):
        for file in files:
            reply = server.http.post(f"{JOBS}/submit", files={"audio": (file.name, file.read_bytes())})
            statuses.append(reply.status_code)
            if reply.status_code == 200:
                acknowledged.append((reply.json(), file))

    with SmallDisk(tmp_path, kind, 48) as disk:
        server = start.server(*MODEL, data=disk.path / "data")
        for _ in range(20):
            doomed, acknowledged = [server.wait(server.upload(file)) for file in audio[:2]], []
            files = chance.choices(audio, k=8)
            uploads = threading.Thread(target=upload_until_refused, args=(server, files, acknowledged))
            uploads.start()
            time.sleep(chance.expovariate(5))
            disk.fill()
            uploads.join()
            under_way += any(server.job(job)["status"] != "completed" for job, _ in acknowledged)
            assert server.http.get("/health").status_code == 200
            with disk.kept_full():
                assert server.http.delete(f"{JOBS}/{doomed[0]['id']}").status_code == 200
                time.sleep(chance.expovariate(5))
            assert server.process.poll() is None
            server.stop(chance.choice([signal.SIGKILL, signal.SIGTERM]))
            disk.fill()
            server = start.server(*MODEL, "--drain", 1, data=server.data)
            assert server.http.get("/ready").status_code == 503
            assert server.transcript(doomed[1])["words"] == expected[audio[1]]
            assert server.http.delete(f"{JOBS}/{doomed[1]['id']}").status_code == 200

            disk.free()
            for job, file in acknowledged:
                assert server.transcript(job)["words"] == expected[file]
                assert server.http.get(f"{JOBS}/{job['id']}/audio").content == file.read_bytes()
                assert server.http.delete(f"{JOBS}/{job['id']}").status_code == 200
            assert server.http.get(f"{JOBS}/list").json()["jobs"] == []
            assert not [file for name in ["audio", "incoming"] for file in (server.data / name).iterdir()]
        server.stop(signal.SIGTERM)
        with closing(sqlite3.connect(server.data / "jobs.sqlite")) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    print(f"uploads: {Counter(statuses)}; jobs were under way at {under_way} fillings")
    assert set(statuses) == {200, 507} and under_way
