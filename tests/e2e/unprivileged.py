"""The binary as a user runs it, for whom a read-only file is read-only."""

import os
import shlex
import shutil

from harness import BINARY, skip_loudly


def unprivileged(folder):
    """For root, this is a script in `folder`."""
    if os.geteuid() != 0:
        return BINARY
    if not shutil.which("setpriv"):
        skip_loudly("Root can write anywhere and there is no setpriv, so nothing read-only was tested.")
    script = folder / "unprivileged"
    drop = "setpriv --bounding-set=-dac_override --inh-caps=-dac_override"
    script.write_text(f'#!/bin/sh\nexec {drop} {shlex.quote(str(BINARY))} "$@"\n')
    script.chmod(0o755)
    return script
