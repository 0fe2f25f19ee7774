import signal

import pytest
from harness import BINARY, Process, Server, looped

pytest.register_assert_rewrite("scriberr_contract")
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

    def close(self):
        for process in self.started:
            process.stop()
            assert "panicked" not in process.log(), process.log()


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
