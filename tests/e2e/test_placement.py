"""What is fetched for a GPU, and a card that fails or has a large context. All on the mock GPU."""

import os
import sys

import pytest
from harness import CLIP, ROOT, transcribe, undisturbed, until
from mock_gpu import MIB, Fault, Listing, build
from on_mock_gpu import SEMIF, SPEECH, decided_on, page, speech

WAV2VEC2 = ROOT / "tests/fixtures/wav2vec2-base"
BOTH = ("--model", SPEECH, "--semif-model", SEMIF, "--return-after", 1)

# Stands in for uv, and notes what is asked for. NVIDIA's libraries are the mock's; the rest is left to pip.
INSTALLER = """#!{python}
import sys
from pathlib import Path

if "--target" in sys.argv:
    target, *packages = sys.argv[sys.argv.index("--target") + 1 :]
    names = [package.partition("==")[0] for package in packages]
    with open("{log}", "a") as log:
        print(*names, file=log)
    files = {{
        "onnxruntime": Path("{provider}").glob("libonnxruntime.so*"),
        "onnxruntime-gpu": [*Path("{provider}").glob("libonnxruntime*"), Path("{mock}/libcudart.so.13")],
        "nvidia-cudnn-cu13": [Path("{mock}/cudnn/libcudnn.so.9")],
    }}.get(names[0]) or sys.exit(1)
    Path(target).mkdir(parents=True)
    for file in files:
        Path(target, file.name).symlink_to(file)
"""


class Bare:
    """A machine with no cuDNN and an empty cache, on which the program fetches its own libraries."""

    def __init__(self, mock_gpu, folder):
        self.gpu = mock_gpu(cudnn=False, cache=folder / "cache")
        installer, self.log = folder / "bin/uv", folder / "fetched"
        installer.parent.mkdir()
        runtime, mock = build()
        installer.write_text(
            INSTALLER.format(python=sys.executable, log=self.log, provider=runtime.parent, mock=mock)
        )
        installer.chmod(0o755)
        path = f"{installer.parent}:{os.environ['PATH']}"
        self.env = self.gpu.environment | {"ORT_DYLIB_PATH": "", "PATH": path}

    def fetched(self):
        """The packages that were asked for since the last call."""
        self.log.touch()
        names = self.log.read_text()
        self.log.unlink()
        return names


@pytest.fixture
def bare(mock_gpu, tmp_path):
    return Bare(mock_gpu, tmp_path)


def heard_on(server):
    return server.transcript(server.upload(CLIP))["device"]


def test_cudnn_is_fetched_only_for_a_model_that_needs_it_even_after_another_has_run(bare, start):
    start.server(*BOTH, "--device", "cuda", env=bare.env).stop()
    fetched = bare.fetched()
    assert "onnxruntime-gpu" in fetched and not any(name in fetched for name in ["cudnn", "cufft", "jitlink"])

    # Decisions are warmed up first, and the provider looks for cuDNN only once.
    qwen = ROOT / "tests/fixtures/semif/qwen-text"
    server = start.server("--model", WAV2VEC2, "--semif-model", qwen, "--device", "cuda", env=bare.env)
    assert heard_on(server) == "cuda:0" and bare.gpu.counts().convolutions > 0
    assert bare.fetched() == "nvidia-cudnn-cu13\n"


@pytest.mark.parametrize("model", [SPEECH, WAV2VEC2], ids=["parakeet", "wav2vec2"])
@pytest.mark.parametrize("neighbour", [0, 24_000], ids=["free", "busy"])
def test_after_a_pull_the_card_is_used_with_no_download(bare, model, neighbour):
    bare.gpu.neighbour(neighbour)
    transcribe("pull", model, "--semif-model", SEMIF, env=bare.env)
    assert ("cudnn" in bare.fetched()) == (model == WAV2VEC2)
    bare.gpu.neighbour(0)
    assert undisturbed(CLIP, "--model", model, env=bare.env)["device"] == "cuda:0" and not bare.fetched()


def test_a_server_goes_on_on_the_cpu_while_its_card_fails(mock_gpu, start):
    gpu = mock_gpu()
    server = start.server(*BOTH, env=gpu.environment)
    assert heard_on(server) == decided_on(server) == "cuda:0"
    gpu.inject(Fault.LAUNCH)
    assert heard_on(server) == decided_on(server) == "cpu"
    gpu.inject(Fault.NONE)
    until(lambda: speech(server)["device"] == decided_on(server) == "cuda:0", "both to come back", 30)
    assert heard_on(server) == "cuda:0"


def test_a_server_starts_on_the_cpu_if_its_card_fails_unless_the_card_was_named(mock_gpu, start):
    gpu = mock_gpu()
    gpu.inject(Fault.LAUNCH)
    server = start.server(*BOTH, env=gpu.environment)
    assert heard_on(server) == decided_on(server) == "cpu"
    flags = ("--device", "cuda", "--port", 0, "--data-dir", start.folder / "named")
    named = transcribe("serve", *BOTH, *flags, env=gpu.environment, check=False, timeout=180)
    assert named.returncode == 1 and "CUDA" in named.stderr, named.stderr


def test_a_card_with_no_room_for_a_context_is_waited_for(mock_gpu, start):
    # The ledger expects 700 MiB, and so takes the card to have room.
    gpu = mock_gpu(mib=8192, context_mib=3500)
    gpu.neighbour(5000)
    server = start.server(*BOTH, env=gpu.environment)
    assert "cannot make a CUDA context" in server.log() and decided_on(server) is None
    job = server.upload(CLIP)
    gpu.neighbour(0)
    assert server.transcript(job)["device"] == decided_on(server) == "cuda:0"


@pytest.mark.parametrize("listing", Listing, ids=lambda listing: listing.name.lower())
def test_a_context_that_is_larger_than_its_allowance_comes_out_of_the_budget(mock_gpu, start, listing):
    gpu = mock_gpu(context_mib=1200, listing=listing)
    server = start.server("--model", SPEECH, "--memory-budget", 2000, env=gpu.environment)
    assert heard_on(server) == "cuda:0" and page(server)["overhead_bytes"] == 1200 * MIB
    flags = ("--model", SPEECH, "--device", "cuda", "--memory-budget", 1100)
    refused = transcribe(CLIP, *flags, env=gpu.environment, check=False)
    assert refused.returncode == 1 and "the memory budget is 1100 MiB" in refused.stderr, refused.stderr


def test_handles_that_are_made_after_the_context_count_too(mock_gpu, start):
    gpu = mock_gpu(context_mib=600, handle_mib=100)
    server = start.server("--model", SPEECH, "--idle-unload", 0, env=gpu.environment)
    assert heard_on(server) == "cuda:0"
    # Those of one run are gone by its end, so only some of the handles are held between runs.
    overhead = page(server)["overhead_bytes"] / MIB
    assert overhead > 700 and overhead % 100 == 0 and overhead <= gpu.held_mib()
