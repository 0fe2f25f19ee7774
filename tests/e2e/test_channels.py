"""Channels and tracks that are transcribed apart and merged, on every path.

The model has random weights, so the truth for a channel is what it gives alone.
"""

import json
import subprocess

import pytest
from harness import (
    BINARY,
    JOBS,
    KEY,
    TINY,
    arranged,
    environment,
    shared,
    transcribe,
    two_speakers,
    undisturbed,
)
from openai.types.audio import TranscriptionDiarized, TranscriptionVerbose
from test_openai_api import create, valid

SLICED = ("--model", TINY, "--slice", "4", "--overlap", "1")
SPLIT = (*SLICED, "--channels", "split")


def said(transcript, speaker=None):
    words = (word for word in transcript["words"] if word.get("speaker") == speaker)
    return [(word["word"], word["start"], word["end"]) for word in words]


def speakers(entries):
    return {entry.get("speaker") for entry in entries}


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    return two_speakers(tmp_path_factory.mktemp("call") / "call.wav")


@pytest.fixture(scope="module")
def split(call):
    return undisturbed(call, *SPLIT)


def test_each_channel_has_the_words_that_it_gives_alone(call, split):
    alone = [said(undisturbed(call, *SLICED, "--channels", number)) for number in (1, 2)]
    assert all(alone) and alone[0] != alone[1]
    assert [said(split, "Channel 1"), said(split, "Channel 2")] == alone
    assert speakers(split["words"]) == speakers(split["segments"]) == {"Channel 1", "Channel 2"}
    starts = [segment["start"] for segment in split["segments"]]
    assert starts == sorted(starts) and split["duration"] == pytest.approx(7, abs=0.01)
    assert speakers(undisturbed(call, *SLICED)["words"]) == {None}


def test_a_pipe_is_split_as_a_file_is(call, split):
    command = [BINARY, "-", *SPLIT, "-f", "json"]
    done = subprocess.run(command, input=call.read_bytes(), env=environment(), capture_output=True)
    assert json.loads(done.stdout) == split


def test_a_silent_channel_and_a_copy_add_nothing(tmp_path):
    graph = "atrim=0:6,asplit=3[a][b][c];[a]volume=0[a];[a][b][c]join=3:3.0:0.0-FL|1.0-FR|2.0-FC"
    audio = arranged(tmp_path / "three.wav", graph)
    done = transcribe(audio, *SPLIT, "-f", "json")
    heard, alone = json.loads(done.stdout), undisturbed(audio, *SLICED, "--channels", 2)
    assert speakers(heard["words"]) == {"Channel 2"} and said(heard, "Channel 2") == said(alone)
    assert heard["cuts"] == alone["cuts"] and "Channel 3 has the same speech as Channel 2" in done.stderr


def test_each_track_has_the_words_that_it_gives_alone(tmp_path):
    graph = "[0]atrim=0:3[a];[0]atrim=9:14,asetpts=PTS-STARTPTS[b]"
    audio = arranged(tmp_path / "two.mka", graph, "-map", "[a]", "-map", "[b]", "-c:a", "flac")
    heard = undisturbed(audio, *SLICED, "--track", "all")
    for number in (1, 2):
        assert said(heard, f"Track {number}") == said(undisturbed(audio, *SLICED, "--track", number)) != []
    assert heard["duration"] == pytest.approx(5, abs=0.05)
    both = undisturbed(audio, *SPLIT, "--track", "all")
    assert speakers(both["words"]) == {"Track 1, channel 1", "Track 2, channel 1"}


def test_what_the_file_lacks_and_what_is_no_choice_are_refused(call):
    for flags, cause in [
        (("--channels", "3"), "has no channel 3"),
        (("--track", "2"), "track 2"),
        (("--channels", "0"), "mix, split or a number from 1"),
        (("--track", "both"), "auto, all or a number from 1"),
    ]:
        done = transcribe(call, *SLICED, *flags, check=False)
        assert done.returncode != 0 and cause in done.stderr, done.stderr


def test_a_checkpoint_holds_every_channel(call, split):
    # The disk is full, so the run keeps the checkpoint of all its slices.
    assert transcribe(call, *SPLIT, "-o", "/dev/full", check=False).returncode == 1
    again = transcribe(call, *SPLIT, "-f", "json")
    assert json.loads(again.stdout) == split and again.stderr.count("resuming") == 1


def test_a_folder_is_done_again_when_the_channels_change(tmp_path):
    two_speakers(tmp_path / "call.wav")
    runs = [(SLICED, "1 transcribed"), (SPLIT, "1 transcribed"), (SPLIT, "1 done already")]
    assert all(summary in transcribe(tmp_path, *flags).stderr for flags, summary in runs)
    assert (tmp_path / "call.txt").read_text().startswith("Channel ")


def test_eval_takes_no_label_for_a_word(call, split, tmp_path):
    (tmp_path / "said.txt").write_text(split["text"])
    for format in ["json", "txt", "srt", "vtt", "tsv"]:
        transcribe(call, *SPLIT, "-o", tmp_path / f"heard.{format}")
        score = transcribe("eval", tmp_path / f"heard.{format}", tmp_path / "said.txt", "--json").stdout
        counts = json.loads(score)
        # Cues are in the order of time, which may move words, but adds none.
        assert counts["insertions"] == counts["deletions"], format


def test_both_apis_split_and_name_the_speakers(call, split, start):
    server = start.server(*SLICED, key=KEY)
    job = server.upload(call, channels="split")
    assert server.transcript(job) == split
    result = json.loads(server.job(job)["transcript"])
    assert speakers(result["segments"]) == speakers(result["word_segments"]) == {"Channel 1", "Channel 2"}
    assert server.http.post(f"{JOBS}/{job['id']}/start", json={"channels": 2, "track": 1}).status_code == 200
    assert said(server.transcript(job)) == said(split, "Channel 2")
    for bad in [{"channels": 0}, {"track": ["all"]}]:
        assert server.http.post(f"{JOBS}/{job['id']}/start", json=bad).status_code == 400

    def reply(**options):
        return create(server, file=call, extra_body={"channels": "split"}, **options)

    turns = [(segment["speaker"], segment["text"]) for segment in split["segments"]]
    for kind, format in [(TranscriptionVerbose, "verbose_json"), (TranscriptionDiarized, "diarized_json")]:
        assert [(it.speaker, it.text) for it in valid(kind, reply(response_format=format)).segments] == turns
    assert reply(response_format="text") == "".join(f"{speaker}: {text}\n" for speaker, text in turns)
    *deltas, done = reply(stream=True)
    assert "".join(event.delta for event in deltas) == done.text == split["text"]
    for channels, blamed in [("both", "channels"), ("3", "file")]:
        form = {"files": {"file": call.read_bytes()}, "data": {"channels": channels, "stream": "true"}}
        refusal = server.http.post("/v1/audio/transcriptions", **form)
        assert (refusal.status_code, refusal.json()["error"]["param"]) == (400, blamed)


def test_workers_hear_every_channel(call, split, start, broker):
    server = start.server(*SLICED, "--nats", broker.url)
    start.worker(broker.url, "--model", TINY)
    assert server.transcript(server.upload(call, channels="split")) == split


@pytest.mark.parakeet
def test_two_who_talk_at_once_are_both_heard(parakeet):
    audio = shared("failures/call-overlap.flac")
    heard = undisturbed(audio, "--channels", "split", env=parakeet)
    left, right = said(heard, "Channel 1"), said(heard, "Channel 2")
    assert min(len(left), len(right)) >= 8 and right[0][1] < left[-1][2] and left[0][1] < right[-1][2]
