"""The route that serves the sound that was transcribed."""

import io
import os
import random
import shutil
import socket
import wave
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from harness import CLIP, JOBS, TINY, ffmpeg, looped, until
from small_disk import SmallDisk

MODEL = ("--model", TINY)


@pytest.fixture(scope="module")
def tiny(start_for_module):
    return start_for_module.server(*MODEL)


def play(server, job, query="", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return server.http.get(f"{JOBS}/{job['id']}/playback{query}", headers=headers)


def samples(content):
    with wave.open(io.BytesIO(content)) as file:
        assert file.getparams()[:3] == (1, 2, 16_000)
        read = np.frombuffer(file.readframes(2**30), "<i2")
        assert len(read) == file.getnframes()
        return read


def nameless_files(server):
    """Those of the data folder that it has open."""
    opened = []
    for link in Path(f"/proc/{server.process.pid}/fd").iterdir():
        try:
            opened.append(os.readlink(link))
        except FileNotFoundError:
            continue
    return [name for name in opened if name.startswith(str(server.data)) and name.endswith("(deleted)")]


def test_any_range_is_that_part_of_the_samples_that_the_model_heard(tiny, tmp_path):
    file = ffmpeg("-i", CLIP, "-ar", "16000", "-ac", "1", tmp_path / "clip.wav")
    job = tiny.wait(tiny.upload(ffmpeg("-i", file, tmp_path / "clip.aiff")))
    whole = play(tiny, job)
    assert whole.headers["content-type"] == "audio/wav"
    assert np.array_equal(samples(whole.content), samples(file.read_bytes()))

    length, draw = len(whole.content), random.Random(1).randrange
    edges = [(0, 0), (0, 43), (43, 44), (44, 44), (45, 65_580), (length - 1, length + 9)]
    for first, last in edges + [sorted([draw(length), draw(length)]) for _ in range(10)]:
        part = play(tiny, job, range=f"bytes={first}-{last}", if_range=whole.headers["etag"])
        assert (part.status_code, part.content) == (206, whole.content[first : last + 1])
        assert part.headers["content-range"] == f"bytes {first}-{min(last, length - 1)}/{length}"
    assert play(tiny, job, range="bytes=-3").content == whole.content[-3:]
    assert play(tiny, job, range=f"bytes={length}-").status_code == 416
    for unmet in [{"range": "bytes=0-1,5-6"}, {"range": "soon"}, {"range": "bytes=5-", "if_range": '"old"'}]:
        assert play(tiny, job, **unmet).content == whole.content
    assert [play(tiny, job, f"?part={part}").status_code for part in (0, 1, -1)] == [200, 404, 400]
    assert play(tiny, tiny.upload(route="upload")).status_code == 409


def test_it_is_of_the_tracks_and_channels_of_the_transcript_that_the_job_has(tiny, tmp_path):
    tracks = ["sin(2*PI*300*t)/4|sin(2*PI*500*t)/4", "sin(2*PI*700*t)/4|sin(2*PI*900*t)/4"]
    inputs = [flag for track in tracks for flag in ["-f", "lavfi", "-i", f"aevalsrc={track}:d=2"]]
    job = tiny.upload(
        ffmpeg(*inputs, "-map", "0", "-map", "1", "-c:a", "ac3", tmp_path / "tones.mkv"), "upload"
    )

    def tones_after(asked, status="completed"):
        assert tiny.http.post(f"{JOBS}/{job['id']}/start", json=asked).status_code == 200
        assert tiny.wait(job)["status"] == status
        spectrum = abs(np.fft.rfft(samples(play(tiny, job).content)[8000:24_000]))
        return np.flatnonzero(spectrum > spectrum.max() / 10).tolist()

    assert tones_after({}) == [300, 500]
    assert tones_after({"channels": "split"}) == [300, 500]
    assert tones_after({"track": "all"}) == [300, 500, 700, 900]
    assert tones_after({"track": "all", "channels": "1"}) == [300, 700]
    assert tones_after({"track": "2", "channels": "2"}) == [900]
    assert tones_after({"track": "3"}, "failed") == [900]


def test_listeners_share_one_decoding_which_goes_with_its_job(start, tmp_path):
    server = start.server(*MODEL)
    job = server.wait(server.upload(looped(tmp_path / "talk.mp3", 120)))
    with ThreadPoolExecutor(16) as pool:
        assert len(set(pool.map(lambda _: play(server, job).content, range(16)))) == 1
    assert len(nameless_files(server)) == 1
    server.http.delete(f"{JOBS}/{job['id']}")
    assert nameless_files(server) == [] and play(server, job).status_code == 404


def test_only_so_many_recordings_stay_decoded(start, tmp_path):
    server = start.server(*MODEL)
    short = looped(tmp_path / "short.wav", 0.5)
    for _ in range(36):
        assert len(samples(play(server, server.wait(server.upload(short))).content)) == 8000
    assert len(nameless_files(server)) == 32


def test_a_recording_that_can_no_longer_be_decoded_says_why(tiny):
    job = tiny.wait(tiny.upload())
    Path(job["audio_path"]).write_text("This is not audio.")
    refusal = play(tiny, job)
    assert refusal.status_code >= 400 and "audio" in refusal.json()["error"]


def test_what_was_decoded_gives_way_to_uploads_and_a_full_disk_still_plays(start, tmp_path):
    with SmallDisk(tmp_path) as disk:
        server = start.server(*MODEL, data=disk.path / "data")
        job = server.wait(server.upload(looped(tmp_path / "talk.ogg", 300)))
        whole = play(server, job).content
        assert nameless_files(server) and shutil.disk_usage(disk.path).free < 6 * 2**20
        with server.http.stream("GET", f"{JOBS}/{job['id']}/playback") as listening:
            server.upload(bytes(8 * 2**20), "upload")
            assert listening.read() == whole

        disk.fill()
        assert play(server, job, range="bytes=5000001-7000000").content == whole[5_000_001:7_000_001]
        until(lambda: not nameless_files(server), "no file to be open")
        with ExitStack() as stack:
            for _ in range(4):
                paused = stack.enter_context(
                    socket.create_connection(("127.0.0.1", server.http.base_url.port))
                )
                paused.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
                paused.sendall(
                    f"GET {JOBS}/{job['id']}/playback HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
                )
                assert paused.recv(12) == b"HTTP/1.1 200"
            assert "too many are listening" in play(server, job).json()["error"]
        until(lambda: play(server, job, range="bytes=0-99").status_code == 206, "a free decoder")
