"""Slices spread over workers through a real nats-server."""

import json
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest
from broker import Broker, Relay
from harness import (
    CLIP,
    HEARING,
    JOBS,
    ROOT,
    TINY,
    WAV2VEC2,
    Server,
    environment,
    looped,
    transcribe,
    undisturbed,
    until,
)
from receiver import Receiver
from small_disk import SmallDisk

SLICED = ("--model", TINY, "--slice", "10")


def worker(start, url, *args):
    return start.worker(url, "--threads", "1", *args)


def heard(*workers):
    return sum(worker.log().count("heard slice") for worker in workers)


def test_one_file_spreads_over_the_workers_that_have_its_model(start, broker, long_audio, tmp_path):
    copy = shutil.copytree(TINY, tmp_path / "the same weights elsewhere")
    workers = [worker(start, broker.url, "--model", model) for model in (TINY, copy)]
    stranger = worker(start, broker.url, "--model", ROOT / "tests/fixtures/parakeet-ctc")
    server = start.server(*SLICED, "--nats", broker.url)
    assert server.transcript(server.upload(long_audio)) == undisturbed(long_audio, *SLICED)
    assert all(map(heard, workers)) and not heard(stranger) and not server.tenant("speech")["model_bytes"]
    streams = broker.streams()
    assert (
        streams["transcribe_v2_tasks"]["messages"] == 0
        and streams["OBJ_transcribe_v2_audio"]["bytes"] < 2**18
    )
    assert workers[0].stop(signal.SIGTERM) == 0


def test_a_job_waits_for_a_worker_and_a_killed_one_leaves_the_broker(start, broker):
    server = start.server(*SLICED, "--nats", broker.url)
    killed, waiting = server.upload(HEARING), server.upload(CLIP)
    until(lambda: broker.streams()["transcribe_v2_tasks"]["messages"] > 2, "tasks")
    server.http.post(f"{JOBS}/{killed['id']}/kill")
    assert server.wait(killed)["status"] == "failed"
    late = worker(start, broker.url, "--model", TINY)
    assert server.transcript(waiting)["words"] and killed["id"] not in late.log()


def test_a_server_that_starts_before_its_broker_answers_and_takes_jobs(start, tmp_path):
    broker = Broker(tmp_path)
    server = Server(start.log(), tmp_path / "data", *SLICED, "--nats", broker.url, "--work")
    start.started.append(server)
    server.said("waiting for NATS")
    server.connect(wait=False)
    assert server.http.get("/health").status_code == 200
    assert server.http.get("/ready").json() == {"error": "NATS is out of reach"}
    job = server.upload()
    with broker:
        assert server.transcript(job)["words"] and server.http.get("/ready").status_code == 200


def test_a_broker_with_a_full_disk_is_named_and_the_job_goes_on_once_it_has_room(start, tmp_path):
    with SmallDisk(tmp_path) as disk, Broker(disk.path) as broker:
        server = start.server(*SLICED, "--nats", broker.url, "--work")
        disk.fill()
        job = server.upload()
        until(lambda: "is its disk full?" in str(server.job(job)["notices"]), "the notice", 60)
        assert server.http.get("/ready").json() == {"error": "NATS does not take slices"}
        disk.free()
        # Once a write has failed, NATS turns JetStream off until it is restarted.
        broker.stop()
        broker.start()
        assert server.transcript(job)["words"] == undisturbed(CLIP, *SLICED)["words"]
        assert "NATS" not in str(server.job(job)["notices"]) and server.http.get("/ready").status_code == 200


def mute_model(folder):
    """The fault is injected: blank always wins, so all speech is retried."""
    copy = Path(shutil.copytree(TINY, folder))
    weights = bytearray((copy / "model.safetensors").read_bytes())
    [length] = struct.unpack_from("<Q", weights)
    biases = json.loads(weights[8 : 8 + length])["joint.head.bias"]["data_offsets"][0]
    blank = json.loads((copy / "config.json").read_text())["blank_token_id"]
    struct.pack_into("<f", weights, 8 + length + biases + 4 * blank, 1000)
    (copy / "model.safetensors").write_bytes(weights)
    return copy


def test_the_retries_of_one_slice_are_on_the_broker_together(start, broker, tmp_path):
    model, audio = mute_model(tmp_path / "mute"), looped(tmp_path / "one slice.wav", 100)
    server = start.server("--model", model, "--nats", broker.url)
    only = worker(start, broker.url, "--model", model)
    job, most = server.upload(audio), 0
    while most < 3 and server.http.get(f"{JOBS}/{job['id']}").json()["status"] != "completed":
        # The worker mostly stands still, so that what is offered together is seen together.
        only.process.send_signal(signal.SIGSTOP)
        time.sleep(0.2)
        most = broker.streams()["transcribe_v2_tasks"]["messages"]
        only.process.send_signal(signal.SIGCONT)
        time.sleep(0.02)
    # Two could be an answered one that is yet to be acknowledged, and the next.
    assert most >= 3
    assert server.transcript(job) == undisturbed(audio, "--model", model)


def test_a_server_that_steps_aside_goes_on_at_a_worker(start, broker, long_audio):
    server = start.server(*SLICED, "--nats", broker.url, "--work")
    job = server.upload(long_audio)
    server.advanced(job)
    server.http.post("/api/v1/admin/step-aside")
    other = worker(start, broker.url, "--model", TINY)
    assert server.transcript(job) == undisturbed(long_audio, *SLICED)
    assert heard(server) and heard(other) and not server.tenant("speech")["model_bytes"]


def broken_workers(count, start, broker, folder):
    """The fault is injected: their copy of the model is damaged after their start."""
    copy, cache = Path(shutil.copytree(TINY, folder / "model")), folder / "cache"
    transcribe("pull", TINY)
    settings = own_cache(cache)
    workers = [
        start.process("worker", "--nats", broker.url, "--model", copy, env=settings) for _ in range(count)
    ]
    for process in workers:
        process.said("ready for slices")
    shutil.rmtree(cache / "v1/derived")
    (copy / "model.safetensors").write_bytes(struct.pack("<Q", 0))
    return workers


def test_a_slice_that_keeps_failing_fails_its_job_with_the_cause(start, broker, tmp_path):
    broken_workers(4, start, broker, tmp_path)
    server = start.server("--model", TINY, "--nats", broker.url)
    job = server.wait(server.upload())
    assert job["status"] == "failed" and "failed on workers 4 times" in job["error_message"]
    assert "model.safetensors" in job["error_message"]


def test_a_broken_worker_leaves_its_slice_to_a_sound_one(start, broker, tmp_path):
    [broken] = broken_workers(1, start, broker, tmp_path)
    server = start.server("--model", TINY, "--nats", broker.url)
    job = server.upload()
    broken.said("gave slice")
    time.sleep(3)
    worker(start, broker.url, "--model", TINY)
    assert server.transcript(job) == undisturbed(CLIP, "--model", TINY)


def own_cache(folder):
    """Settings for a cache that shares the downloads and not the conversions."""
    (folder / "v1").mkdir(parents=True)
    for shelf in (Path(environment()["TRANSCRIBE_CACHE"]) / "v1").iterdir():
        if shelf.name != "derived":
            (folder / "v1" / shelf.name).symlink_to(shelf)
    return {"TRANSCRIBE_CACHE": str(folder)}


def test_a_password_and_certificates_are_needed_and_never_logged(start, tmp_path):
    def openssl(name, *args):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
        command = ["openssl", "req", "-x509", *key, "-out", f"{name}.pem", "-subj", f"/CN={name}", *args]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
        return tmp_path / f"{name}.pem", tmp_path / f"{name}.key"

    (authority, _), (other, _) = openssl("ca"), openssl("other")
    leaf = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=critical,CA:FALSE"]
    certificate, key = openssl("leaf", "-CA", "ca.pem", "-CAkey", "ca.key", *leaf)
    tls = ["--tlsverify", "--tlscert", certificate, "--tlskey", key, "--tlscacert", authority]
    with Broker(tmp_path, *tls, "--user", "me", "--pass", "s3cret/+&@") as broker:
        url, own = (
            f"tls://me:s3cret%2F+&%40@127.0.0.1:{broker.port}",
            ["--nats-cert", certificate, "--nats-key", key],
        )
        for args in [
            [url, "--nats-ca", other, *own],
            [url.replace("me:", "me:x"), "--nats-ca", authority, *own],
        ]:
            refused = transcribe("worker", "--model", TINY, "--nats", *args, check=False, timeout=120)
            assert (
                refused.returncode == 2
                and "cannot use NATS" in refused.stderr
                and "s3cret" not in refused.stderr
            )
        trusted = worker(start, url, "--model", TINY, "--nats-ca", authority, *own)
        server = start.server(*SLICED, "--nats", url, "--nats-ca", authority, *own)
        assert server.transcript(server.upload())["words"] and "s3cret" not in server.log() + trusted.log()


def test_a_broker_that_lost_everything_is_given_it_again(start, broker):
    server = start.server(*SLICED, "--nats", broker.url)
    job = server.upload()
    until(lambda: broker.streams()["transcribe_v2_tasks"]["messages"], "a task")
    broker.stop()
    until(lambda: server.http.get("/ready").status_code == 503, "it to notice")
    shutil.rmtree(broker.store)
    broker.start()
    worker(start, broker.url, "--model", TINY)
    assert server.transcript(job) == undisturbed(CLIP, *SLICED)


@pytest.mark.slow
def test_a_transcript_is_the_same_through_every_kind_of_failure(start, broker, tmp_path):
    audio, real, relay = (
        looped(tmp_path / "audio.flac", 420),
        ("--model", WAV2VEC2, "--slice", "10"),
        Relay(broker),
    )
    killed, cut_off, steady = [worker(start, url, *real) for url in (broker.url, relay.url, broker.url)]

    def in_a_slice(worker):
        until(lambda: "took slice" in worker.log().splitlines()[-1], "a slice to be taken")

    with Receiver() as receiver:
        serve = (*real, "--nats", broker.url, "--private-webhooks")
        server = start.server(*serve)
        job = server.upload(audio, callback_url=receiver.url)
        in_a_slice(killed)
        killed.stop()
        server.advanced(job, 0.15)
        in_a_slice(cut_off)
        relay.cut = True
        cut_off.said("lost the connection")
        server.advanced(job, 0.4)
        relay.cut, before = False, heard(cut_off)
        broker.stop()
        broker.start()
        server.advanced(job, 0.7)
        server.stop()
        server = start.server(*serve)
        assert server.transcript(job) == undisturbed(audio, *real)
    assert heard(cut_off) > before and [body["status"] for body in receiver.bodies] == ["completed"]
    assert server.http.get(f"{JOBS}/{job['id']}/logs").json()["content"].count("completed") == 1
    print(f"{heard(killed, cut_off, steady)} slices were heard for {len(server.transcript(job)['cuts']) + 1}")
