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
    transcript = json.dumps(server.transcript(job) | spoken, indent=2)
    with closing(sqlite3.connect(server.data / "jobs.sqlite")) as database, database:
        database.execute("UPDATE transcripts SET json = ? WHERE job = ?", (transcript, job["id"]))
    return job, words
