"""A PulseAudio server whose only output is recorded, so that a test hears what a browser plays."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from harness import until

RATE = 16_000
# Anything under this, of 32,768, is silence.
AUDIBLE = 200


class Loudspeaker:
    def __enter__(self):
        # A socket's path must be short, and pytest's folders are not.
        self.folder = tempfile.TemporaryDirectory()
        home = Path(self.folder.name)
        self.tape = home / "tape"
        # What a program needs in its environment to play here.
        self.env = {"PULSE_SERVER": f"unix:{home}/socket"}
        env = os.environ | self.env | {"HOME": str(home), "XDG_RUNTIME_DIR": str(home)}
        server = ["pulseaudio", "-n", "--exit-idle-time=-1", "--disable-shm", "--log-level=0"]
        server += ["-L", f"module-native-protocol-unix auth-anonymous=1 socket={home}/socket"]
        server += ["-L", f"module-null-sink rate={RATE} channels=1 norewinds=1"]
        self.processes = [subprocess.Popen(server, env=env, stderr=subprocess.DEVNULL)]
        until(
            lambda: subprocess.run(["pactl", "info"], env=env, capture_output=True).returncode == 0,
            "PulseAudio",
        )
        recorder = ["parec", "-d", "null.monitor", f"--rate={RATE}", "--channels=1", "--format=s16le"]
        with self.tape.open("wb") as tape:
            self.processes.append(subprocess.Popen([*recorder, "--latency-msec=20"], env=env, stdout=tape))
        return self

    def __exit__(self, *_):
        for process in reversed(self.processes):
            process.kill()
            process.wait()
        self.folder.cleanup()

    def now(self):
        """How many samples have been recorded."""
        return self.tape.stat().st_size // 2

    def since(self, moment):
        return np.fromfile(self.tape, "<i2", offset=2 * moment).astype(float)

    def await_silence(self):
        """Gives the moment by which half a second has been silent."""
        begun = self.now()

        def is_silent():
            samples = self.since(begun)
            return len(samples) >= RATE // 2 and abs(samples[-RATE // 2 :]).max() < AUDIBLE

        until(is_silent, "silence")
        return self.now()

    def first_sound(self, moment, count):
        """The first `count` samples of the first sound after a moment."""

        def sound():
            samples = self.since(moment)
            loud = np.flatnonzero(abs(samples) >= AUDIBLE)
            return (
                [samples[loud[0] : loud[0] + count]]
                if len(loud) and loud[0] + count <= len(samples)
                else None
            )

        return until(sound, "a sound", 60)[0]
