"""Decisions on the mock GPU, which computes nothing. The models have random weights."""

import json
import re

import pytest
from harness import ROOT, transcribe
from mock_gpu import ATTENTION, MIB, Fault
from on_mock_gpu import OPTIONS, SPEECH

FIXTURES = ROOT / "tests/fixtures/semif"
CONTEXT = 700
DELTA = "GatedDeltaNet"


def questions(count):
    return [{"id": str(row), "question": f"Is it over {row}?", "options": OPTIONS} for row in range(count)]


def decide(gpu, model, *flags, digits=300, rows=3, check=True):
    """One shared call by the command. Each digit of the state is a token."""
    lines = "\n".join(json.dumps(row | {"state": "7" * digits}) for row in questions(rows))
    flags = ("--input", "-", "--mode", "shared", "--model", FIXTURES / model, "--device", "cuda", *flags)
    return transcribe("decide", *flags, env=gpu.environment, input=lines, check=check)


def launches(gpu, kernel):
    return sum(count for name, count in gpu.kernels().items() if kernel in name)


def test_any_length_takes_the_fused_kernels_once_they_are_checked(mock_gpu, tmp_path):
    gpu = mock_gpu(trace=True, cudnn=False, cache=tmp_path / "cache")
    assert "runs as the fused graph" in decide(gpu, "qwen").stderr
    plain = launches(gpu, "softmax"), launches(gpu, "LinearAttention")
    for digits in (301, 302, 307):
        before = launches(gpu, ATTENTION), launches(gpu, DELTA)
        assert "self-check" not in decide(gpu, "qwen", digits=digits).stderr
        # Two layers of each kind, in one pass for the prefix and one for the rows.
        assert (launches(gpu, ATTENTION), launches(gpu, DELTA)) == (before[0] + 4, before[1] + 4)
    assert all(plain) and (launches(gpu, "softmax"), launches(gpu, "LinearAttention")) == plain


@pytest.mark.parametrize(
    ("fault", "kernel"), [(Fault.WRONG, ATTENTION), (Fault.NAN, DELTA), (Fault.LAUNCH, ATTENTION)]
)
def test_a_faulty_fused_kernel_is_given_up_for_good(mock_gpu, tmp_path, fault, kernel):
    gpu = mock_gpu(cudnn=False, cache=tmp_path / "cache")
    gpu.inject(fault, kernel)
    first = decide(gpu, "qwen")
    struck = gpu.counts().faults
    assert "runs as the plain graph" in first.stderr and first.stderr.count("converting") == 1
    assert "self-check" not in decide(gpu, "qwen").stderr
    assert gpu.counts().faults == struck > 0


@pytest.mark.parametrize("model", ["llama", "qwen"])
def test_the_past_stays_on_the_card_under_a_lease_and_then_goes_back(mock_gpu, start, model):
    gpu = mock_gpu(context_mib=CONTEXT)
    server = start.server("--model", SPEECH, "--semif-model", FIXTURES / model, env=gpu.environment)

    def call(digits):
        """Its counts, and afterwards the bytes that are leased for the prefix and that the card holds."""
        before, body = gpu.counts(), {"state": "7" * digits, "decisions": questions(3)}
        assert server.http.post("/decide/shared", json=body).status_code == 200
        return gpu.counts() - before, server.tenant("semif")["cache_bytes"], gpu.held_mib() * MIB

    _, small_lease, small_held = call(1)
    first, lease, held = call(3500)
    assert lease > MIB and held - small_held == lease - small_lease
    assert first.downloads == 1 and first.download_bytes < 1024

    again, *after = call(3500)
    assert after == [lease, held] and again.products < first.products and again.upload_bytes < lease / 4
    assert call(1)[1:] == (small_lease, small_held)

    call(3500)
    transcribe("step-aside", "--server", server.url)
    assert gpu.held_mib() == CONTEXT


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
@pytest.mark.parametrize("model", ["llama", "qwen"])
def test_the_least_budget_that_is_accepted_is_enough(mock_gpu, model, dtype):
    gpu, budget = mock_gpu(context_mib=CONTEXT), CONTEXT + 1

    def attempt():
        return decide(
            gpu, model, "--dtype", dtype, "--memory-budget", budget, digits=3500, rows=9, check=False
        )

    while (done := attempt()).returncode:
        needed = int(re.search(r"needs (\d+) MiB", done.stderr)[1])
        assert needed > budget, done.stderr
        budget = needed
    assert "memory ran short" not in done.stderr and gpu.counts().peak_bytes <= budget * MIB
