"""How many rows a shared call holds under 12 GiB, for Qwen3.5-4B's shapes on the mock GPU.

A server with the default cap is given a checkpoint of zeros. Fails if a call is refused, or if the cost model
is under the arena's peak or more than 25% over it. The conversion takes 7 GB, which are deleted at the end
unless --work is given. Needs Linux, numpy and httpx.
"""

import argparse
import os
import tempfile
from pathlib import Path

import httpx
import semif_rows
import semif_zeros
from gpu_guard import CONTEXT, most_leased
from memory_guard import MOST_OVER
from mock_gpu import MIB, MockGpu
from semif_rows import ROOT, Json
from served import running

# The rows that SemIf's own service held under the same cap, by the prefix's tokens.
ORIGINAL = {140: 63, 520: 51, 1960: 26, 3900: 16}
# The default of SEMIF_MAX_ROWS.
MOST_ROWS = 512


def call(client: httpx.Client, state: str, rows: int) -> Json:
    """The timing of a shared call."""
    decisions = semif_rows.criteria(1, rows)
    reply = client.post("/decide/shared", json={"state": state, "decisions": decisions})
    if reply.is_error:
        raise SystemExit(reply.text)
    return reply.json()["timing"]


def measure(gpu: MockGpu, client: httpx.Client, digits: int, rows: int) -> tuple[float, float]:
    """The arena's peak and the leases, in MiB, for a state of so many digits."""

    def work() -> None:
        call(client, "7" * digits, rows)

    # A call about another state, so that the prefix is not in the cache.
    call(client, "0", 1)
    gpu.reset_peaks()
    leased = most_leased(gpu, client, work)
    return gpu.counts().peak_allocated_bytes / MIB, leased / MIB


def report(gpu: MockGpu, client: httpx.Client) -> bool:
    """Prints the table, and says whether the cost model held."""
    # Each digit is a token.
    frame, held = call(client, "7", 1)["prefix_tokens"] - 1, True
    print(f"| Prefix tokens | Original's rows | Peak (leased) at those | At {MOST_ROWS} rows |")
    print("| --- | --- | --- | --- |")
    for prefix, rows in ORIGINAL.items():
        assert call(client, "7" * (prefix - frame), 1)["prefix_tokens"] == prefix
        figures = [measure(gpu, client, prefix - frame, count) for count in (rows, MOST_ROWS)]
        cells = " | ".join(f"{arena:,.0f} ({leased:,.0f})" for arena, leased in figures)
        print(f"| {prefix:,} | {rows} | {cells} |", flush=True)
        held &= all(arena <= leased <= MOST_OVER * arena for arena, leased in figures)
    return held


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/transcribe")
    parser.add_argument("--layers", type=int, default=semif_zeros.CONFIG["num_hidden_layers"])
    parser.add_argument("--work", type=Path, metavar="DIR", help="keep the model and its conversion here")
    args = parser.parse_args()
    (ROOT / "target").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=ROOT / "target") as temporary:
        work = args.work or Path(temporary)
        model = semif_zeros.write(work / f"z{args.layers}", args.layers)
        gpu = MockGpu(Path(temporary), context_mib=CONTEXT, cudnn=False, cache=work / "cache")
        os.environ.update(gpu.environment)
        serve = [args.binary, "serve", "--port", 0, "--data-dir", Path(temporary, "data"), "--device", "cuda"]
        models = ["--model", ROOT / "tests/fixtures/parakeet-ctc", "--semif-model", model]
        with running(*serve, *models) as server, server.client() as client:
            if not report(gpu, client):
                raise SystemExit("the cost model strays from the arena's peak")


if __name__ == "__main__":
    main()
