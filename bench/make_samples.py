"""Synthesise the sample recording and the built-in check clip from their scripts.

Needs ffmpeg and `pip install piper-tts huggingface_hub`. The voice draws random noise, so no two runs give
the same audio.
"""

import subprocess
from pathlib import Path

from huggingface_hub import hf_hub_download
from piper import PiperVoice

ROOT = Path(__file__).resolve().parent.parent
VOICES = "rhasspy/piper-voices"
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
SENTENCE_PAUSE = 0.25
PARAGRAPH_PAUSE = 0.6

# Each recording is read from the .txt file beside it, and encoded with these ffmpeg options.
RECORDINGS = {
    "assets/check.ogg": ["-ar", "16000", "-c:a", "libvorbis", "-q:a", "0"],
    "samples/hearing.mp3": ["-ar", "22050", "-c:a", "libmp3lame", "-b:a", "32k"],
}


def silence(seconds: float, rate: int) -> bytes:
    """16-bit mono silence."""
    return bytes(2 * round(seconds * rate))


def speak(voice: PiperVoice, text: str) -> bytes:
    """The text as 16-bit mono samples at the voice's rate."""
    rate = voice.config.sample_rate
    parts = [silence(SENTENCE_PAUSE, rate)]
    for paragraph in text.strip().split("\n\n"):
        for sentence in voice.synthesize(paragraph):
            parts += [sentence.audio_int16_bytes, silence(SENTENCE_PAUSE, rate)]
        parts[-1] = silence(PARAGRAPH_PAUSE, rate)
    return b"".join(parts)


def main() -> None:
    voice = PiperVoice.load(hf_hub_download(VOICES, VOICE), hf_hub_download(VOICES, f"{VOICE}.json"))
    rate = voice.config.sample_rate
    for name, encoding in RECORDINGS.items():
        path = ROOT / name
        samples = speak(voice, path.with_suffix(".txt").read_text(encoding="utf-8"))
        source = ["-f", "s16le", "-ar", str(rate), "-ac", "1", "-i", "pipe:0"]
        # Piper peaks at full scale, which a lossy codec would overshoot.
        options = ["-af", "volume=0.7", "-metadata", "comment=Synthetic speech (Piper)", *encoding]
        subprocess.run(
            ["ffmpeg", "-v", "error", "-y", *source, *options, str(path)], input=samples, check=True
        )
        print(f"{name}: {len(samples) / 2 / rate:.1f} s, {path.stat().st_size} bytes")


if __name__ == "__main__":
    main()
