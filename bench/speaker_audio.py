"""Recordings for speakers.py: mixed to mono, or spliced from the corpus's readers."""

import csv
import random
import subprocess
import wave
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from speaker_bench import SHARED

RATE = 16_000
SAMPLE_BYTES = 2
CHAPTERS = sorted(SHARED.glob("corpus/librispeech/*.mp3"))
# How often a turn has one utterance, two, and so on.
TURN_LENGTHS = [12, 4, 2, 1, 1, 1]


def decoded(recording: Path) -> bytes:
    command = ["ffmpeg", "-nostdin", "-v", "error", "-i", str(recording), "-ac", "1", "-ar", str(RATE)]
    return subprocess.run([*command, "-f", "s16le", "-"], stdout=subprocess.PIPE, check=True).stdout


@contextmanager
def writing(path: Path) -> Iterator[wave.Wave_write]:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, SAMPLE_BYTES, RATE, 0, "NONE", ""))
        yield file


def mono(recording: Path, folder: Path) -> Path:
    """A copy in `folder`, in which a call's two channels cannot give its speakers away."""
    path = folder / f"{recording.stem}.wav"
    with writing(path) as file:
        file.writeframes(decoded(recording))
    return path


def utterances(chapter: Path) -> list[tuple[memoryview, str]]:
    """The samples and the text of each."""
    samples = memoryview(decoded(chapter)).cast("h")
    with chapter.with_suffix(".utterances.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    spans = [slice(round(float(row["start_s"]) * RATE), round(float(row["end_s"]) * RATE)) for row in rows]
    return [(samples[span], row["text"]) for span, row in zip(spans, rows, strict=True)]


def spliced(folder: Path, minutes: float) -> tuple[Path, Path]:
    """A recording in which the readers take turns at random, and its table of turns. It is always the same.

    A reader's share follows the length of their chapter, from 6 to 20 minutes. Nobody overlaps, and no
    utterance comes twice until one reader alone has any left, which is after more than an hour.
    """
    rng = random.Random(1)
    readers = {chapter.stem.split("-")[0]: utterances(chapter) for chapter in CHAPTERS}
    audio, reference = (folder / f"spliced-{minutes:g}.{ending}" for ending in ("wav", "turns.tsv"))
    left: dict[str, list[tuple[memoryview, str]]] = {}
    rows, reader = ["start_s\tend_s\tspeaker\ttext\n"], ""
    with writing(audio) as file:
        while file.tell() < minutes * 60 * RATE:
            others = [other for other in left if left[other] and other != reader]
            if not others:
                left = {name: rng.sample(own, len(own)) for name, own in readers.items()}
                continue
            [reader] = rng.choices(others, [len(left[other]) for other in others])
            [length] = rng.choices(range(1, len(TURN_LENGTHS) + 1), TURN_LENGTHS)
            turn, left[reader] = left[reader][:length], left[reader][length:]
            for samples, text in turn:
                start = file.tell()
                file.writeframesraw(samples)
                rows.append(f"{start / RATE:.3f}\t{file.tell() / RATE:.3f}\t{reader}\t{text}\n")
            file.writeframesraw(bytes(SAMPLE_BYTES * rng.randrange(RATE // 2)))
    reference.write_text("".join(rows), encoding="utf-8")
    return audio, reference
