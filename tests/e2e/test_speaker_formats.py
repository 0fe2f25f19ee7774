"""RTTM from the command line, and labelled transcripts in every format as `eval` reads them back.

The speech is synthetic and the speech model has random weights. The speakers' models are real.
"""

import json

import pytest
from harness import JOBS, TINY, transcribe, two_speakers

NAMES = ["=Zoë <b> & {\\an8}", "Professor Wilhelmina Vanderbilt-Okonkwo"]


def rows(rttm):
    return [line.split(" ") for line in rttm.splitlines()]


def report(transcript, reference, *flags):
    return json.loads(transcribe("eval", transcript, reference, "--json", *flags).stdout)


@pytest.fixture(scope="module")
def labelled(conversation, speaker_models, tmp_path_factory):
    """The path of its transcript in each format."""
    folder = tmp_path_factory.mktemp("formats")
    audio = folder / "our talk.wav"
    audio.write_bytes(conversation.read_bytes())
    formats = ["txt", "json", "srt", "vtt", "tsv", "rttm"]
    flags = ["--model", TINY, "--speaker-models", speaker_models, "--names", ",".join(NAMES)]
    transcribe(audio, "-f", ",".join(formats), *flags)
    return {name: audio.with_suffix(f".{name}") for name in formats}


def test_rttm_has_the_turns_of_the_json_in_ten_fields(labelled):
    turns = json.loads(labelled["json"].read_text())["turns"]
    assert {turn["speaker"] for turn in turns} == set(NAMES)
    expected = [
        f"SPEAKER our_talk 1 {turn['start']:.3f} {turn['end'] - turn['start']:.3f} <NA> <NA> "
        f"{turn['speaker'].replace(' ', '_')} <NA> <NA>"
        for turn in turns
    ]
    assert labelled["rttm"].read_text().splitlines() == expected
    assert report(labelled["json"], labelled["rttm"])["speakers"]["diarization"]["der"] == 0


@pytest.mark.parametrize("name", ["txt", "srt", "vtt", "tsv"])
def test_each_format_is_a_reference_with_the_same_words_and_speakers(labelled, name):
    scored = report(labelled["json"], labelled[name])
    speakers = scored["speakers"]
    assert scored["wer"] == 0 and (speakers["found"], speakers["reference"]) == (2, 2)
    assert (speakers["words"]["wrong"], speakers["words"]["judged"]) == (0, scored["words"])


def test_to_write_rttm_or_score_against_it_asks_for_speakers(conversation, speaker_models, tmp_path):
    flags, output = ["--model", TINY, "--speaker-models", speaker_models], tmp_path / "out.RTTM"
    transcribe(conversation, "-o", output, *flags)
    assert {row[7] for row in rows(output.read_text())} == {"Speaker_1", "Speaker_2"}
    # The file's times are rounded to milliseconds.
    assert report(conversation, output, *flags)["speakers"]["diarization"]["der"] < 0.001


def test_channels_are_rttms_speakers_by_command_and_by_server(tmp_path, start):
    call = two_speakers(tmp_path / "a call.wav")
    written = transcribe(call, "-f", "rttm", "--channels", "split", "--model", TINY).stdout
    assert {(row[1], row[7]) for row in rows(written)} == {("a_call", "Channel_1"), ("a_call", "Channel_2")}
    server = start.server("--model", TINY)
    job = server.wait(server.upload(call, channels="split"))
    assert server.http.get(f"{JOBS}/{job['id']}/download?format=rttm").text == written
