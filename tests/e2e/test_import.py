"""`transcribe import-scriberr`, on folders laid out as Scriberr's are, with only some of its columns."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import uuid
import wave

import numpy as np
import pytest
from harness import BINARY, CLIP, JOBS, TINY, environment, transcribe, until
from small_disk import SmallDisk

FIRST_RELEASE = """
    CREATE TABLE transcription_jobs (
        id varchar(36) PRIMARY KEY, title text, status varchar(20), audio_path text, transcript text,
        error_message text, created_at datetime, updated_at datetime,
        model varchar(50) DEFAULT 'small', diarize boolean DEFAULT false, hf_token text
    );
"""
LATER_RELEASES = """
    ALTER TABLE transcription_jobs ADD deleted_at datetime;
    ALTER TABLE transcription_jobs ADD merged_audio_path text;
    CREATE TABLE speaker_mappings (transcription_job_id, original_speaker, custom_name);
    CREATE TABLE multi_track_files (transcription_job_id, file_path, offset real);
    CREATE TABLE transcription_job_executions (transcription_job_id, status, started_at, completed_at);
    CREATE TABLE notes (transcription_id, content);
"""
MADE, CHANGED = "2025-03-01 10:00:00.123456789+01:00", "2025-03-02 10:00:00+01:00"
SPOKEN = json.dumps(
    {
        "model_used": "large-v3",
        "segments": [
            {"start": 1, "end": 2, "text": " Good morning.", "speaker": "SPEAKER_00"},
            {"start": 3, "end": 4, "text": " Morning!", "speaker": "SPEAKER_01"},
        ],
        "word_segments": [
            {"start": 1, "end": 1.25, "word": "Good", "score": 0.5},
            {"start": 1.5, "end": 2, "word": "morning.", "score": 0.75},
            {"start": 3, "end": 4, "word": "Morning!", "score": 1},
        ],
    }
)


class Scriberr:
    """While it is open, all its rows are in the write-ahead log, as the latest of a running one's are."""

    def __init__(self, root, schema=FIRST_RELEASE + LATER_RELEASES):
        self.root = root
        (root / "uploads").mkdir(parents=True)
        self.database = sqlite3.connect(root / "scriberr.db", isolation_level=None)
        self.database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;" + schema)

    def insert(self, table, **row):
        marks = ", ".join("?" * len(row))
        self.database.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", [*row.values()])

    def job(self, folder="/app/data/uploads/", audio=True, **columns):
        id = str(uuid.uuid4())
        if audio:
            (self.root / f"uploads/{id}.ogg").write_bytes(CLIP.read_bytes())
        row = {"id": id, "status": "completed", "audio_path": f"{folder}{id}.ogg", "transcript": SPOKEN}
        self.insert("transcription_jobs", **row | {"created_at": MADE, "updated_at": CHANGED} | columns)
        return id

    def finish(self, id):
        change = "status = 'completed', transcript = ?, updated_at = '2025-04-01 00:00:00+00:00'"
        self.database.execute(f"UPDATE transcription_jobs SET {change} WHERE id = ?", [SPOKEN, id])

    def files(self):
        paths = [self.root, *self.root.rglob("*")]
        return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in paths}


@pytest.fixture
def scriberr(tmp_path):
    scriberr = Scriberr(tmp_path / "scriberr" / "data")
    yield scriberr
    scriberr.database.close()


@pytest.fixture
def run(tmp_path, scriberr):
    def run(source=scriberr.root, data=tmp_path / "data", status=0):
        done = transcribe("import-scriberr", source, "--data-dir", data, check=False)
        assert done.returncode == status, done.stderr
        return done.stderr

    return run


def listed(server):
    return {job["id"]: job for job in server.http.get(f"{JOBS}/list?limit=100").json()["jobs"]}


def text_of(server, id):
    return server.http.get(f"{JOBS}/{id}/download?format=txt").text


@pytest.mark.parametrize("is_running", [True, False])
def test_a_job_comes_whole_and_scriberrs_folder_is_untouched(scriberr, run, start, is_running):
    id = scriberr.job(title="Zoë's <call>", diarize=True, hf_token="hf_secret")
    mine = {"transcription_job_id": id}
    for name in ["Ann", "Zoë"]:
        scriberr.insert("speaker_mappings", **mine, original_speaker="SPEAKER_00", custom_name=name)
    times = {"started_at": "2025-03-02 09:59:30+01:00", "completed_at": CHANGED}
    scriberr.insert("transcription_job_executions", **mine, **times, status="completed")
    scriberr.insert("notes", transcription_id=id, content="Ring back")
    if not is_running:
        scriberr.database.close()
    before = scriberr.files()
    said = run(scriberr.root.parent)
    assert "1 new" in said and "notes (1)" in said and "warning" not in said
    assert scriberr.files() == before

    server = start.server("--model", TINY)
    job = listed(server)[id]
    assert (job["title"], job["status"], job["notices"]) == ("Zoë's <call>", "completed", [])
    assert (job["created_at"], job["updated_at"]) == ("2025-03-01T09:00:00.123456Z", "2025-03-02T09:00:00Z")
    assert job["parameters"] == {"model": "small", "diarize": True}
    assert text_of(server, id) == "Zoë: Good morning.\nSPEAKER_01: Morning!\n"
    transcript = json.loads(job["transcript"])
    assert (transcript["model_used"], transcript["processing_time"]) == ("large-v3", 30 * 10**9)
    word = {"word": "morning.", "start": 1.5, "end": 2, "score": 0.75, "speaker": "Zoë"}
    assert transcript["word_segments"][1] == word
    assert server.http.get(f"{JOBS}/{id}/audio").content == CLIP.read_bytes()
    assert not any(b"hf_secret" in file.read_bytes() for file in server.data.rglob("*") if file.is_file())


def test_each_kind_of_row_is_brought_or_left_and_a_bad_one_fails_alone(scriberr, run, start, tmp_path):
    (tmp_path / "private.txt").write_text("not Scriberr's")
    cause = "single-track processing failed: transcription failed: no memory"
    relative, windows = scriberr.job("data/uploads/"), scriberr.job("C:\\scriberr\\data\\uploads\\")
    running = scriberr.job(status="processing", transcript=None)
    failed = scriberr.job(status="failed", transcript=None, error_message=cause)
    silent = scriberr.job(audio=False)
    astray = scriberr.job(audio=False, audio_path=str(tmp_path / "private.txt"))
    undated = scriberr.job(created_at="soon", title=b"caf\xe9")
    damaged = scriberr.job(transcript=SPOKEN[:50])
    scriberr.job(id="../escape")
    scriberr.job(id=f"track_{relative}_a.wav_1")
    scriberr.job(deleted_at=CHANGED)
    scriberr.job("data/uploads/quick_transcriptions/", status="processing")
    said = run(status=1)
    assert "7 new" in said and "2 of Scriberr's jobs" in said
    assert f"{damaged} is not imported: its transcript is damaged" in said
    assert len(os.listdir(tmp_path / "data/audio")) == 5 and not os.listdir(tmp_path / "data/incoming")

    server = start.server("--model", TINY)
    jobs = listed(server)
    assert jobs.keys() == {relative, windows, running, failed, silent, astray, undated}
    assert (jobs[failed]["status"], jobs[failed]["error_message"]) == ("failed", cause)
    assert (jobs[undated]["title"], jobs[undated]["created_at"]) == ("caf\ufffd", "2025-03-02T09:00:00Z")
    for id in [silent, astray]:
        assert "audio was not found" in jobs[id]["notices"][0] and "Good morning." in text_of(server, id)
        assert server.http.get(f"{JOBS}/{id}/audio").status_code == 404
    assert jobs[running]["status"] == "uploaded"
    assert server.transcript(server.http.post(f"{JOBS}/{running}/start").json())["words"]


def test_a_second_import_adds_what_is_new_and_undoes_nothing(scriberr, run, start):
    deleted, renamed, silent = scriberr.job(), scriberr.job(), scriberr.job(audio=False)
    waiting, taken_over = (scriberr.job(status="pending", transcript=None) for _ in range(2))
    assert "5 new" in run()
    assert "0 new, 0 updated, 5 imported before" in run()
    server = start.server("--model", TINY)
    assert "stop it for the import" in run(status=2)
    assert server.http.delete(f"{JOBS}/{deleted}").status_code == 200
    for id in [renamed, taken_over]:
        assert server.http.put(f"{JOBS}/{id}/title", json={"title": "Ours"}).status_code == 200
    server.stop(signal.SIGTERM)

    for id in [deleted, renamed, waiting, taken_over]:
        scriberr.finish(id)
    (scriberr.root / f"uploads/{silent}.ogg").write_bytes(CLIP.read_bytes())
    later = scriberr.job()
    assert "1 new, 2 updated, 3 imported before" in run()
    assert "0 new, 0 updated, 6 imported before" in run()
    server = start.server("--model", TINY)
    jobs = listed(server)
    assert jobs.keys() == {renamed, silent, waiting, taken_over, later}
    assert jobs[renamed]["title"] == jobs[taken_over]["title"] == "Ours"
    assert jobs[taken_over]["status"] == "uploaded"
    for id in [waiting, silent]:
        assert jobs[id]["notices"] == [] and "Good morning." in text_of(server, id)
        assert server.http.get(f"{JOBS}/{id}/audio").content == CLIP.read_bytes()


def test_tracks_are_mixed_unless_scriberr_merged_them(scriberr, run, tmp_path):
    merged = scriberr.job(merged_audio_path="data/uploads/project/merged.mp3")
    apart = scriberr.job(audio=False, audio_path="")
    (scriberr.root / "uploads/project").mkdir()
    (scriberr.root / "uploads/project/merged.mp3").write_bytes(b"merged")
    tone = np.rint(4000 * np.sin(np.arange(32_000) / 9)).astype("<i2")
    with wave.open(str(scriberr.root / "uploads/project/a.wav"), "wb") as track:
        track.setparams((1, 2, 16_000, 0, "NONE", ""))
        track.writeframes(tone.tobytes())
    for name, offset in [("a.wav", 0), ("a.wav", 1.5), ("lost.wav", 0)]:
        path = f"/app/data/uploads/project/{name}"
        scriberr.insert("multi_track_files", transcription_job_id=apart, file_path=path, offset=offset)
    assert "only 2 of its 3 tracks" in run()
    assert (tmp_path / f"data/audio/{merged}.mp3").read_bytes() == b"merged"
    with wave.open(str(tmp_path / f"data/audio/{apart}.wav")) as mix:
        heard = np.frombuffer(mix.readframes(10**6), "<i2")
    assert np.array_equal(heard, np.pad(tone, (0, 24_000)) + np.pad(tone, (24_000, 0)))


def test_a_track_that_will_not_decode_is_as_one_that_is_missing(scriberr, run, start):
    partly, wholly = (scriberr.job(audio=False, audio_path="") for _ in range(2))
    shutil.copy(CLIP, scriberr.root / "uploads/good.ogg")
    (scriberr.root / "uploads/bad.wav").write_bytes(b"")
    tracks = [
        (partly, "good.ogg", 0),
        (partly, "bad.wav", 0),
        (partly, "good.ogg", 1e9),
        (wholly, "bad.wav", 0),
    ]
    for id, name, offset in tracks:
        scriberr.insert("multi_track_files", transcription_job_id=id, file_path=name, offset=offset)
        scriberr.insert(
            "speaker_mappings", transcription_job_id=id, original_speaker="SPEAKER_00", custom_name="Ann"
        )
    assert "only 1 of its 3 tracks" in run()
    assert "0 new, 0 updated, 2 imported before" in run()
    server = start.server("--model", TINY)
    assert {id: job["has_audio"] for id, job in listed(server).items()} == {partly: True, wholly: False}
    assert all(text_of(server, id).startswith("Ann: Good morning.") for id in [partly, wholly])


def test_lost_audio_is_brought_again_but_not_expired_audio_and_neither_fails_a_backup(
    scriberr, run, start, tmp_path
):
    data = tmp_path / "data"
    expired = [scriberr.job(), scriberr.job(status="pending", transcript=None)]
    run()
    server = start.server("--model", TINY, "--keep-audio-days", 1)
    until(lambda: not os.listdir(data / "audio"), "the expiry")
    server.stop(signal.SIGTERM)
    lost, silent = scriberr.job(), scriberr.job(audio=False, status="pending", transcript=None)
    run()
    (data / f"audio/{lost}.ogg").unlink()
    for id in [expired[1], silent]:
        scriberr.finish(id)
    assert "0 new, 3 updated, 1 imported before" in run()
    assert "0 new, 0 updated, 4 imported before" in run()
    assert os.listdir(data / "audio") == [f"{lost}.ogg"]
    assert "Jobs: 4, 3 without audio" in transcribe("backup", tmp_path / "copy", "--data-dir", data).stderr


def test_a_database_that_is_named_makes_only_scriberrs_own_folders_scriberrs(scriberr, run):
    home, database = scriberr.root, scriberr.root / "scriberr.db"
    (home / "private.txt").write_text("not Scriberr's")
    id = scriberr.job()
    scriberr.job(audio=False, audio_path="/app/data/private.txt")
    assert "outside it" in run(database, home / "uploads/ours", status=2)
    assert "2 new" in run(database, home / ".local/share/transcribe")
    assert os.listdir(home / ".local/share/transcribe/audio") == [f"{id}.ogg"]


def test_quiet_leaves_only_warnings(scriberr, tmp_path):
    scriberr.insert("notes", transcription_id=scriberr.job(), content="Ring back")
    silent = scriberr.job(audio=False)
    [line] = transcribe(
        "import-scriberr", scriberr.root, "--data-dir", tmp_path / "data", "-q"
    ).stderr.splitlines()
    assert line.startswith(f"warning: job {silent}: its audio was not found")


def test_the_first_releases_database_is_read_under_any_name(run, tmp_path):
    old = Scriberr(tmp_path / "old", FIRST_RELEASE)
    old.job()
    old.database.close()
    assert "1 new" in run((old.root / "scriberr.db").rename(old.root / "mine.sqlite"))


def test_what_is_not_scriberrs_is_refused(scriberr, run, tmp_path):
    before = scriberr.files()
    assert "outside it" in run(data=scriberr.root / "ours", status=2) and scriberr.files() == before
    assert "no scriberr.db" in run(scriberr.root / "uploads", status=1)
    assert "cannot read" in run(tmp_path / "absent", status=1) and not (tmp_path / "data").exists()
    assert "not a database" in run(CLIP, status=1)
    for table, why in [("other", "is not Scriberr's"), ("transcriptions", "a later Scriberr")]:
        Scriberr(tmp_path / table, f"CREATE TABLE {table} (id)").database.close()
        assert why in run(tmp_path / table, status=1)
    assert not os.listdir(tmp_path / "data/incoming")


def test_an_import_that_is_killed_goes_on_while_scriberr_writes(scriberr, run, tmp_path):
    ids, data = {scriberr.job() for _ in range(60)}, tmp_path / "data"
    command = [BINARY, "import-scriberr", scriberr.root, "--data-dir", data]
    with subprocess.Popen(command, env=environment()) as process:
        until(lambda: scriberr.insert("notes", content="more") or any(data.glob("audio/*")), "a first job")
        process.kill()
    run()
    assert {file.stem for file in data.glob("audio/*") if file.read_bytes() == CLIP.read_bytes()} == ids
    assert "0 new, 0 updated, 60 imported before" in run() and not os.listdir(data / "incoming")


def test_a_read_only_folder_is_imported_with_its_log(scriberr, run, tmp_path):
    scriberr.job()
    with SmallDisk(tmp_path) as disk:
        shutil.copytree(scriberr.root, disk.path / "data", ignore=shutil.ignore_patterns("*-shm"))
        subprocess.run(["mount", "-o", "remount,ro", disk.path], check=True)
        assert "1 new" in run(disk.path)


def test_an_import_stops_short_of_filling_the_disk_and_goes_on_later(scriberr, run, tmp_path):
    for _ in range(4):
        (scriberr.root / f"uploads/{scriberr.job()}.ogg").write_bytes(bytes(3 << 20))
    with SmallDisk(tmp_path) as disk:
        data = disk.path / "data"
        (disk.path / "neighbour").write_bytes(bytes(7 << 20))
        assert "too full" in run(data=data, status=1) and not os.listdir(data / "incoming")
        disk.free()
        assert "2 new, 0 updated, 2 imported before" in run(data=data)
