"""How a stage of build.py ends when it does not pass, and how it runs a program."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


class Failed(Exception):
    """The stage ran and found a fault."""


class CannotRun(Exception):
    """Something that the stage needs is missing, so it shows nothing."""


def run(
    *command: str | Path,
    cwd: Path | None = None,
    env: dict[str, str] | None = None,
    otherwise: type[Exception] = Failed,
) -> str:
    """The standard output of a command that must succeed. `env` is added to the environment."""
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            env=os.environ | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    except FileNotFoundError:
        raise CannotRun(f"{command[0]} is not installed") from None
    if done.returncode:
        said = "\n    ".join((done.stdout + done.stderr).strip().splitlines()[-15:])
        raise otherwise(f"{Path(command[0]).name} {command[1]} exited with {done.returncode}:\n    {said}")
    return done.stdout
