"""A small real file system, and a neighbour that fills it."""

import contextlib
import errno
import os
import shutil
import subprocess
import threading

from harness import skip_loudly


class SmallDisk:
    def __init__(self, folder, kind="tmpfs", mib=16):
        self.path, self.kind, self.mib = folder / "disk", kind, mib

    def __enter__(self):
        self.path.mkdir()
        if self.kind == "tmpfs":
            source = ["-t", "tmpfs", "-o", f"size={self.mib}m", "tmpfs"]
        else:
            source = ["-o", "loop", self.path.with_suffix(".image")]
            subprocess.run(
                [f"/sbin/mkfs.{self.kind}", "-q", "-m", "0", source[-1], f"{self.mib}M"], check=True
            )
        if subprocess.run(["mount", *source, self.path], capture_output=True).returncode:
            skip_loudly(f"A {self.kind} cannot be mounted here, so a full disk has not been tested on one.")
        return self

    def __exit__(self, *_):
        subprocess.run(["umount", "--lazy", self.path], check=True)

    def fill(self):
        """Takes every block that is free."""
        with open(self.path / "neighbour", "ab", buffering=0) as file:
            for size in [2**20, 2**10] * 2:
                try:
                    while file.write(bytes(size)):
                        pass
                except OSError as error:
                    assert error.errno == errno.ENOSPC
                # ext4 sets too much aside until it has placed the blocks.
                with contextlib.suppress(OSError):
                    os.fsync(file.fileno())

    @contextlib.contextmanager
    def kept_full(self):
        """The neighbour goes on writing, as a runaway log does, and takes whatever is freed."""
        ended = threading.Event()

        def write():
            with open(self.path / "neighbour", "ab", buffering=0) as file:
                while not ended.wait(0.001):
                    with contextlib.suppress(OSError):
                        file.write(bytes(2**20))

        self.fill()
        writer = threading.Thread(target=write)
        writer.start()
        try:
            yield
        finally:
            ended.set()
            writer.join()

    @contextlib.contextmanager
    def after_a_power_cut(self):
        """Mounts a copy of the image, and gives its folder."""
        folder = self.path.with_name("restarted")
        folder.mkdir()
        image = shutil.copy(self.path.with_suffix(".image"), folder.with_suffix(".image"))
        subprocess.run(["mount", "-o", "loop", image, folder], check=True)
        try:
            yield folder
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)

    def free(self):
        (self.path / "neighbour").unlink()
