"""Metrics and the API's description, and the server as a tenant that gives memory back."""

import resource
import signal
import subprocess
import sys

import openapi_spec_validator
import psutil
from harness import CLIP, KEY, TINY, WAV2VEC2, looped, transcribe, undisturbed, until
from prometheus_client.openmetrics.parser import text_string_to_metric_families

REAL = ("--model", WAV2VEC2, "--slice", "10")


def state(server):
    return server.http.get("/budget").json()["speech"]["state"]


def test_metrics_and_the_description_are_valid(start):
    server = start.server("--model", TINY)
    duration = server.transcript(server.upload())["duration"]
    openapi_spec_validator.validate(server.http.get("/openapi.json").json())
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    samples = {(it.name, *it.labels.values()): it.value for family in families for it in family.samples}
    assert samples["transcribe_jobs", "completed"] == 1
    assert abs(samples["transcribe_audio_seconds_total",] - duration) < 0.01
    assert samples["transcribe_http_requests_total", "/api/v1/transcription/submit", "200"] == 1
    assert (
        samples["transcribe_memory_leased_bytes", "cpu", "speech", "model"]
        == server.tenant("speech")["model_bytes"]
        > 0
    )


def test_an_idle_server_gives_its_memory_back(start):
    transcribe("pull", WAV2VEC2)
    server = start.server("--model", WAV2VEC2, "--idle-unload", "1")
    assert state(server) == "unloaded" and server.http.get("/ready").status_code == 200
    before = server.mib()
    for _ in range(2):
        assert server.transcript(server.upload())["words"]
        until(lambda: state(server) == "unloaded", "the model to go")
    print(f"{before:.0f} MiB before, {server.mib('VmHWM'):.0f} at the peak, {server.mib():.0f} after")
    assert server.mib("VmHWM") > before + 200 and server.mib() < before + 100


def test_it_steps_aside_for_an_operator_and_for_a_neighbour(start, tmp_path):
    """The neighbour really takes 3 GiB. The server may use 2 GiB of what is free now."""
    audio = looped(tmp_path / "audio.flac", 180)
    keep_free = psutil.virtual_memory().available // 2**20 - 2048
    assert keep_free > 2048, "this test needs 4 GiB of free memory"
    server = start.server(*REAL, "--keep-free", keep_free, "--return-after", "1", key=KEY)
    command = ("step-aside", "--server", server.url)
    job = server.upload(audio)
    server.advanced(job)
    busy = server.mib()

    assert "401" in transcribe(*command, check=False).stderr
    assert "cpu is free" in transcribe(*command, env={"TRANSCRIBE_API_KEY": KEY}).stderr
    assert (
        state(server) == "aside"
        and server.mib() < busy - 100
        and server.http.get("/ready").status_code == 503
    )
    progress = server.job(job)["progress"]
    transcribe(*command, "--back", env={"TRANSCRIBE_API_KEY": KEY})
    server.advanced(job, progress)

    # A fast CPU would end the job while the neighbour is still taking its memory.
    server.process.send_signal(signal.SIGSTOP)
    hog = "import sys; held = b'x' * (3 << 30); print(flush=True); sys.stdin.read()"
    with subprocess.Popen([sys.executable, "-c", hog], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as it:
        it.stdout.readline()
        server.process.send_signal(signal.SIGCONT)
        until(lambda: state(server) == "aside" and not server.tenant("speech")["model_bytes"], "it to leave")
        assert server.mib() < busy - 100 and server.job(job)["status"] == "processing"
    server.said("there is room on cpu again")
    assert server.transcript(job) == undisturbed(audio, *REAL)


def test_a_real_failure_to_allocate_gives_shorter_slices(start, tmp_path):
    """The kernel refuses the memory, by a limit that the ledger knows nothing of."""
    server = start.server("--model", WAV2VEC2, "--slice", "120", "--return-after", "1")
    assert server.transcript(server.upload(CLIP))["words"]
    limit = int(server.mib("VmData") + 700) << 20
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (limit, resource.RLIM_INFINITY))
    job = server.upload(looped(tmp_path / "audio.flac", 50))
    transcript = server.transcript(job)
    assert "memory ran short" in str(server.job(job)["notices"])
    assert len(transcript["words"]) > 100 and not transcript["gaps"]
