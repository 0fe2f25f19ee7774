"""A server and a worker of different versions share no slice, and say why they idle.

The other version is played by a NATS client, which leaves on a real broker what that version would.
"""

import asyncio
import re

import nats
import pytest
from harness import CLIP, TINY, undisturbed
from nats.js.api import ConsumerConfig, RetentionPolicy


async def leave_slices(url, protocol, queues):
    """Leaves one slice in each queue, and has a worker hold it, as if it were in the middle of it."""
    client = await nats.connect(url)
    jetstream, subject, stream = (
        client.jetstream(),
        f"transcribe.{protocol}.slice",
        f"transcribe_{protocol}_tasks",
    )
    if protocol != "v2":
        await jetstream.add_stream(
            name=stream, subjects=[f"{subject}.>"], retention=RetentionPolicy.WORK_QUEUE
        )
    for queue in queues:
        await jetstream.publish(f"{subject}.{queue}.job.digest", b"job.digest")
        config = ConsumerConfig(ack_wait=3600)
        tasks = await jetstream.pull_subscribe(f"{subject}.{queue}.>", queue, stream, config)
        await tasks.fetch(1)
    await client.close()


@pytest.mark.slow
def test_each_end_names_the_versions_that_it_cannot_work_with(start, broker):
    server = start.server("--model", TINY, "--nats", broker.url)
    job = server.upload(CLIP)
    weights = server.said(r"waiting for a worker that has \S+ \(weights (\w+)\)\n")[1]
    asyncio.run(leave_slices(broker.url, "v1", [weights]))
    asyncio.run(leave_slices(broker.url, "v2", [f"0_0_1_1_1-{weights}"]))
    others = r"of another version \(0_0_1_1_1, where this is \w+\), and of another version \(protocol v1\)"
    server.said(f"there are only workers {others}")
    assert server.job(job)["status"] == "processing"

    worker = start.process("worker", "--nats", broker.url, "--model", TINY)
    assert server.transcript(job) == undisturbed(CLIP, "--model", TINY)
    worker.said(f"idle: the only slices that are queued came from servers {others}")
    streams = broker.streams()
    assert [streams[f"transcribe_{protocol}_tasks"]["messages"] for protocol in ("v1", "v2")] == [1, 1]
    assert all(job["id"] in line for line in re.findall("heard slice .*", worker.log()))
