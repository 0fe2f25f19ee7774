"""speed.py's runs as Markdown: one table of medians, then the ratios."""

from dataclasses import dataclass, replace
from statistics import median

from measure import Usage

US = "transcribe"
RELEASE = "transcribe-release"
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
    # Only ours report this.
    precision: str | None = None
    wer: float | None = None


def is_ours(engine: str) -> bool:
    """`transcribe`, its release, or `transcribe:FORM`."""
    return engine.startswith(US)


def summarise(rounds: list[Run]) -> Run:
    """The median time and the highest peak of one job's rounds."""
    loaded = [run.after_load for run in rounds if run.after_load is not None]
    return replace(
        rounds[0],
        seconds=median(run.seconds for run in rounds),
        cpu_seconds=median(run.cpu_seconds for run in rounds),
        peak_mib=max(run.peak_mib for run in rounds),
        after_load=median(loaded) if loaded else None,
    )


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def measurements(jobs: list[list[Run]]) -> str:
    rows = []
    for rounds in jobs:
        run, times = summarise(rounds), sorted(run.seconds for run in rounds)
        rows.append(
            [
                run.engine + (f", {run.precision}" if run.precision else ""),
                f"{run.audio_seconds:.0f}",
                str(run.slice),
                f"{run.seconds:.2f}" + (f" ({times[0]:.2f} to {times[-1]:.2f})" if len(times) > 1 else ""),
                f"{run.audio_seconds / run.seconds:.1f}",
                f"{run.audio_seconds / run.after_load:.1f}" if run.after_load else "",
                f"{run.peak_mib:,.0f}",
                f"{run.tokens / run.audio_seconds:.1f}" if run.tokens else "",
                f"{run.words / run.audio_seconds:.1f}",
                "" if run.wer is None else f"{run.wer:.2%}",
            ]
        )
    times_header = ["Whole process (s)", "Times real time", "The same, after load"]
    words_header = ["Tokens/s", "Words/s", "Word error rate"]
    return table(["Engine", "Audio (s)", "Slice (s)", *times_header, "Peak MiB", *words_header], rows)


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


def first_times(first_runs: dict[str, Usage]) -> str:
    rows = [[engine, f"{it.seconds:.1f}", f"{it.cpu_seconds:.1f}"] for engine, it in first_runs.items()]
    return table(["With nothing converted", "Seconds", "CPU seconds"], rows) if rows else ""


def aims(mode: str, ours: list[Run], others: list[Run], vnni: bool) -> str:
    """The project's aims, for the engines that ran. Speed counts our load and not the peer's."""
    us, rows = ours[0], []

    def aim(name: str, value: float, *, least: float = 0, most: float = float("inf")) -> None:
        bound = f"at least {least:.3g}" if least else f"at most {most:.3g}"
        rows.append([name, f"{value:.3f}", bound, "met" if least <= value <= most else "**missed**"])

    def lead(peer: Run) -> float:
        return (peer.after_load or peer.seconds) / us.seconds

    peers = [run for run in others if not is_ours(run.engine)]
    standard = {run.engine: run for run in others if run.slice == SLICE}
    if mode == "scaling" and len(ours) == 2:
        aim("Time on ten times the audio", ours[1].seconds / us.seconds, most=11)
        aim("Peak on ten times the audio", ours[1].peak_mib / us.peak_mib, most=1.1)
    if mode == "startup" and "nemo" in standard:
        aim("Command to text, as a share of NeMo's time", us.seconds / standard["nemo"].seconds, most=0.1)
    if mode == "startup" and RELEASE in standard:
        aim(
            "Command to text, as a share of the release's time",
            us.seconds / standard[RELEASE].seconds,
            most=0.5,
        )
    if mode == "speed" and RELEASE in standard:
        aim("Speed against the release", lead(standard[RELEASE]), least=1.6 if vnni else 1.5)
    if mode == "speed" and peers:
        if stock := standard.get("onnx-asr-int8"):
            aim("Speed against onnx-asr's int8", lead(stock), least=5 if vnni else 2.5)
            aim("Peak against onnx-asr's int8", us.peak_mib / stock.peak_mib, most=1 / 4)
        best = min(peers, key=lead)
        aim(
            f"Speed against the fastest run of a peer ({best.engine}, {best.slice} s)",
            lead(best),
            least=3.5 if vnni else 1.5,
        )
    return table(["Aim", "Ratio", "Bound", "Result"], rows) if rows else ""


def report(mode: str, runs: list[Run], first_runs: dict[str, Usage], vnni: bool) -> str:
    jobs: dict[tuple[str, int, float], list[Run]] = {}
    for run in runs:
        jobs.setdefault((run.engine, run.slice, run.audio_seconds), []).append(run)
    summaries = [summarise(rounds) for rounds in jobs.values()]
    ours = [run for run in summaries if run.engine == US]
    peers = [run for run in summaries if run.engine != US]
    parts = [
        measurements(list(jobs.values())),
        first_times(first_runs),
        ratios(ours[0], peers) if ours and peers else "",
        aims(mode, ours, peers, vnni) if ours else "",
    ]
    return "\n\n".join(part for part in parts if part)
