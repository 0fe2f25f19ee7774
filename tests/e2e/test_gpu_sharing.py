"""A server on the mock GPU, beside neighbours and with decisions. The models have random weights."""

import os
import re
import sys

import pytest
from harness import CLIP, HEARING, transcribe, until
from mock_gpu import MIB, Listing, build
from on_mock_gpu import (
    SEMIF,
    SPEECH,
    decide,
    decided_on,
    held_in_a_run,
    in_background,
    is_whole,
    page,
    planned_mib,
    speech,
)

CARD, CONTEXT = 8192, 400
BOTH = ("--model", SPEECH, "--semif-model", SEMIF, "--return-after", 1)

# Takes the place of uv. The CPU's build is the library without its provider. Other packages are left to pip.
INSTALLER = """#!{python}
import sys
from pathlib import Path

if "--target" in sys.argv:
    target, *packages = sys.argv[sys.argv.index("--target") + 1 :]
    if not packages[0].startswith("onnxruntime"):
        sys.exit(1)
    Path(target).mkdir(parents=True)
    for file in Path("{provider}").glob("libonnxruntime*" if "-gpu" in packages[0] else "libonnxruntime.so*"):
        Path(target, file.name).symlink_to(file)
"""


def fetching(gpu, folder):
    """The mock's environment, in which the program chooses and fetches its own build of ONNX Runtime."""
    installer = folder / "bin/uv"
    installer.parent.mkdir()
    installer.write_text(INSTALLER.format(python=sys.executable, provider=build()[0].parent))
    installer.chmod(0o755)
    return gpu.environment | {"ORT_DYLIB_PATH": "", "PATH": f"{installer.parent}:{os.environ['PATH']}"}


def heard_on(server, audio=CLIP):
    transcript = server.transcript(server.upload(audio))
    assert is_whole(transcript)
    return transcript["device"]


def test_a_decision_that_takes_a_running_slices_room_does_not_fail_the_job(mock_gpu, start):
    gpu = mock_gpu(context_mib=700)
    # Room for one slice of the two that the recording has, and for the language model's weights.
    budget = planned_mib(gpu, "--model", SPEECH, "--memory-budget", 800) + 8
    server = start.server(*BOTH, "--memory-budget", budget, "--semif-max-tokens", 8192, env=gpu.environment)
    assert heard_on(server) == "cuda:0"
    with held_in_a_run(gpu, server, HEARING) as job:
        decision = in_background(decide, server, 340)
        until(
            lambda: server.tenant("semif")["waiting"] or decision.done(), "the decision to find no room", 30
        )
    assert decision.result().status_code == 200, decision.result().text
    assert is_whole(server.transcript(job))
    assert gpu.counts().peak_bytes <= budget * MIB


def test_a_server_that_starts_on_a_busy_card_takes_it_when_it_is_free(mock_gpu, start, tmp_path):
    gpu = mock_gpu(mib=CARD, cache=tmp_path / "cache")
    env = fetching(gpu, tmp_path)
    gpu.neighbour(CARD - 100)
    server = start.server(*BOTH, "--cpu-fallback", env=env)
    assert heard_on(server) == "cpu" and gpu.held_mib() == 0

    gpu.neighbour(0)
    until(lambda: speech(server)["device"] == "cuda:0", "speech to take the card", 30)
    assert heard_on(server) == "cuda:0"
    until(lambda: decided_on(server) == "cuda:0", "decisions to take the card", 30)


def test_both_models_leave_the_card_to_a_neighbour_and_come_back(mock_gpu, start):
    gpu = mock_gpu(mib=CARD, context_mib=CONTEXT)
    server = start.server(*BOTH, "--device", "cuda", env=gpu.environment)
    assert heard_on(server) == decided_on(server) == "cuda:0" and gpu.held_mib() > CONTEXT

    gpu.neighbour(CARD - CONTEXT - 100)
    until(lambda: speech(server)["state"] == "aside" and gpu.held_mib() == CONTEXT, "it to leave", 30)
    job = server.upload()
    assert decided_on(server) is None and server.http.get("/ready").status_code == 503
    assert server.job(job)["status"] in ("pending", "processing") and gpu.held_mib() == CONTEXT

    gpu.neighbour(0)
    assert server.transcript(job)["device"] == "cuda:0"
    until(lambda: decided_on(server) == "cuda:0", "decisions to come back", 30)


def test_the_card_is_free_when_step_aside_returns(mock_gpu, start):
    gpu = mock_gpu(context_mib=CONTEXT, handle_mib=8)
    server = start.server(*BOTH, env=gpu.environment)
    assert heard_on(server) == decided_on(server) == "cuda:0"
    transcribe("step-aside", "--server", server.url)
    assert gpu.held_mib() == CONTEXT and decided_on(server) is None
    transcribe("step-aside", "--server", server.url, "--back")
    assert heard_on(server) == decided_on(server) == "cuda:0"


def test_a_running_job_moves_to_the_other_card_and_the_next_comes_back(mock_gpu, start):
    gpu = mock_gpu(cards=2, mib=CARD, context_mib=CONTEXT)
    server = start.server("--model", SPEECH, "--return-after", 1, env=gpu.environment)
    assert heard_on(server) == "cuda:0" and gpu.held_mib(card=1) == 0

    with held_in_a_run(gpu, server, HEARING) as job:
        gpu.neighbour(CARD - gpu.held_mib())
    assert is_whole(server.transcript(job))
    assert gpu.counts(card=1).products > 0 and speech(server)["device"] == "cuda:1"
    until(lambda: gpu.held_mib() == CONTEXT, "the first card to be left", 30)

    gpu.neighbour(0)
    until(lambda: speech(server)["device"] == "cuda:0", "it to come back", 30)
    before = gpu.counts(card=1)
    assert heard_on(server) == "cuda:0" and (gpu.counts(card=1) - before).products == 0


def test_decisions_move_to_the_other_card_and_come_back(mock_gpu, start):
    gpu = mock_gpu(cards=2, mib=CARD, context_mib=CONTEXT)
    server = start.server(*BOTH, env=gpu.environment)
    assert decided_on(server) == "cuda:0"

    gpu.neighbour(CARD - gpu.held_mib())
    until(lambda: decided_on(server) == "cuda:1", "decisions to move", 30)
    until(lambda: gpu.held_mib() == CONTEXT, "the first card to be left", 30)
    assert gpu.counts(card=1).products > 0

    gpu.neighbour(0)
    until(lambda: decided_on(server) == "cuda:0", "decisions to come back", 30)


def test_the_second_card_is_used_without_a_context_on_the_first(mock_gpu, start):
    gpu = mock_gpu(cards=2)
    server = start.server(*BOTH, "--device", "cuda:1", env=gpu.environment)
    assert heard_on(server) == decided_on(server) == "cuda:1"
    transcribe("step-aside", "--server", server.url)
    assert gpu.counts(card=1).products > 0 and gpu.counts(card=0).peak_bytes == 0


@pytest.mark.parametrize("listing", Listing, ids=lambda listing: listing.name.lower())
def test_the_context_is_counted_once_in_a_container_too(mock_gpu, start, listing):
    gpu = mock_gpu(mib=CARD, context_mib=CONTEXT, listing=listing)
    left = 2000
    gpu.neighbour(CARD - left)
    server = start.server("--model", SPEECH, "--device", "cuda", "--keep-free", 0, env=gpu.environment)
    assert heard_on(server) == "cuda:0"
    assert page(server)["cap_bytes"] / MIB == pytest.approx(left, abs=CONTEXT / 4)


def test_the_allocators_limits_sum_to_no_more_than_the_budget(mock_gpu, start):
    gpu, budget = mock_gpu(context_mib=CONTEXT), 2000
    # With conversions and checks behind it, every arena that the server makes stays in use.
    planned_mib(gpu, "--model", SPEECH, "--semif-model", SEMIF, "--memory-budget", budget)
    env = gpu.environment | {"TRANSCRIBE_ORT_LOG": "1"}
    server = start.server(*BOTH, "--memory-budget", budget, "--idle-unload", 0, env=env)
    assert heard_on(server) == decided_on(server) == "cuda:0"
    limits = re.findall(r"Creating BFCArena for Cuda with .* memory limit: (\d+)", server.log())
    assert 0 < sum(map(int, limits)) / MIB <= budget - CONTEXT, limits


def test_a_failed_allocation_is_survived_by_a_job_and_by_a_decision(mock_gpu, start):
    gpu = mock_gpu()
    server = start.server(*BOTH, env=gpu.environment)
    assert heard_on(server) == decided_on(server) == "cuda:0"
    gpu.fail_allocations()
    assert heard_on(server, HEARING) == "cuda:0" and gpu.counts().failed_allocations == 1
    gpu.fail_allocations()
    assert decide(server, 100).status_code == 200 and gpu.counts().failed_allocations == 2


def test_while_every_allocation_fails_requests_are_refused_and_afterwards_they_work(mock_gpu, start):
    gpu = mock_gpu()
    server = start.server(*BOTH, "--device", "cuda", env=gpu.environment)
    assert heard_on(server) == decided_on(server) == "cuda:0"
    gpu.fail_allocations(times=None)
    refused = decide(server, 100)
    assert (refused.status_code, refused.json()["error"]["code"]) == (503, "out_of_memory")
    job = server.upload(HEARING)
    server.said("stepping aside")

    gpu.fail_allocations(times=0)
    assert is_whole(server.transcript(job))
    until(lambda: decided_on(server) == "cuda:0", "decisions to work again", 30)
