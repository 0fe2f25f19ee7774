"""The mock GPU: NVIDIA's libraries as tests/mock_gpu/ plays them, under ONNX Runtime's real CUDA provider.

It computes nothing. It shows what is placed, allocated, launched, copied and waited for, and what the host's
own work costs. Name the model by its folder, since the self-check rightly refuses a named one here. Needs
Linux on x86-64, pip and a C compiler.

From a shell, the second command prints the counts:

    eval "$(python bench/mock_gpu.py /tmp/gpu)" && transcribe talk.wav --device cuda --model FOLDER
    python bench/mock_gpu.py /tmp/gpu --counts

From Python, every setting may be changed and every count read while the program runs:

    gpu = MockGpu(folder, cards=2, mib=8192)
    process = subprocess.Popen(command, env=os.environ | gpu.environment)
    gpu.neighbour(7000, card=0)
    gpu.fail_allocations(after=3)
    gpu.inject(Fault.NAN, ATTENTION)
    print(gpu.counts(card=1).launches, gpu.held_mib(card=1))

A copy of up to 4 KiB can be read back, and any other download that small is zeros. A larger one is fixed
noise, f32 with mean 0 and deviation 1, on which the twin's decoder emits tokens at its usual rate. Rows of
Parakeet v3's logits say about 6 tokens a second. With no arguments, this script only fetches and builds.
"""

import argparse
import ctypes
import fcntl
import hashlib
import json
import mmap
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from enum import IntEnum
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCE = ROOT / "tests/mock_gpu"
HOME = ROOT / "target/mock-gpu"
CHECKS_CACHE = ROOT / "target/tmp/cache"
MIB = 2**20
# A part of the name of CUTLASS's fused attention kernel.
ATTENTION = "attention_kernel"

# The CUDA runtime's headers include this package's.
CRT_HEADERS = "nvidia-cuda-crt==13.5.79"
CORE = "libmockgpu.so"
LIBRARIES = {
    CORE: ["state.c", "cards.c", "work.c"],
    "libcuda.so.1": ["driver.c"],
    "libnvidia-ml.so.1": ["nvml.c"],
    "libcudart.so.13": ["runtime.c", "runtime_rest.c", "memory.c", "copies.c", "results.c", "kernels.c"],
    "libcublas.so.13": ["cublas.c"],
    "libcublasLt.so.13": ["cublas.c"],
    "libcurand.so.10": [],
    "cudnn/libcudnn.so.9": ["cudnn.c"],
}


class Fault(IntEnum):
    NONE = 0
    # Downloads are NaN, from the launch to the end of its run.
    NAN = 1
    # They are other noise than usual.
    WRONG = 2
    # The launch fails.
    LAUNCH = 3


class Listing(IntEnum):
    """How NVML lists processes. A container sees one of the last two."""

    OWN_PIDS = 0
    NO_PIDS = 1
    HOST_PIDS = 2


@dataclass(frozen=True)
class Counts:
    """What one card has seen of every process. Subtract an earlier reading for what has happened since."""

    # Kernels, with copies and fills within the card.
    launches: int
    products: int
    convolutions: int
    uploads: int
    upload_bytes: int
    downloads: int
    download_bytes: int
    # Every call that blocks until the card is idle: a synchronization, a blocking copy or a free.
    waits: int
    # The waits that ask for just that, on a stream, an event or the device.
    synchronizations: int
    # The waits that had a launch before them since the last one.
    stalls: int
    allocations: int
    failed_allocations: int
    # The launches that an injected fault struck.
    faults: int
    contexts: int
    # Of cuBLAS and cuDNN.
    handles: int
    # The most that one process held, with its context and handles.
    peak_bytes: int
    # The same from cudaMalloc alone, which is what the arenas held.
    peak_allocated_bytes: int

    def __sub__(self, earlier: "Counts") -> "Counts":
        """The peaks stay the later reading's."""
        before = {name: value for name, value in asdict(earlier).items() if not name.startswith("peak_")}
        return Counts(**{name: value - before.get(name, 0) for name, value in asdict(self).items()})


# The layout of tests/mock_gpu/state.h.
MOST_CARDS, MOST_PROCESSES = 4, 16


def _numbers(*names: str) -> list[tuple[str, type]]:
    return [(name, ctypes.c_int64) for name in names]


class _Card(ctypes.Structure):
    _fields_ = _numbers("total_bytes", "neighbour_bytes", "capability", *(f.name for f in fields(Counts)))


class _Process(ctypes.Structure):
    _fields_ = [
        ("pid", ctypes.c_int64),
        ("held_bytes", ctypes.c_int64 * MOST_CARDS),
        ("allocated_bytes", ctypes.c_int64 * MOST_CARDS),
    ]


class _State(ctypes.Structure):
    _fields_ = [
        *_numbers("card_count", "cuda_version", "init_status", "listing", "context_bytes", "handle_bytes"),
        *_numbers("allocations_to_pass", "allocations_to_fail", "fault"),
        ("faulty_kernel", ctypes.c_char * 64),
        *_numbers("paused", "launches_to_pass", "waiting", "last_waiter", "paused_thread"),
        ("cards", _Card * MOST_CARDS),
        ("processes", _Process * MOST_PROCESSES),
    ]


def _mapped(path: Path) -> _State:
    with path.open("r+b") as file:
        return _State.from_buffer(mmap.mmap(file.fileno(), 0))


def _counts(card: _Card) -> Counts:
    return Counts(*(getattr(card, field.name) for field in fields(Counts)))


class MockGpu:
    """A machine with idle cards, for the processes that are given `environment`."""

    def __init__(
        self,
        folder: Path,
        *,
        cards: int = 1,
        mib: int = 24 * 1024,
        capability: tuple[int, int] = (8, 6),
        cuda: tuple[int, int] = (13, 0),
        context_mib: int = 400,
        handle_mib: int = 0,
        listing: Listing = Listing.OWN_PIDS,
        cudnn: bool = True,
        trace: bool = False,
        cache: Path = HOME / "cache",
    ) -> None:
        """`cache` must be no real card's, since it keeps the self-check's verdicts. `trace` takes time."""
        runtime, libraries = build()
        share_downloads(cache)
        folder.mkdir(parents=True, exist_ok=True)
        state, self._trace = folder.resolve() / "gpu.state", folder.resolve() / "gpu.trace"
        state.write_bytes(bytes(ctypes.sizeof(_State)))
        self._trace.unlink(missing_ok=True)
        self._state = _mapped(state)
        self._state.card_count, self._state.listing = cards, listing
        self._state.cuda_version = 1000 * cuda[0] + 10 * cuda[1]
        self._state.context_bytes, self._state.handle_bytes = context_mib * MIB, handle_mib * MIB
        for card in self._state.cards[:cards]:
            card.total_bytes, card.capability = mib * MIB, 10 * capability[0] + capability[1]
        self.environment = {
            "MOCK_GPU_STATE": str(state),
            "LD_LIBRARY_PATH": f"{libraries}:{libraries / 'cudnn'}" if cudnn else str(libraries),
            "ORT_DYLIB_PATH": str(runtime),
            "CUDA_VISIBLE_DEVICES": ",".join(map(str, range(cards))),
            "TRANSCRIBE_CACHE": str(cache),
        } | ({"MOCK_GPU_TRACE": str(self._trace)} if trace else {})

    def neighbour(self, mib: float, card: int = 0) -> None:
        """Another program holds this much from now on. It takes nothing from a process that holds it."""
        self._state.cards[card].neighbour_bytes = int(mib * MIB)

    def fail_allocations(self, times: int | None = 1, after: int = 0) -> None:
        """After so many more calls of cudaMalloc, so many fail: with None, all until this is called again."""
        self._state.allocations_to_fail = 0
        self._state.allocations_to_pass = after
        self._state.allocations_to_fail = sys.maxsize if times is None else times

    def inject(self, fault: Fault, kernel: str = "") -> None:
        """The fault strikes every launch whose name holds `kernel`, until this is called again."""
        self._state.fault = Fault.NONE
        self._state.faulty_kernel = kernel.encode()
        self._state.fault = fault

    def pause(self, after: int = 0, others_pass: bool = False) -> None:
        """After so many more launches and products, each waits for `resume`, or for another `pause`.

        With `others_pass`, only the thread that was last held is paused.
        """
        self._state.paused_thread = self._state.last_waiter if others_pass else 0
        self._state.launches_to_pass = after
        self._state.paused = 1

    def resume(self) -> None:
        self._state.paused = 0

    def waiting(self) -> int:
        """The threads that the pause holds now."""
        return 0 if self._state.launches_to_pass else self._state.waiting

    def counts(self, card: int = 0) -> Counts:
        return _counts(self._state.cards[card])

    def held_mib(self, card: int = 0) -> float:
        """What running processes hold now, with their contexts and handles."""
        running = [row for row in self._state.processes if Path(f"/proc/{row.pid}").exists()]
        return sum(row.held_bytes[card] for row in running) / MIB

    def reset_peaks(self) -> None:
        """The next allocation or free sets them again."""
        for card in self._state.cards:
            card.peak_bytes = card.peak_allocated_bytes = 0

    def kernels(self) -> Counter[str]:
        """How often each kernel, by its mangled name, and each function of cuBLAS and cuDNN was launched."""
        return Counter(self._trace.read_text().splitlines())


def share_downloads(cache: Path) -> None:
    """Links the shelves of models and of the speech detector, which hold no verdict, to the other checks'."""
    for shelf in ("v1/model", "v1/detector"):
        for folder in (CHECKS_CACHE / shelf, (cache / shelf).parent):
            folder.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            (cache / shelf).symlink_to(CHECKS_CACHE / shelf)


def pinned(package: str) -> str:
    """The requirement for a package that the program's CUDA 13 build has."""
    builds = (ROOT / "src/ort/library/build.rs").read_text()
    return re.findall(rf'"({package}==[\d.]+)"', builds.partition("const CUDA_13")[2])[0]


def fetch(folder: Path, packages: list[str]) -> None:
    """Keeps the runtime's libraries and CUDA's headers."""
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary", ":all:"]
    with tempfile.TemporaryDirectory(dir=folder) as wheels:
        subprocess.run([*download, "--dest", wheels, *packages], check=True)
        for wheel in Path(wheels).iterdir():
            with zipfile.ZipFile(wheel) as archive:
                for member in archive.infolist():
                    if wanted := re.search(r"/(include/.*\.h|libonnxruntime[^/]*)$", member.filename):
                        member.filename = wanted[1]
                        archive.extract(member, folder)


def compile_libraries(folder: Path, headers: Path) -> None:
    (folder / "cudnn").mkdir()
    for library, sources in LIBRARIES.items():
        # The provider asks for each symbol at a version that is its library's name.
        name = Path(library).name
        command = ["cc", "-O2", "-Wall", "-Werror", "-shared", "-fPIC", f"-isystem{headers}", "-o", library]
        command += [f"-Wl,-soname={name},--default-symver,-z,nodelete,-z,defs"]
        command += [str(SOURCE / source) for source in sources] + ([] if library == CORE else [CORE])
        subprocess.run(command, cwd=folder, check=True)
    (folder / "cudnn/libcudnn.so").symlink_to("libcudnn.so.9")


@cache
def build() -> tuple[Path, Path]:
    """ONNX Runtime's library and the folder of the mock's. Each is made once for what it is made of."""

    def place(kind: str, *inputs: str) -> Path:
        return HOME / f"{kind}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]}"

    packages = [pinned("onnxruntime-gpu"), pinned("nvidia-cuda-runtime"), CRT_HEADERS]
    provider = place("provider", *packages)
    libraries = place("libraries", repr(LIBRARIES), *map(Path.read_text, sorted(SOURCE.glob("*.[ch]"))))
    partial = HOME / "partial"
    HOME.mkdir(parents=True, exist_ok=True)
    with (HOME / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for folder, make in [
            (provider, lambda: fetch(partial, packages)),
            (libraries, lambda: compile_libraries(partial, provider / "include")),
        ]:
            if not folder.exists():
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir()
                make()
                partial.rename(folder)
    return next(provider.glob("libonnxruntime.so.*")), libraries


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, help="for a new machine; prints its variables")
    parser.add_argument("--cards", type=int, default=1, choices=range(1, MOST_CARDS + 1))
    parser.add_argument("--mib", type=int, default=24 * 1024, help="of each card (default: 24576)")
    parser.add_argument("--trace", action="store_true", help="list each launch in the folder's gpu.trace")
    parser.add_argument("--counts", action="store_true", help="print the counts of the folder's machine")
    args = parser.parse_args()
    if args.folder is None:
        build()
    elif args.counts:
        state = _mapped(args.folder / "gpu.state")
        for card in state.cards[: state.card_count]:
            print(json.dumps(asdict(_counts(card))))
    else:
        gpu = MockGpu(args.folder, cards=args.cards, mib=args.mib, trace=args.trace)
        print("export", *(f"{name}={shlex.quote(value)}" for name, value in gpu.environment.items()))


if __name__ == "__main__":
    main()
