import platform
import signal

import pytest
import speaker_weights
from broker import Broker
from harness import BINARY, RELEASES, ROOT, Process, Server, dialogue, looped, skip_loudly, transcribe
from mock_gpu import MockGpu

pytest.register_assert_rewrite("browsers", "scriberr_contract")
from browsers import browser, visit  # noqa: E402, F401
from scriberr_contract import api  # noqa: E402, F401


def pytest_sessionstart():
    # A shell's background job ignores Ctrl-C, and the processes that we start would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if not BINARY.exists():
        pytest.exit(f"There is no {BINARY}: run `cargo build` first.", 1)


class Starter:
    """Starts processes, and kills what is left of them at the end."""

    def __init__(self, folder):
        self.folder, self.started = folder, []

    def log(self):
        return self.folder / f"process-{len(self.started)}.log"

    def process(self, *args, **options):
        self.started.append(Process(self.log(), *args, **options))
        return self.started[-1]

    def server(self, *args, data=None, **options):
        """A server that is ready. A second one with the same `data` is a restart."""
        self.started.append(Server(self.log(), data or self.folder / "data", *args, **options))
        return self.started[-1].connect()

    def worker(self, url, *args, env=None, **options):
        """A worker that is ready, and logs each slice that it takes."""
        env = {"TRANSCRIBE_LOG": "debug"} | (env or {})
        process = self.process("worker", "--nats", url, *args, env=env, **options)
        process.said("ready for slices")
        return process

    def close(self):
        for process in self.started:
            process.stop()
            assert "panicked" not in process.log(), process.log()


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path) as broker:
        yield broker


@pytest.fixture
def start(tmp_path):
    starter = Starter(tmp_path)
    yield starter
    starter.close()


@pytest.fixture(scope="module")
def start_for_module(tmp_path_factory):
    starter = Starter(tmp_path_factory.mktemp("module"))
    yield starter
    starter.close()


@pytest.fixture(scope="session")
def long_audio(tmp_path_factory):
    """Ten minutes of synthetic speech. In slices of 10 s, the tiny model takes some seconds over it."""
    return looped(tmp_path_factory.mktemp("audio") / "long.flac", 600)


@pytest.fixture(scope="session")
def speaker_models():
    """A folder for --speaker-models, with the real weights."""
    return speaker_weights.fetched()


@pytest.fixture(scope="session")
def conversation(tmp_path_factory):
    """20 s of synthetic speech, in which a high voice and a low one take turns of 5 s."""
    return dialogue(tmp_path_factory.mktemp("audio") / "conversation.wav", "high", "low", "high", "low")


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    """The folder of what one release offered and stored."""
    return request.param


@pytest.fixture(scope="session")
def parakeet():
    """Settings for a cache that holds the default model, a download of 2.5 GB.

    Other tests count on that model being absent from theirs. Only a refusal skips: a hub that is out of reach
    may well have the model, so that is a failure.
    """
    cache = {"TRANSCRIBE_CACHE": str(ROOT / "target/tmp/cache-parakeet")}
    done = transcribe("pull", env=cache, check=False)
    if done.returncode and "the hub refused" in done.stderr:
        skip_loudly(f"The real Parakeet has not been tested: {done.stderr.splitlines()[-1]}")
    assert done.returncode == 0, done.stderr
    return cache


@pytest.fixture
def mock_gpu(tmp_path, tmp_path_factory):
    """Makes a machine with the mock GPU. Unless it is given a cache, it has that of this run of tests."""
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        skip_loudly("The mock GPU needs Linux on x86-64, so the GPU path has not been tested.")
    cache = tmp_path_factory.getbasetemp() / "mock-gpu-cache"
    return lambda **settings: MockGpu(tmp_path / "gpu", **{"cache": cache} | settings)
