"""The same command goes on from where it was stopped."""

import json
import random
import re
import signal
import time
from pathlib import Path

import pytest
from harness import TINY, WAV2VEC2, environment, looped, transcribe, undisturbed, until

CHECKPOINTS = Path(environment()["TRANSCRIBE_CACHE"]) / "v1/checkpoints"
SLICED = ("--model", TINY, "--slice", "10")


def checkpoints(audio):
    return list(CHECKPOINTS.glob(f"{audio.stat().st_size}-*"))


def slices(audio):
    return [line for file in checkpoints(audio) for line in file.read_text().splitlines() if line]


def stopped(start, audio, *args, how=signal.SIGINT):
    for file in checkpoints(audio):
        file.unlink()
    process = start.process(audio, *args)
    until(lambda: len(slices(audio)) >= 8, "a checkpoint")
    assert process.stop(how) == -how


def test_after_ctrl_c_it_resumes_under_any_name_and_then_removes_the_checkpoint(start, long_audio, tmp_path):
    expected, out = undisturbed(long_audio, *SLICED), tmp_path / "out.json"
    stopped(start, long_audio, *SLICED, "-o", out)
    assert not out.exists()
    done, renamed = len(slices(long_audio)), tmp_path / "renamed.flac"
    renamed.hardlink_to(long_audio)
    assert f"resuming from a checkpoint of {done} slices" in transcribe(renamed, *SLICED, "-o", out).stderr
    assert json.loads(out.read_text()) == expected and not checkpoints(long_audio)


def test_a_damaged_or_stale_checkpoint_is_not_believed(start, long_audio):
    expected = undisturbed(long_audio, *SLICED)
    stopped(start, long_audio, *SLICED, how=signal.SIGKILL)
    assert "resuming" not in transcribe(long_audio, *SLICED, "--precision", "f32").stderr
    [file] = checkpoints(long_audio)
    file.write_text(file.read_text().replace('[["', '[["x', 2)[:-9])
    done = transcribe(long_audio, *SLICED, "-f", "json")
    assert "a checkpoint is damaged" in done.stderr and json.loads(done.stdout) == expected


@pytest.mark.slow
def test_twenty_kills_cost_only_the_slices_in_flight(start, tmp_path):
    audio, out, chance = looped(tmp_path / "audio.flac", 480), tmp_path / "out.json", random.Random(6)
    real = ("--model", WAV2VEC2, "--slice", "10")
    began = time.monotonic()
    expected = undisturbed(audio, *real)
    whole, kept = time.monotonic() - began, []
    for _ in range(20):
        process = start.process(audio, *real, "-o", out)
        # Up to two slices and part of a third. By the clock, a fast CPU would finish.
        wanted = len(kept) + chance.randrange(3)
        until(lambda wanted=wanted: len(slices(audio)) >= wanted, "more slices")
        time.sleep(chance.uniform(0, whole / len(expected["cuts"])))
        assert process.stop() == -9
        # A slice that was done again would be there twice.
        now = slices(audio)
        assert now[: len(kept)] == kept and len(set(now)) == len(now)
        kept = now
    resumed = re.search(r"checkpoint of (\d+) slices", transcribe(audio, *real, "-o", out).stderr)
    print(f"{resumed[1]} of {len(expected['cuts']) + 1} slices were done across the kills")
    assert int(resumed[1]) == len(kept) > 10 and json.loads(out.read_text()) == expected
