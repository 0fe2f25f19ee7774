"""Commands on the mock GPU, with injected faults. The models have random weights."""

import json

import pytest
from harness import CLIP, HEARING, ROOT, TINY, transcribe, undisturbed
from mock_gpu import ATTENTION, Fault
from on_mock_gpu import SPEECH, is_whole, planned_mib


def heard(gpu, audio=CLIP, *flags, model=SPEECH):
    return undisturbed(audio, "--device", "cuda", "--model", model, *flags, env=gpu.environment)


def fused_launches(gpu):
    return sum(count for name, count in gpu.kernels().items() if ATTENTION in name)


@pytest.mark.parametrize("model", [SPEECH, TINY], ids=["ctc", "tdt"])
def test_parakeet_needs_no_cudnn_and_its_attention_is_fused(mock_gpu, tmp_path, model):
    gpu = mock_gpu(cudnn=False, trace=True, cache=tmp_path / "cache")
    assert heard(gpu, model=model)["precision"] == "f16"
    assert gpu.counts().products > 0 and gpu.counts().convolutions == 0 and fused_launches(gpu) > 0


@pytest.mark.parametrize("model", ["llama", "qwen-text"])
def test_decisions_need_no_cudnn(mock_gpu, model):
    gpu, fixtures = mock_gpu(cudnn=False), ROOT / "tests/fixtures/semif"
    flags = ("--input", fixtures / "rows.jsonl", "--model", fixtures / model, "--device", "cuda")
    results = transcribe("decide", *flags, env=gpu.environment).stdout.splitlines()
    assert {json.loads(result)["model"]["device"] for result in results} == {"cuda:0"}
    assert gpu.counts().products > 0


def test_wav2vec2_runs_its_convolutions_on_the_card(mock_gpu):
    gpu = mock_gpu()
    assert heard(gpu, model=ROOT / "tests/fixtures/wav2vec2-base")["device"] == "cuda:0"
    assert gpu.counts().convolutions > 0


def test_a_second_start_does_not_warm_up_again(mock_gpu, tmp_path):
    gpu = mock_gpu(cache=tmp_path / "cache")
    plan = planned_mib(gpu, "--model", SPEECH)
    first = gpu.counts()
    assert planned_mib(gpu, "--model", SPEECH) == plan
    second = gpu.counts() - first
    assert first.products > 0 and second.products == 0


@pytest.mark.parametrize(
    "fault", [Fault.NAN, Fault.WRONG, Fault.LAUNCH], ids=lambda fault: fault.name.lower()
)
def test_the_plain_graph_takes_over_from_a_fused_one_that_is_faulty(mock_gpu, tmp_path, fault):
    gpu = mock_gpu(cache=tmp_path / "cache")
    gpu.inject(fault, ATTENTION)
    assert is_whole(heard(gpu))
    first = gpu.counts()
    assert first.faults > 0

    # The verdict is kept, so the fused kernel is not tried again.
    transcript = heard(gpu)
    assert is_whole(transcript) and (transcript["device"], transcript["precision"]) == ("cuda:0", "f16")
    assert (gpu.counts() - first).faults == 0


def test_a_card_that_runs_no_kernel_is_an_error_if_named_and_else_left_for_the_cpu(mock_gpu, tmp_path):
    gpu = mock_gpu(cache=tmp_path / "cache")
    gpu.inject(Fault.LAUNCH)
    named = transcribe(CLIP, "--model", SPEECH, "--device", "cuda", env=gpu.environment, check=False)
    assert named.returncode == 1 and "CUDA" in named.stderr and not named.stdout, named.stderr
    assert undisturbed(CLIP, "--model", SPEECH, env=gpu.environment)["device"] == "cpu"


def test_a_command_survives_a_failed_allocation_in_its_last_run(mock_gpu):
    gpu = mock_gpu()
    planned_mib(gpu, "--model", SPEECH)
    before = gpu.counts()
    heard(gpu, HEARING)
    gpu.fail_allocations(after=(gpu.counts() - before).allocations - 1)
    assert is_whole(heard(gpu, HEARING)) and gpu.counts().failed_allocations == 1


@pytest.mark.parametrize(
    ("settings", "cause"), [({"capability": (3, 7)}, "too old"), ({"cuda": (11, 4)}, "only CUDA 11.4")]
)
def test_a_card_that_no_build_supports_is_refused_with_the_cause(mock_gpu, settings, cause):
    env = mock_gpu(**settings).environment | {"ORT_DYLIB_PATH": ""}
    refused = transcribe(CLIP, "--model", SPEECH, "--device", "cuda", env=env, check=False)
    assert refused.returncode == 1 and cause in refused.stderr
