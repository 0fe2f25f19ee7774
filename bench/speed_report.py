"""speed.py's runs as Markdown: one table of medians, then the ratios."""

from dataclasses import dataclass
from statistics import median

US = "transcribe"
SLICE = 120


@dataclass(frozen=True)
class Run:
    engine: str
    slice: int
    audio_seconds: float
    # The whole process, from its start to its exit.
    seconds: float
    cpu_seconds: float
    peak_mib: float
    words: int
    # Only peers report these two: our own time always includes our load.
    after_load: float | None = None
    tokens: int | None = None


def summarise(rounds: list[Run]) -> Run:
    """The median time and the highest peak of one job's rounds."""
    first = rounds[0]
    loaded = [run.after_load for run in rounds if run.after_load is not None]
    return Run(
        first.engine,
        first.slice,
        first.audio_seconds,
        median(run.seconds for run in rounds),
        median(run.cpu_seconds for run in rounds),
        max(run.peak_mib for run in rounds),
        first.words,
        median(loaded) if loaded else None,
        first.tokens,
    )


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def measurements(jobs: list[list[Run]]) -> str:
    rows = []
    for rounds in jobs:
        run, times = summarise(rounds), sorted(run.seconds for run in rounds)
        rows.append(
            [
                run.engine,
                f"{run.audio_seconds:.0f}",
                str(run.slice),
                f"{run.seconds:.2f}" + (f" ({times[0]:.2f} to {times[-1]:.2f})" if len(times) > 1 else ""),
                f"{run.audio_seconds / run.seconds:.1f}",
                f"{run.audio_seconds / run.after_load:.1f}" if run.after_load else "",
                f"{run.peak_mib:,.0f}",
                f"{run.tokens / run.audio_seconds:.1f}" if run.tokens else "",
                f"{run.words / run.audio_seconds:.1f}",
            ]
        )
    times_header = ["Whole process (s)", "Times real time", "The same, after load"]
    return table(["Engine", "Audio (s)", "Slice (s)", *times_header, "Peak MiB", "Tokens/s", "Words/s"], rows)


def ratios(ours: Run, peers: list[Run]) -> str:
    rows = [
        [
            f"{peer.engine}, {peer.slice} s slices",
            f"{peer.seconds / ours.seconds:.2f}",
            f"{(peer.after_load or peer.seconds) / ours.seconds:.2f}",
            f"{ours.peak_mib / peer.peak_mib:.2f}",
        ]
        for peer in peers
    ]
    return table(
        ["Against", "Our speed, times theirs", "With only our load counted", "Our share of their peak"], rows
    )


def aims(mode: str, ours: list[Run], peers: list[Run], vnni: bool) -> str:
    """The project's aims, for the engines that ran. Speed counts our load and not the peer's."""
    us, rows = ours[0], []

    def aim(name: str, value: float, *, least: float = 0, most: float = float("inf")) -> None:
        bound = f"at least {least:.3g}" if least else f"at most {most:.3g}"
        rows.append([name, f"{value:.3f}", bound, "met" if least <= value <= most else "**missed**"])

    def lead(peer: Run) -> float:
        return (peer.after_load or peer.seconds) / us.seconds

    standard = {peer.engine: peer for peer in peers if peer.slice == SLICE}
    if mode == "scaling" and len(ours) == 2:
        aim("Time on ten times the audio", ours[1].seconds / us.seconds, most=11)
        aim("Peak on ten times the audio", ours[1].peak_mib / us.peak_mib, most=1.1)
    if mode == "startup" and "nemo" in standard:
        aim("Command to text, as a share of NeMo's time", us.seconds / standard["nemo"].seconds, most=0.1)
    if mode == "speed" and peers:
        if stock := standard.get("onnx-asr-int8"):
            aim("Speed against onnx-asr's int8", lead(stock), least=2 if vnni else 1)
            aim("Peak against onnx-asr's int8", us.peak_mib / stock.peak_mib, most=1 / 3)
        if nemo := standard.get("nemo"):
            aim("Speed against NeMo", lead(nemo), least=4 if vnni else 1)
        best = min(peers, key=lead)
        aim(f"Speed against the fastest run of a peer ({best.engine}, {best.slice} s)", lead(best), least=1)
    return table(["Aim", "Ratio", "Bound", "Result"], rows) if rows else ""


def report(mode: str, runs: list[Run], vnni: bool) -> str:
    jobs: dict[tuple[str, int, float], list[Run]] = {}
    for run in runs:
        jobs.setdefault((run.engine, run.slice, run.audio_seconds), []).append(run)
    summaries = [summarise(rounds) for rounds in jobs.values()]
    ours = [run for run in summaries if run.engine == US]
    peers = [run for run in summaries if run.engine != US]
    parts = [
        measurements(list(jobs.values())),
        ratios(ours[0], peers) if ours and peers else "",
        aims(mode, ours, peers, vnni) if ours else "",
    ]
    return "\n\n".join(part for part in parts if part)
