"""A list of files that is given again, and the receipts by which it goes on."""

import fcntl
import itertools
import json
import os
import platform
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from harness import CLIP, ROOT, TINY, skip_loudly, transcribe
from stored import receipt_of
from unprivileged import unprivileged

OTHER = ROOT / "src/audio/tests/files/mono.flac"
DAY = 24 * 3600


def tiny(*args, **options):
    return transcribe(*args, "--model", TINY, **options)


def recordings(folder, names="ab", source=CLIP):
    folder.mkdir(exist_ok=True)
    return [shutil.copy(source, folder / f"{name}.ogg") for name in names]


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture(scope="module")
def killer(tmp_path_factory):
    if platform.system() != "Linux":
        skip_loudly("Killing a run between its writes needs Linux, so lists were not tested for that.")
    library = tmp_path_factory.mktemp("killer") / "kill_at_sync.so"
    source = Path(__file__).with_name("kill_at_sync.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    return lambda call: {"LD_PRELOAD": str(library), "KILL_AT_SYNC": str(call)}


def resumes_after_every_kill(tmp_path, killer, prepare, *flags):
    """`prepare` fills a folder and gives its recordings."""
    tiny(*prepare(tmp_path / "undisturbed"), *flags)
    for call in itertools.count(1):
        files = prepare(tmp_path / str(call))
        if tiny(*files, *flags, env=killer(call), check=False).returncode == 0:
            break
        assert "kept" not in tiny(*files, *flags).stderr
        assert contents(tmp_path / str(call)) == contents(tmp_path / "undisturbed"), call
    assert call > 2


def test_a_transcript_is_never_left_without_its_receipt(tmp_path, killer):
    resumes_after_every_kill(tmp_path, killer, lambda folder: recordings(folder, "a"), "-f", "txt,srt")


@pytest.mark.slow
def test_a_list_resumes_after_a_kill_at_each_write_of_new_and_replaced_transcripts(tmp_path, killer):
    def one_changed_and_one_new(folder):
        tiny(*recordings(folder, "a", OTHER), "-f", "txt,srt")
        return recordings(folder)

    resumes_after_every_kill(tmp_path, killer, one_changed_and_one_new, "-f", "txt,srt")


def test_only_the_temporary_files_of_the_dead_are_cleared(tmp_path):
    dead, live, other = (tmp_path / name for name in [".transcribe-a.tmp", ".transcribe-b.tmp", ".c.tmp"])
    dead.touch()
    other.touch()
    with live.open("w") as writing:
        fcntl.flock(writing, fcntl.LOCK_EX)
        tiny(CLIP, "-o", tmp_path / "out.txt")
    assert [file.exists() for file in (dead, live, other)] == [False, True, True]


def test_neither_a_correction_nor_someones_notes_stop_the_rest(tmp_path):
    tiny(*recordings(tmp_path, "ab"))
    (tmp_path / "a.txt").write_text("corrected")
    files = [tmp_path / "a.ogg", tmp_path / "b.ogg", *recordings(tmp_path, "c")]
    assert "a.txt is kept, since it has been edited" in tiny(*files).stderr and (tmp_path / "c.txt").exists()

    (tmp_path / "notes.txt").write_text("mine")
    done = tiny(*files, *recordings(tmp_path, ["notes", "d"]), check=False)
    assert done.returncode == 1 and "notes.txt is kept" in done.stderr and "--overwrite" not in done.stderr
    assert "1 of 5 files failed" in done.stderr and (tmp_path / "d.txt").exists()
    assert [(tmp_path / name).read_text() for name in ["a.txt", "notes.txt"]] == ["corrected", "mine"]


def test_notes_beside_a_lone_recording_are_refused_with_no_advice_to_overwrite_them(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    done = tiny(*recordings(tmp_path, ["notes"]), "-o", tmp_path, check=False)
    assert done.returncode == 2 and "notes.txt is kept" in done.stderr and "--overwrite" not in done.stderr


@pytest.mark.parametrize("has_folder", [False, True])
def test_a_pattern_that_takes_in_the_transcripts_goes_on(tmp_path, has_folder):
    def everything(*flags, **options):
        return tiny(*sorted(os.listdir(tmp_path)), *flags, cwd=tmp_path, **options)

    recordings(tmp_path)
    if has_folder:
        (tmp_path / "folder").mkdir()
    everything()
    (tmp_path / "b.txt").unlink()
    assert "passing over 1 transcript among" in everything().stderr
    everything("-f", "srt")
    everything("--overwrite")
    assert {file.name for file in tmp_path.glob("*.*")} == {
        f"{name}.{kind}" for name in "ab" for kind in ["ogg", "txt", "srt"]
    }

    recordings(tmp_path, ["notes", "z"])
    (tmp_path / "notes.txt").write_text("mine")
    assert "notes.txt is kept" in everything(check=False).stderr and (tmp_path / "z.txt").exists()
    assert (
        everything("--overwrite", check=False).returncode and (tmp_path / "notes.txt").read_text() == "mine"
    )


def test_a_finished_transcript_may_be_read_only(tmp_path):
    tiny(*recordings(tmp_path))
    (tmp_path / "a.txt").chmod(0o444)
    files, binary = [tmp_path / "a.ogg", *recordings(tmp_path, "c")], unprivileged(tmp_path)
    assert "a.ogg is done already" in tiny(*files, binary=binary).stderr and (tmp_path / "c.txt").exists()
    refused = tiny(*files, "--overwrite", binary=binary, check=False).stderr
    assert "cannot write" in refused and "using" not in refused


def test_a_receipt_expires_only_long_after_its_transcript_has_gone(tmp_path):
    ages = {"present": 91, "gone": 91, "lately-gone": 89, "unknown": 91}
    tiny(*recordings(tmp_path, ages))
    receipts = {name: receipt_of(tmp_path / f"{name}.txt") for name in ages}
    pathless = {
        key: value for key, value in json.loads(receipts["unknown"].read_text()).items() if key != "path"
    }
    receipts["unknown"].write_text(json.dumps(pathless))
    for name, days in ages.items():
        os.utime(receipts[name], (0, time.time() - days * DAY))
        if name != "present":
            (tmp_path / f"{name}.txt").unlink()
    tiny(CLIP, "-o", tmp_path / "other.txt")
    assert [name for name, receipt in receipts.items() if not receipt.exists()] == ["gone"]
