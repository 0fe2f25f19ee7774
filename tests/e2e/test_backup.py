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


def backup(data, destination, status=0):
    done = transcribe("backup", destination, "--data-dir", data, check=False)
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
    first, deleted, moving, lost = (server.upload(b"sound", route="upload")["id"] for _ in range(4))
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
            said = process.communicate()[1]
        assert copy.exists() != is_killed
    assert "Jobs: 3, 1 without audio" in said
    assert {file.stem for file in copy.glob("audio/*")} == {first, moving}
    assert not os.listdir(copy / "incoming") and not copy.with_suffix(".partial").exists()
    with closing(sqlite3.connect(copy / "jobs.sqlite")) as database:
        assert database.execute("SELECT id FROM jobs WHERE deleted_at").fetchall() == [(deleted,)]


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
