"""Records what a release offers and stores, for the test_release_* files and tests/release_api.rs.

    TRANSCRIBE_BINARY=<its binary> python tests/e2e/record_release.py tests/fixtures/releases/<its name>

First add to UNLISTED the spellings that the release's source accepts and its help does not show, and to
`interface.answered` its new routes.
"""

import json
import os
import re
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import interface
from harness import CLIP, JOBS, KEY, ROOT, Server, transcribe
from receiver import Receiver
from stored import DATA, FORMATS, SETTINGS, WEBHOOK, receipt_of

# Some of Scriberr's, which a job keeps and repeats.
PARAMETERS = {"model_family": "nvidia_parakeet", "language": "en", "batch_size": "4"}
SEMIF_PRECISIONS = ["f32", "fp32", "f16", "fp16", "bf16"]
UNLISTED = [
    *(f"decide --{flag} {value}" for flag in ["dtype", "precision"] for value in SEMIF_PRECISIONS),
    *(f"pull --semif-precision {value}" for value in SEMIF_PRECISIONS),
    "--precision fp32",
    "--precision fp16",
    "--precision INT8",
    "--device CPU",
    "--format SRT",
    "--format srt,json",
    "--format srt --format json",
    "bench cuts --only a,b --slices 20,30",
    "decide --ask a --ask b",
    "scriberr --no-confidence",
    "scriberr --context-left -1 --context-right -1",
    "scriberr --output a --output b",
]


def listed_values():
    """A line of arguments for each value that the help lists. Words in capitals stand for any value."""
    for command, _, entries in interface.helps():
        for entry in entries:
            flag = interface.FLAG.match(entry)
            if possible := re.search(r"\[possible values: (.*?)\]", entry):
                values = possible[1].split(", ")
            else:
                named = (flag["value"] or "").strip("<>") if flag else ""
                values = named.replace("cuda[:N]", "cuda|cuda:N").replace(":N", ":1").split("|")
            before = [*command, flag["long"]] if flag else command
            yield from (" ".join([*before, value]) for value in values if value.islower())


def by_line(facts):
    """JSON, with a line for each name."""
    lines = [f"{json.dumps(name)}: {json.dumps(own)}" for name, own in facts.items()]
    return "{\n" + ",\n".join(lines) + "\n}\n"


def record_commands(out):
    (out / "commands.json").write_text(by_line(interface.commands()))
    lines = [*listed_values(), *UNLISTED]
    assert not (refused := [line for line in lines if not interface.accepts(line)]), refused
    (out / "arguments.txt").write_text("".join(line + "\n" for line in lines))


def record_routes(out, work):
    server = Server(work / "routes.log", work / "routes", *interface.EVERYTHING, key=KEY)
    try:
        described, answered = interface.described(server.connect()), interface.answered(server)
    finally:
        server.stop()
    assert described.keys() <= answered.keys(), described.keys() - answered.keys()
    assert not (failed := [name for name, own in answered.items() if "answers 20" not in own[0]]), failed
    (out / "described.json").write_text(by_line(described))
    (out / "answered.json").write_text(by_line(answered))


def record_transcripts(out, work):
    """One transcript in each format, and the receipt for the JSON."""
    for format in FORMATS:
        (out / f"transcript.{format}").write_text(transcribe(CLIP, *SETTINGS, "-f", format).stdout)
    (work / "folder").mkdir()
    audio = Path(shutil.copy(CLIP, work / "folder"))
    transcribe(audio.parent, *SETTINGS, "-f", "json")
    assert audio.with_suffix(".json").read_text() == (out / "transcript.json").read_text()
    shutil.move(receipt_of(audio.with_suffix(".json")), out / "receipt.json")


def record_data_folder(out, work):
    """Kills a server that has a job in each state, and a webhook that it has yet to deliver."""
    data = work / "data"
    with Receiver(503) as receiver:
        server = Server(work / "data.log", data, *SETTINGS, "--private-webhooks")
        try:
            server.connect()
            at_rest = [
                server.wait(server.upload(title="completed", callback_url=receiver.url, **PARAMETERS)),
                server.wait(server.upload(b"not audio", title="failed")),
                server.upload(route="upload", title="uploaded"),
            ]
            paths = [f"{JOBS}/{job['id']}{tail}" for job in at_rest for tail in ["", "/logs", "/execution"]]
            answers = {path: server.http.get(path).json() for path in paths}
            deleted = server.upload(route="upload", title="deleted")
            server.http.delete(f"{JOBS}/{deleted['id']}").raise_for_status()
            server.said("webhook failed")
            server.http.post("/api/v1/admin/step-aside").raise_for_status()
            server.upload(title="interrupted", callback_url=receiver.url, **PARAMETERS)
            server.upload(title="pending")
            server.http.post("/api/v1/admin/step-back").raise_for_status()
            # The job takes a fraction of a second, so there is no time to sleep.
            while not any(file.read_text().count("\n") > 1 for file in (data / "checkpoints").iterdir()):
                assert server.process.poll() is None, server.log()
        finally:
            server.stop()

    with closing(sqlite3.connect(data / "jobs.sqlite")) as database:
        states = dict(database.execute("SELECT title, status FROM jobs"))
        assert states["interrupted"] == "processing", "the kill came too late: try again"
        [[failures]] = database.execute("SELECT failures FROM webhooks")
        assert failures < 3, "the webhook's next try is a minute away: try again"
        [[version]] = database.execute("PRAGMA user_version")
        dump = "\n".join([f"PRAGMA user_version = {version};", *database.iterdump(), ""])
    shutil.copytree(data / "checkpoints", out / "data/checkpoints")
    for name, text in [("jobs.sql", dump), ("answers.json", by_line(answers))]:
        (out / "data" / name).write_text(text.replace(receiver.url, WEBHOOK).replace(str(data), DATA))
    # The repository holds the clip already.
    clips = [file.name for file in (data / "audio").iterdir() if file.read_bytes() == CLIP.read_bytes()]
    (out / "data/clips.txt").write_text("".join(name + "\n" for name in sorted(clips)))
    shutil.copytree(data / "audio", out / "data/audio", ignore=lambda *_: clips)


def main():
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit(f"{__doc__}\nThe folder must be new.")
    destination = Path(sys.argv[1]).resolve()
    os.chdir(ROOT)
    with tempfile.TemporaryDirectory() as work:
        work, out = Path(work), Path(work) / "out"
        out.mkdir()
        record_commands(out)
        record_routes(out, work)
        record_transcripts(out, work)
        record_data_folder(out, work)
        for file in filter(Path.is_file, out.rglob("*")):
            assert not any(str(path) in file.read_text() for path in (ROOT, work)), f"{file} holds a path"
        shutil.copytree(out, destination)


if __name__ == "__main__":
    main()
