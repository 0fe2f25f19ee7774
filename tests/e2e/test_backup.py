"""`transcribe backup`, of servers that run and that have stopped."""

import os
import shutil
import signal
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from harness import BINARY, CLIP, JOBS, TINY, environment, transcribe, until
from small_disk import SmallDisk


@pytest.fixture
def server(start):
    return start.server("--model", TINY)


@pytest.fixture
def copy(tmp_path):
    return tmp_path / "copy"


def backup(data, destination, *flags, status=0):
    done = transcribe("backup", destination, "--data-dir", data, *flags, check=False)
    assert done.returncode == status, done.stderr
    return done.stderr


def jobs_in(folder):
    """The ids of a backup's jobs, once it is seen to be sound and to have audio for just those."""
    with closing(sqlite3.connect(folder / "jobs.sqlite")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        ids = {id for (id,) in database.execute("SELECT id FROM jobs WHERE deleted_at IS NULL")}
    assert {file.stem for file in folder.glob("audio/*")} == ids
    return ids


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def change(data, id, record):
    """Sets a job's record to an SQL expression."""
    with closing(sqlite3.connect(data / "jobs.sqlite")) as database, database:
        database.execute(f"UPDATE jobs SET record = {record} WHERE id = ?", [id])


def test_a_backup_is_served_as_the_original_and_follows_its_deletions(start, server, copy):
    kept, gone = server.upload(), server.upload(b"a private sound", title="A private title")
    transcript = server.transcript(kept)
    server.wait(gone)
    assert "Jobs: 2, 0 without audio. Recordings: 2 copied" in backup(server.data, copy)
    restored = start.server("--model", TINY, data=copy)
    assert restored.transcript(kept) == transcript
    assert restored.http.get(f"{JOBS}/{kept['id']}/audio").content == CLIP.read_bytes()
    assert "a server or a backup is using" in backup(server.data, copy, status=2)
    restored.stop()

    server.http.delete(f"{JOBS}/{gone['id']}")
    server.stop(signal.SIGTERM)
    assert "Jobs: 1, 0 without audio. Recordings: 0 copied, 1 removed" in backup(server.data, f"{copy}/")
    assert jobs_in(copy) == {kept["id"]}
    assert not any(b"private" in data for data in contents(copy).values())


def test_each_backup_is_whole_though_jobs_come_and_go(server, copy):
    lasting, done = server.upload(route="upload")["id"], threading.Event()

    def churn():
        jobs = []
        while not done.is_set():
            jobs.append(server.upload(bytes(200_000), route="upload"))
            if len(jobs) > 5:
                assert server.http.delete(f"{JOBS}/{jobs.pop()['id']}").status_code == 200
                assert server.http.delete(f"{JOBS}/{jobs.pop(0)['id']}").status_code == 200

    with ThreadPoolExecutor() as pool:
        churning = pool.submit(churn)
        try:
            for _ in range(15):
                assert ", 0 without audio" in backup(server.data, copy) and lasting in jobs_in(copy)
                assert {file.stat().st_size for file in copy.glob("audio/*.bin")} <= {200_000}
        finally:
            done.set()
        churning.result()


def test_a_job_deleted_during_a_backup_is_left_out_and_a_killed_backup_is_not_there(server, copy):
    """A pipe in place of the first recording holds the backup up after it has copied the database."""
    first, deleted, expired, moving, lost = (server.upload(b"sound", route="upload")["id"] for _ in range(5))
    audio = server.data / "audio"
    (audio / f"{moving}.bin").rename(server.data / "incoming" / moving)
    (audio / f"{lost}.bin").unlink()
    (audio / f"{first}.bin").unlink()
    os.mkfifo(audio / f"{first}.bin")
    command = [BINARY, "backup", copy, "--data-dir", server.data]
    for is_killed in [True, False]:
        with subprocess.Popen(command, env=environment(), stderr=subprocess.PIPE, text=True) as process:
            with open(audio / f"{first}.bin", "wb"):
                until(lambda: any(copy.parent.glob(f"copy.partial/incoming/{first}")), "the first recording")
                if is_killed:
                    process.kill()
                    process.wait()
                else:
                    assert server.http.delete(f"{JOBS}/{deleted}").status_code == 200
                    (audio / f"{expired}.bin").unlink()
                    change(server.data, expired, "json_set(record, '$.audio_expired', json('true'))")
            said = process.communicate()[1]
        assert copy.exists() != is_killed
    assert process.returncode == 1 and f"{lost}.bin is missing, and the backup has no copy" in said
    assert "Jobs: 4, 2 without audio" in said and "missing or damaged (1)" in said
    assert {file.stem for file in copy.glob("audio/*")} == {first, moving}
    assert not os.listdir(copy / "incoming") and not copy.with_suffix(".partial").exists()
    with closing(sqlite3.connect(copy / "jobs.sqlite")) as database:
        assert database.execute("SELECT id FROM jobs WHERE deleted_at").fetchall() == [(deleted,)]
        assert database.execute("SELECT id FROM jobs WHERE record ->> 'audio_expired'").fetchall() == [
            (expired,)
        ]


def test_a_recording_that_is_lost_or_damaged_stays_in_the_backup_and_is_warned_of(server, copy, tmp_path):
    lost, cut, unreadable = (server.upload(b"sound", route="upload")["id"] for _ in range(3))
    backup(server.data, copy)
    good, audio = contents(copy / "audio"), server.data / "audio"

    audio.rename(tmp_path / "unmounted")
    audio.mkdir()
    assert backup(server.data, copy, status=1).count("is missing, and the backup keeps its copy") == 3
    assert contents(copy / "audio") == good
    (tmp_path / "unmounted").rename(audio)

    (audio / f"{lost}.bin").unlink()
    (audio / f"{cut}.bin").write_bytes(b"")
    (audio / f"{unreadable}.bin").unlink()
    (audio / f"{unreadable}.bin").symlink_to(f"{unreadable}.bin")
    later = server.upload(b"later", route="upload")["id"]
    for _ in range(2):
        said = backup(server.data, copy, status=1)
        assert f"{cut}.bin has 0 bytes" in said and f"job {unreadable}: cannot read" in said
        assert "missing or damaged (3)" in said and "or its job is deleted" in said
        assert contents(copy / "audio") == good | {copy / f"audio/{later}.bin": b"later"}
        assert jobs_in(copy) == {lost, cut, unreadable, later}

    shutil.copy(copy / f"audio/{cut}.bin", audio)
    for id in [lost, unreadable]:
        assert server.http.delete(f"{JOBS}/{id}").status_code == 200
    assert backup(server.data, copy, "--quiet") == "" and jobs_in(copy) == {cut, later}


def test_audio_that_expires_and_short_lived_jobs_leave_the_backup(start, server, copy):
    old, quick = (server.upload(route="upload")["id"] for _ in range(2))
    server.stop(signal.SIGTERM)
    change(server.data, old, "json_set(record, '$.created_at', 1, '$.updated_at', 1)")
    change(server.data, quick, "json_set(record, '$.kind', 'quick', '$.created_at', 1)")
    assert "2 copied" in backup(server.data, copy)
    expiring = start.server("--model", TINY, "--keep-audio-days", 1)
    until(lambda: not os.listdir(expiring.data / "audio"), "the expiry")
    assert "Jobs: 1, 1 without audio. Recordings: 0 copied, 2 removed" in backup(expiring.data, copy)
    assert not os.listdir(copy / "audio")


def test_a_damaged_row_neither_blocks_a_backup_nor_costs_its_recording(server, copy):
    kindless, misnamed = (server.upload(route="upload")["id"] for _ in range(2))
    server.stop(signal.SIGTERM)
    backup(server.data, copy)
    change(server.data, kindless, "json_remove(record, '$.kind')")
    backup(server.data, copy)
    change(server.data, misnamed, "json_set(record, '$.extension', 'other')")
    assert f"{misnamed}.other is missing" in backup(server.data, copy, status=1)
    assert jobs_in(copy) == {kindless, misnamed}

    with closing(sqlite3.connect(server.data / "jobs.sqlite")) as database, database:
        database.execute("DELETE FROM jobs WHERE id = ?", [kindless])
    assert "never had" in backup(server.data, copy, status=2)


def test_nothing_but_this_servers_backup_is_written_over(start, server, copy, tmp_path):
    server.upload(route="upload")
    copy.mkdir()
    backup(server.data, copy)
    (tmp_path / "papers").mkdir()
    (tmp_path / "papers/thesis.txt").write_text("mine")
    blank = start.server("--model", TINY, data=tmp_path / "blank")
    blank.stop(signal.SIGTERM)

    def refused(data, destination):
        before = contents(destination)
        said = backup(data, destination, status=2)
        assert contents(destination) == before
        return said

    assert "not a backup" in refused(server.data, tmp_path / "papers")
    assert "not a backup" in refused(server.data, blank.data)
    assert "not a folder" in refused(server.data, tmp_path / "papers/thesis.txt")
    assert "is the data folder" in refused(copy, copy)
    assert "or in it" in refused(server.data, server.data / "audio/copy")
    assert "never had" in refused(blank.data, copy)
    assert "cannot read" in backup(tmp_path / "absent", copy, status=1)
    assert "cannot write" in backup(server.data, tmp_path / "unmounted/copy", status=1)

    restored = start.server("--model", TINY, data=copy)
    newer = restored.upload(route="upload")
    restored.stop()
    assert "has been served" in backup(server.data, copy, status=2) and newer["id"] in jobs_in(copy)


def test_a_backup_that_does_not_fit_leaves_the_earlier_one_whole(server, tmp_path):
    first = server.upload(route="upload")
    with SmallDisk(tmp_path) as disk:
        backup(server.data, disk.path)
        server.http.delete(f"{JOBS}/{first['id']}")
        server.upload(bytes(20 << 20), route="upload")
        assert "too full" in backup(server.data, disk.path, status=1)
        assert jobs_in(disk.path) == {first["id"]}


def test_a_read_only_folder_with_a_write_ahead_log_and_a_damaged_row_is_copied(server, copy, tmp_path):
    ids = {server.upload(route="upload")["id"] for _ in range(2)}
    server.stop(signal.SIGTERM)
    with SmallDisk(tmp_path) as disk, closing(sqlite3.connect(server.data / "jobs.sqlite")) as database:
        database.executescript(f"""
            PRAGMA journal_mode = WAL;
            UPDATE jobs SET record = json_set(record, '$.extension', 7) WHERE id = '{min(ids)}';
        """)
        shutil.copytree(server.data, disk.path / "data", ignore=shutil.ignore_patterns("*-shm"))
        subprocess.run(["mount", "-o", "remount,ro", disk.path], check=True)
        backup(disk.path / "data", copy)
    assert jobs_in(copy) == ids and b'"extension":7' in (copy / "jobs.sqlite").read_bytes()
