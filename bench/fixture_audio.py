"""The fixtures' input: a synthetic signal that keeps changing, and the lengths cut from it."""

import wave
from pathlib import Path

import numpy as np
from checkpoint import SAMPLE_RATE

# Neither a whole hop nor a whole encoder frame; whole encoder frames and a rest; whole hops; one hop past
# whole encoder frames; the whole file, in whole encoder frames.
LENGTHS = [4_837, 10_300, 16_000, 41_120, 128_000]
# The file repeated to 50.2 s.
LONG = 803_333


def synthesise(path: Path) -> np.ndarray:
    """Writes gliding tones, noise bursts and pauses over a noise floor; returns the samples as read back."""
    rng = np.random.default_rng(1)
    signal = 0.003 * rng.standard_normal(LENGTHS[-1])
    start = 0
    while start < len(signal):
        length = min(int(rng.integers(900, 4_000)), len(signal) - start)
        kind = rng.choice(["tone", "noise", "pause"], p=[0.6, 0.3, 0.1])
        if kind == "tone":
            pitch = np.linspace(rng.uniform(90, 330), rng.uniform(90, 330), length)
            phase = 2 * np.pi * np.cumsum(pitch) / SAMPLE_RATE
            sound = np.sin(np.outer(phase, np.arange(1, 24))) @ rng.random(23) ** 4
        else:
            sound = np.convolve(rng.standard_normal(length + 7), rng.standard_normal(8), "valid")
        level = 0 if kind == "pause" else rng.uniform(0.05, 0.6)
        signal[start : start + length] += level * np.hanning(length) ** 0.5 * sound / np.abs(sound).max()
        start += length
    samples = np.round(signal * 32_767).astype("<i2")
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return samples.astype(np.float32) / 32_768


def cut(audio: np.ndarray, samples: int) -> np.ndarray:
    """The first `samples` of the audio repeated without end."""
    return np.resize(audio, samples)
