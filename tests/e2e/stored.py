"""How a release's stored data was made, and how it is put back."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from harness import CLIP, environment

# The model's path is stored, so it is relative to the repository. In f32, every CPU gives the same words.
SETTINGS = ("--model", "tests/fixtures/parakeet-tdt", "--precision", "f32", "--slice", "3", "--overlap", "1")
FORMATS = ["txt", "json", "srt", "vtt", "tsv", "scriberr"]
# These stand in the stored text for a webhook's receiver and the data folder, which are both long gone.
WEBHOOK, DATA = "$WEBHOOK", "$DATA"

# Turns for `talk_of`.
TALK = [
    (1, "We met at the mill on a Monday in May."),
    (2, "Did we really?"),
    (3, "I think so."),
    (1, "It had rained all that day."),
]


def receipt_of(output):
    """Where the cache keeps the receipt for a transcript's file."""
    name = hashlib.sha256(bytes(output.resolve())).hexdigest()[:32]
    return Path(environment()["TRANSCRIBE_CACHE"]) / "v1/receipts" / name


def restore_data_folder(release, data, webhook):
    """Makes the folder `data`, and gives what the release answered about it, by path."""

    def read(name):
        return (release / "data" / name).read_text().replace(WEBHOOK, webhook).replace(DATA, str(data))

    for name in ["audio", "checkpoints"]:
        shutil.copytree(release / "data" / name, data / name)
    for name in read("clips.txt").split():
        shutil.copy(CLIP, data / "audio" / name)
    with closing(sqlite3.connect(data / "jobs.sqlite")) as database:
        database.executescript(read("jobs.sql"))
        # The next try is due, whatever this machine's clock says.
        database.executescript("UPDATE webhooks SET due_at = 0 WHERE due_at IS NOT NULL")
    return json.loads(read("answers.json"))


def holders(folder, *texts):
    """The files in the folder that hold any of the texts."""
    found = []
    for file in filter(Path.is_file, folder.rglob("*")):
        # A journal comes and goes.
        with suppress(FileNotFoundError):
            if any(text.encode() in file.read_bytes() for text in texts):
                found.append(file.name)
    return found


def job_of(server, hours):
    """A job whose stored transcript has 170 made-up words a minute."""
    job = server.upload()
    words = [
        {
            "word": f"word{index % 997}{'.' * (index % 12 == 11)}",
            "start": round(index * 0.353, 3),
            "confidence": 0.9375,
        }
        for index in range(hours * 60 * 170)
    ]
    words = [word | {"end": round(word["start"] + 0.3, 3)} for word in words]
    segments = [
        {
            "start": own[0]["start"],
            "end": own[-1]["end"],
            "text": " ".join(w["word"] for w in own),
            "language": "en",
        }
        for own in (words[first : first + 12] for first in range(0, len(words), 12))
    ]
    text = " ".join(word["word"] for word in words)
    spoken = {"words": words, "segments": segments, "text": text, "duration": hours * 3600, "language": "en"}
    return plant(server, job, spoken), words


def plant(server, job, keys):
    """Replaces some keys of a job's stored transcript, which stays padded as the server has it."""
    transcript = " " * 4096 + json.dumps(server.transcript(job) | keys, indent=2)
    with closing(sqlite3.connect(server.data / "jobs.sqlite", timeout=60)) as database, database:
        database.execute("UPDATE transcripts SET json = ? WHERE job = ?", (transcript, job["id"]))
    return job


def talk_of(server, *lines, **fields):
    """A job with a made-up transcript. Each line is a speaker's number and a turn, at two words a second."""
    words, segments, turns = [], [], []
    for number, text in lines:
        speaker, start = {"speaker": f"Speaker {number}"}, len(words) / 2
        for word in text.split():
            words.append(
                {"word": word, "start": len(words) / 2, "end": len(words) / 2 + 0.4, "confidence": 1}
            )
            words[-1] |= speaker
        segments.append({"start": start, "end": words[-1]["end"], "text": text, "language": "en"} | speaker)
        turns.append({"start": start, "end": len(words) / 2} | speaker)
    text = " ".join(text for _, text in lines)
    spoken = {"words": words, "segments": segments, "turns": turns, "text": text, "duration": len(words) / 2}
    return plant(server, server.upload(**fields), spoken | {"language": "en", "gaps": [], "discarded": []})
