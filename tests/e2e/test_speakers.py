"""Speaker labels on the command line. The diarizer's weights are real; but for the last tests, the speech is
synthetic and the words come from a model with random weights."""

import csv
import json
import shutil
import signal
from pathlib import Path

import pytest
from harness import CLIP, TINY, dialogue, environment, ffmpeg, looped, shared, transcribe, undisturbed, until
from mock_gpu import MIB, Fault
from mock_hub import FILES, Hub, serving
from on_mock_gpu import SPEECH

CHECKPOINTS = Path(environment()["TRANSCRIBE_CACHE"]) / "v1/checkpoints"


@pytest.fixture
def tiny(speaker_models):
    return ("--model", TINY, "--speaker-models", speaker_models)


def speaking_at(transcript, *moments):
    turns = transcript["turns"]
    return [
        " & ".join(sorted(it["speaker"] for it in turns if it["start"] <= at < it["end"])) for at in moments
    ]


def speakers(transcript):
    return list(dict.fromkeys(word.get("speaker") for word in transcript["words"]))


def test_every_word_gets_a_speaker_and_is_otherwise_as_it_was(conversation, tiny):
    plain, labelled = undisturbed(conversation, *tiny), undisturbed(conversation, *tiny, "--diarize")
    assert speaking_at(labelled, 2, 7, 12, 17) == ["Speaker 1", "Speaker 2"] * 2
    assert speakers(labelled) == ["Speaker 1", "Speaker 2"] and all(
        it["speaker"] for it in labelled["segments"]
    )
    assert [{key: it[key] for key in it if key != "speaker"} for it in labelled["words"]] == plain["words"]
    assert "turns" not in plain and speakers(plain) == [None]


def test_a_count_is_obeyed_unless_it_cannot_be(conversation, tiny):
    assert speakers(undisturbed(conversation, *tiny, "--speakers", "1")) == ["Speaker 1"]
    done = transcribe(conversation, *tiny, "--speakers", "40-50", "-f", "json")
    assert len(speakers(json.loads(done.stdout))) == 2 and "given as 40-50, but is 2" in done.stderr
    for count, why in [
        ("0", "from 1 to 1000"),
        ("-2", "from 1 to 1000"),
        ("5-2", "at least 5 speakers and at most 2"),
    ]:
        done = transcribe(conversation, *tiny, "--speakers", count, check=False)
        assert done.returncode == 2 and why in done.stderr


def test_voices_name_those_who_are_there_and_names_go_to_the_rest(tiny, tmp_path):
    voices = tmp_path / "voices"
    voices.mkdir()
    dialogue(voices / "The chair.flac", "low", "low", start=60)
    ffmpeg("-f", "lavfi", "-i", "anullsrc", "-t", "3", voices / "Nobody.wav")
    (voices / "notes.txt").write_text("not a voice")
    audio = dialogue(tmp_path / "talk.wav", "high", "low", "shrill", "high", "shrill", "low")
    done = transcribe(audio, *tiny, "--voices", voices, "--names", " The clerk, ", "-f", "json")
    assert speaking_at(json.loads(done.stdout), 2, 7, 12) == ["The clerk", "The chair", "Speaker 3"]
    assert "the sample of Nobody has too little speech" in done.stderr
    done = transcribe(audio, *tiny, "--voices", tmp_path / "missing", check=False)
    assert done.returncode and "cannot read the voices" in done.stderr


def test_a_call_goes_by_its_channels_though_both_sides_have_one_voice(tiny, tmp_path):
    left = "atrim=0:4,apad=whole_dur=9"
    right = "atrim=9:14,asetpts=PTS-STARTPTS,adelay=3000,apad=whole_dur=9"
    graph = f"[0]{left}[l];[0]{right}[r];[l][r]join=inputs=2:channel_layout=stereo,aresample=22050"
    call = ffmpeg("-i", CLIP, "-filter_complex", graph, tmp_path / "call.wav")
    heard = undisturbed(call, *tiny, "--names", "Caller,Agent")
    assert speaking_at(heard, 1, 3.3, 6) == ["Caller", "Agent & Caller", "Agent"]
    _, second = speakers(undisturbed(call, *tiny, "--channels", "split"))
    assert speakers(undisturbed(call, *tiny, "--channels", "split", "--names", "Caller")) == [
        "Caller",
        second,
    ]


def test_a_side_with_two_people_is_not_taken_for_one(tiny, tmp_path):
    mono = dialogue(tmp_path / "mono.wav", "high", "low", "shrill", "high", "low", "shrill")
    shrill = "gte(mod(t,15),10)"
    sides = f"aeval='val(0)*not({shrill})|val(0)*{shrill}':c=stereo"
    heard = undisturbed(ffmpeg("-i", mono, "-af", sides, tmp_path / "call.wav"), *tiny, "--diarize")
    assert len(set(speaking_at(heard, 2, 7, 12))) == 3


@pytest.mark.parametrize("seconds", [0.01, 1])
def test_silence_and_a_short_clip(tiny, tmp_path, seconds):
    silence = ffmpeg("-f", "lavfi", "-i", "anullsrc", "-t", str(100 * seconds), tmp_path / "silence.wav")
    clip = ffmpeg("-i", CLIP, "-t", str(seconds), tmp_path / "clip.wav")
    for audio in silence, clip:
        done = transcribe(audio, *tiny, "--speakers", "1-3", "-f", "json")
        assert speakers(json.loads(done.stdout)) in ([], ["Speaker 1"]) and "not labelled" not in done.stderr


@pytest.mark.parametrize("file", ["segmentation.onnx", "embedding.onnx"])
@pytest.mark.parametrize("fault", ["missing", "cut short", "the other model"])
def test_if_labelling_fails_the_words_are_delivered(conversation, speaker_models, tmp_path, file, fault):
    models = shutil.copytree(speaker_models, tmp_path / "models")
    [other] = [path for path in models.iterdir() if path.name != file]
    contents = {"cut short": (models / file).read_bytes()[:100_000], "the other model": other.read_bytes()}
    (models / file).unlink()
    if fault in contents:
        (models / file).write_bytes(contents[fault])
    done = transcribe(conversation, "--model", TINY, "--diarize", "--speaker-models", models)
    assert done.stdout == transcribe(conversation, "--model", TINY).stdout != ""
    assert "speakers are not labelled" in done.stderr and file in done.stderr


def test_a_folder_is_labelled_by_the_next_run_after_a_failure(conversation, tiny, tmp_path):
    shutil.copy(conversation, tmp_path)
    failing = (tmp_path, "--model", TINY, "--diarize", "--speaker-models", tmp_path / "missing")
    done = transcribe(*failing, "-f", "rttm", check=False)
    assert done.returncode == 1 and "segmentation.onnx" in done.stderr
    assert ".rttm" not in transcribe(*failing, "-f", "txt,rttm").stderr and not list(tmp_path.glob("*.rttm"))
    assert "1 transcribed" in transcribe(tmp_path, *tiny, "--diarize").stderr
    assert "Speaker 2: " in (tmp_path / "conversation.txt").read_text()
    assert "1 done already" in transcribe(tmp_path, *tiny, "--diarize").stderr


def test_the_pinned_models_come_from_the_hub_and_a_refusal_names_the_flag(
    conversation, speaker_models, tmp_path, monkeypatch
):
    cache = shutil.copytree(
        environment()["TRANSCRIBE_CACHE"],
        tmp_path / "cache",
        ignore=shutil.ignore_patterns(
            "model", "derived", "checkpoints", "receipts", "*[gG][pP][uU]*", "*CUDA*"
        ),
    )
    monkeypatch.setitem(FILES, "model.onnx", (speaker_models / "segmentation.onnx").read_bytes())
    monkeypatch.setitem(
        FILES, "wespeaker_en_voxceleb_resnet34.onnx", (speaker_models / "embedding.onnx").read_bytes()
    )
    with serving(Hub()) as hub:
        env = {"TRANSCRIBE_CACHE": str(cache), "HF_ENDPOINT": hub.url, "HF_TOKEN": ""}
        hub.intercept = lambda path, headers: (403, {}) if "wespeaker" in path else None
        done = transcribe(conversation, "--model", TINY, "--diarize", env=env)
        assert done.stdout and "the hub refused" in done.stderr and "--speaker-models" in done.stderr
        hub.intercept = lambda path, headers: None
        transcribe("pull", "--model", TINY, "--diarize", env=env)
        assert {token for _, token in hub.requests} == {None}
    done = transcribe(conversation, "--model", TINY, "--diarize", env=env | {"HF_HUB_OFFLINE": "1"})
    assert "Speaker 2: " in done.stdout and "converting" not in done.stderr


def test_labelling_resumes_and_then_leaves_no_voice_print_behind(start, tiny, tmp_path):
    audio = looped(tmp_path / "audio.flac", 101)
    flags = (*tiny, "--diarize", "--slice", "10", "-f", "json")

    def checkpoints():
        return [file.read_text() for file in CHECKPOINTS.glob(f"{audio.stat().st_size}-*")]

    process = start.process(audio, *flags)
    until(lambda: any("embedding" in text for text in checkpoints()), "a checkpoint of speakers")
    assert process.stop(signal.SIGKILL) == -signal.SIGKILL
    done = transcribe(audio, *flags)
    assert "stretches of speakers" in done.stderr and not checkpoints()
    assert done.stdout == transcribe(audio, *flags).stdout


def test_on_the_mock_gpu_it_needs_no_cudnn_and_leaves_a_faulty_card(mock_gpu, conversation, speaker_models):
    gpu = mock_gpu(cudnn=False, trace=True)
    flags = ("--model", SPEECH, "--speaker-models", speaker_models)
    undisturbed(conversation, *flags, env=gpu.environment)
    before = gpu.counts()
    gpu.reset_peaks()
    undisturbed(conversation, *flags, env=gpu.environment)
    plain, peak = gpu.counts() - before, gpu.counts().peak_allocated_bytes
    done = transcribe(conversation, *flags, "--diarize", "--device", "cuda", env=gpu.environment)
    labelled = gpu.counts() - before - plain
    assert (
        "Speaker 1: " in done.stdout
        and labelled.products > plain.products + 300
        and not labelled.convolutions
    )

    assert gpu.counts().peak_allocated_bytes - peak < 240 * MIB

    # Only the pooling subtracts one tensor from another of its shape.
    gpu.inject(Fault.LAUNCH, "SimpleILb1ELb1EfffNS0_6OP_Sub")
    heard = undisturbed(conversation, *flags, "--diarize", env=gpu.environment)
    assert gpu.counts().faults > 0 and len(set(speaking_at(heard, 2, 7, 12, 17))) == 2


@pytest.mark.parakeet
def test_a_real_call_in_mono_has_its_two_speakers(parakeet, speaker_models, tmp_path):
    call = shared("speech/phone/harper-0002f70f.flac")
    mono, out = ffmpeg("-i", call, "-ac", "1", tmp_path / "call.wav"), tmp_path / "call.json"
    transcribe(mono, "--diarize", "--speaker-models", speaker_models, "-o", out, env=parakeet)
    heard = json.loads(out.read_text())
    with call.with_suffix(".turns.tsv").open() as table:
        turns = [row for row in csv.DictReader(table, delimiter="\t") if len(row["text"].split()) > 3]
    middles = [(float(row["start_s"]) + float(row["end_s"])) / 2 for row in turns]
    nearest = [min(heard["words"], key=lambda word, at=at: abs(word["start"] - at)) for at in middles]
    pairs = {(row["speaker"], word["speaker"]) for row, word in zip(turns, nearest, strict=True)}
    assert len(pairs) == len(speakers(heard)) == 2, pairs


@pytest.mark.parakeet
@pytest.mark.slow
def test_music_has_no_speakers(parakeet, speaker_models):
    music = shared("corpus/other/music-no-speech.ogg")
    heard = undisturbed(music, "--diarize", "--speaker-models", speaker_models, env=parakeet)
    assert not heard["words"] and "turns" not in heard
