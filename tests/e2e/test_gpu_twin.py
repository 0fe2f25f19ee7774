"""35 minutes on the mock GPU with the twin, which has Parakeet v3's shapes and random weights."""

import subprocess
import sys
from concurrent.futures import wait
from functools import partial

import pytest
from harness import ROOT, SMOLLM, looped, undisturbed, until
from mock_gpu import HOME, MIB
from on_mock_gpu import decide, in_background, is_whole, planned_mib

# bench/gpu_guard.py uses this twin and this cache too, so the twin is made and converted once.
TWIN, CACHE = ROOT / "target/bench/twins/transformers", HOME / "cache"
BUDGET, CONTEXT = 2800, 700
# Left to choose, the self-check would convert the twin to f32 as well.
SPEECH = ("--model", TWIN, "--precision", "f16", "--memory-budget", BUDGET)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    if not TWIN.exists():
        subprocess.run([sys.executable, ROOT / "bench/twin.py", TWIN], check=True)
    return looped(tmp_path_factory.mktemp("audio") / "long.wav", 35 * 60)


def test_35_minutes_take_few_launches_and_waits_within_2800_mib(mock_gpu, recording):
    planned_mib(mock_gpu(cache=CACHE, context_mib=CONTEXT), *SPEECH)
    gpu = mock_gpu(cache=CACHE, context_mib=CONTEXT, cudnn=False)
    transcript = undisturbed(recording, "--device", "cuda", *SPEECH, env=gpu.environment)
    run = gpu.counts()

    assert is_whole(transcript) and len(transcript["cuts"]) == 18 and transcript["precision"] == "f16"
    assert run.launches + run.products < 15_000 and run.convolutions == 0, run
    assert run.synchronizations < 300 and run.stalls < 300, run
    assert run.peak_bytes <= BUDGET * MIB


def test_a_long_job_and_every_decision_succeed_under_a_tight_budget_beside_a_neighbour(
    mock_gpu, start, recording
):
    card, keep_free = 8192, 512
    gpu = mock_gpu(cache=CACHE, mib=card, context_mib=CONTEXT)
    models = (*SPEECH, "--semif-model", SMOLLM)
    planned_mib(gpu, *models)
    gpu.reset_peaks()
    flags = ("--device", "cuda", "--keep-free", keep_free, "--return-after", 1)
    server = start.server(*models, *flags, env=gpu.environment)
    gpu.pause()
    job = server.upload(recording)

    def has_ended():
        return server.job(job)["status"] in ("completed", "failed")

    def outcome(decision):
        return "waiting" if server.tenant("semif")["waiting"] else decision.done()

    # The job stops every few hundred launches for a decision to arrive, so they meet every part of the job.
    found_no_room = []
    while until(lambda: gpu.waiting() or has_ended(), "the job's next launch") and not has_ended():
        number = len(found_no_room)
        # The neighbour leaves just the budget, and at times less.
        gpu.neighbour(card - keep_free - BUDGET + (150 if number % 4 == 3 else 0))
        gpu.pause(others_pass=True)
        decision = in_background(decide, server, 2 if number % 3 else 550)
        found_no_room.append(until(partial(outcome, decision), "the decision") == "waiting")
        while not wait([decision], 0.002).done:
            gpu.pause(after=1, others_pass=True)
        assert decision.result().status_code == 200, decision.result().text
        gpu.pause(after=400)

    gpu.resume()
    assert is_whole(server.transcript(job))
    assert len(found_no_room) >= 10 and any(found_no_room), f"this proves nothing: {found_no_room}"
    assert gpu.counts().peak_bytes <= BUDGET * MIB
