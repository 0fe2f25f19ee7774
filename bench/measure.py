"""Times a process from outside, reads its peak memory, and finds the processor and the model. Linux only."""

import os
import platform
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

REAL_MODEL = "model/nvidia-parakeet-tdt-0.6b-v3*"


class Failure(Exception):
    """An engine could not run, or gave no transcript."""


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    peak_mib: float


def run(command: list[str | Path], log: Path, threads: int) -> Usage:
    """Runs `command` confined to `threads` processors, so that no engine gains by starting more threads."""
    # Some hosts set these to hold OpenBLAS to slow, reproducible kernels.
    env = {
        key: value
        for key, value in os.environ.items()
        if key not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    }
    env |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(threads))
    processors = sorted(os.sched_getaffinity(0))[:threads]
    with log.open("wb") as output:
        start = time.perf_counter()
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=env,
                preexec_fn=lambda: os.sched_setaffinity(0, processors),
            )
        except OSError as error:
            raise Failure(f"cannot start {command[0]}: {error.strerror}") from error
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        last = "".join(log.read_text(errors="replace").strip().splitlines()[-1:])
        raise Failure(f"exit status {process.returncode}: {last}")
    return Usage(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def in_cache(pattern: str) -> Path:
    cache = Path(os.environ.get("TRANSCRIBE_CACHE", Path.home() / ".cache/transcribe"))
    if not (found := sorted(cache.glob(f"v1/{pattern}"))):
        raise SystemExit(f"{cache} lacks {pattern}: run `transcribe pull`")
    return found[0]


def cpu() -> dict[str, str | bool]:
    """The processor's name, with its family and model since virtual machines hide the rest."""
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    fields = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
    name = fields.get("model name", platform.machine())
    if "cpu family" in fields:
        name += f" (family {fields['cpu family']}, model {fields['model']})"
    return {"name": name, "vnni": bool({"avx512_vnni", "avx_vnni"} & set(fields.get("flags", "").split()))}
