"""The patch for Scriberr, and the script that applies it. SCRIBERR_CHECKOUT names a clone with the pin."""

import json
import re
import subprocess
import sys

import pytest
from harness import BINARY, CLIP, JOBS, ROOT, TINY, WAV2VEC2, environment, until
from scriberr_contract import Scriberr, an_hour, begin, check_job, named, ok, run

PIN = json.loads((ROOT / "patches/pin.json").read_text())
STAGES = ["checkout", "hashes", "apply", "build", "embed", "unit", "adapter", "seam", "memory"]


def build(work, source, *args):
    """The exit status, the verdict of each stage, and all that was said."""
    command = [sys.executable, ROOT / "patches/build.py", "--work", work, "--source", source]
    # Go is to use the modules that it has, and fetch none.
    env = environment({"GOPROXY": "off", "GOTOOLCHAIN": "local"})
    done = subprocess.run([*command, "--binary", BINARY, *args], env=env, capture_output=True, text=True)
    verdicts = dict(re.findall(r"^(\w+) +(passed|FAILED|NOT RUN): ", done.stdout, re.MULTILINE))
    assert list(verdicts) == STAGES, done.stdout + done.stderr
    assert f"\n{list(verdicts.values()).count('passed')} passed," in done.stdout
    return done.returncode, verdicts, done.stdout


def test_the_patch_only_inserts_and_each_file_that_it_changes_has_a_hash():
    text = (ROOT / "patches/scriberr.patch").read_text()
    allowed = r"\+.*|diff --git .*|new file mode 100644|--- (a/.*|/dev/null)|@@ -\d+,0 \+[\d,]+ @@"
    assert [line for line in text.splitlines() if not re.fullmatch(allowed, line)] == []
    assert re.findall(r"^--- a/(.*)", text, re.MULTILINE) == list(PIN["sha256"])


def test_a_file_that_differs_from_the_pin_is_not_patched(tmp_path):
    [name] = PIN["sha256"]
    source, content = tmp_path / "source", "// Long enough for git to apply the patch.\n" * 1000
    (source / name).parent.mkdir(parents=True)
    (source / name).write_text(content)
    git = ["git", "-C", source, "-c", "user.name=A", "-c", "user.email=a@example.com"]
    for words in ["init", "-q"], ["add", "."], ["commit", "-qm", "Another version"]:
        subprocess.run([*git, *words], check=True)
    subprocess.run([*git, "apply", "--check", "--unidiff-zero", ROOT / "patches/scriberr.patch"], check=True)

    status, verdicts, _ = build(tmp_path / "work", source, "--commit", "HEAD")
    assert (status, list(verdicts.values())) == (1, ["passed", "FAILED"] + ["NOT RUN"] * 7)
    assert (tmp_path / "work/scriberr" / name).read_text() == content


def test_a_folder_that_the_script_did_not_make_is_left_alone(tmp_path):
    (tmp_path / "scriberr").mkdir()
    (tmp_path / "scriberr/scriberr.db").write_text("mine")
    status, verdicts, _ = build(tmp_path, tmp_path / "no source")
    assert (status, verdicts["checkout"]) == (1, "FAILED")
    assert (tmp_path / "scriberr/scriberr.db").read_text() == "mine"


def test_the_seam_stage_sees_each_fault(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "patches")
    from trials import seam_faults

    def faults(*words, offset=0, slices=2, text=None):
        offsets = {"start_offset": offset, "end_offset": 0}
        entries = [
            {"word": word, "segment": word, "start": at, "end": at + 1} | offsets for word, at in words
        ]
        result = {"word_timestamps": entries, "segment_timestamps": entries, "num_chunks": slices}
        return seam_faults(result | {"transcription": text or " ".join(word for word, _ in words)}, 5)

    assert faults(("a", 0), ("a", 2)) == []
    assert faults(("a", 0), ("a", 0.1), ("b", 3)) == ["a word is there twice"]
    assert faults(("a", 0)) == ["a stretch of speech has no words"]
    assert faults(("a", 2), ("b", 1)) == ["times run backwards"]
    assert faults(("a", 2), offset=5.0) == ["an offset is not an integer"]
    assert faults(("a", 2), slices=1, text="a b") == ["the recording was not cut", "the segments lack words"]


@pytest.mark.slow
def test_the_patch_applies_to_the_pin_and_its_command_line_works(tmp_path):
    source = named("SCRIBERR_CHECKOUT", "a clone of Scriberr")
    (pages := tmp_path / "pages").mkdir()
    (pages / "index.html").touch()
    status, verdicts, said = build(tmp_path, source, "--pages", pages, "--model", WAV2VEC2, "--seconds", "60")
    assert [verdicts[it] for it in ("checkout", "hashes", "apply", "seam", "memory")] == ["passed"] * 5, said
    # The others need Go, and most of them its modules.
    assert status == (3 if "NOT RUN" in verdicts.values() else 0), said

    # A second run starts afresh, and the memory stage can fail.
    _, verdicts, said = build(
        tmp_path, source, "--pages", pages, "--model", TINY, "--seconds=9", "--budget=9"
    )
    assert (verdicts["apply"], verdicts["memory"]) == ("passed", "FAILED"), said
    assert "over the budget" in said


@pytest.mark.slow
@pytest.mark.parametrize("way", ["stand-in", "patch"])
def test_scriberr_runs_and_cancels_its_jobs_with_transcribe(start, tmp_path, way):
    if way == "patch":
        program = named("SCRIBERR_PATCHED_PROGRAM", "what patches/build.py built")
        # A uv that says yes to the other models' probes, and could not transcribe.
        (tmp_path / "uv").symlink_to("/bin/true")
        server = Scriberr(tmp_path, program, {"PATH": f"{tmp_path}:{environment()['PATH']}"})
    else:
        server = Scriberr(tmp_path, named("SCRIBERR_PROGRAM", "a build of Scriberr"))
    start.started.append(server)
    check_job(run(server.connect(), CLIP), "completed", "transcript")

    def engines():
        children = ["ps", "-wwo", "args=", "--ppid", str(server.process.pid)]
        lines = subprocess.run(children, capture_output=True, text=True).stdout.splitlines()
        return [line for line in lines if " scriberr --project " in line]

    job = begin(server, server.upload(an_hour(tmp_path / "long.mp3"), "upload"))
    until(lambda: "transcribed" in ok(server.http.get(f"{JOBS}/{job['id']}/logs"))["content"], "progress")
    assert engines()[0].endswith("--chunk-len 300")
    ok(server.http.post(f"{JOBS}/{job['id']}/kill"))
    until(lambda: not engines(), "the engine to end")
    assert server.wait(job)["status"] == "failed"
