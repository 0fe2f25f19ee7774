"""Draws the plots of docs/benchmarks.md from the JSON of speed.py and of `transcribe bench cuts --json`."""

import argparse
import json
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parents[1] / "docs"
OURS, OTHERS = "#1668b8", "#9aa3ad"


def speed(result: dict[str, Any]) -> Figure:
    """Against accuracy and memory. Our time includes our load and the peers' does not, as in the tables."""
    runs = [run for run in result["runs"] if run["wer"] is not None]
    if not runs:
        raise SystemExit(
            "these runs were not scored: give speed.py the real weights, and --audio with a reference"
        )
    figure = Figure((10, 5), layout="constrained")
    panels = [("Word error rate (%)", "wer", 100), ("Peak MiB", "peak_mib", 1)]
    for axes, (title, key, unit) in zip(figure.subplots(1, 2), panels, strict=True):
        for colour, engine in enumerate(dict.fromkeys(run["engine"] for run in runs)):
            for run in (run for run in runs if run["engine"] == engine):
                rate = run["audio_seconds"] / (run["after_load"] or run["seconds"])
                marker, label = "o" if run["slice"] == 120 else "^", f"{engine}, {run['slice']} s"
                axes.plot(rate, unit * run[key], marker, color=f"C{colour}", ms=9, label=label)
        axes.set(xlabel="Times real time", ylabel=title, xlim=0, ylim=0)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), frameon=False, loc="outside lower center", ncols=4)
    figure.suptitle(f"{result['model']}, {result['threads']} threads\n{result['cpu']['name']}")
    return figure


def cuts(result: dict[str, Any]) -> Figure:
    rows = result["rows"][::-1]
    figure = Figure((9, 1.3 + 0.35 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for index, row in enumerate(rows):
        wide = row["wide"]
        axes.plot([100 * end for end in wide["interval"]], [index, index], color=OURS)
        axes.plot(
            100 * wide["damaged_cuts"] / wide["cuts"], index, "o", color=OURS, label="At a cut (95% interval)"
        )
        axes.plot(100 * wide["damaged_others"] / wide["others"], index, "k|", ms=14, label="Elsewhere")
    axes.set_yticks(range(len(rows)), [f"{row['method']}, {row['slice']:g} s" for row in rows])
    axes.set(xlabel="4 s windows that hold a word error (%)", title=result["model"], ymargin=0.15)
    axes.legend(*(part[:2] for part in axes.get_legend_handles_labels()), frameon=False, loc="lower right")
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["speed", "cuts"])
    parser.add_argument("result", type=Path, help="the JSON file")
    args = parser.parse_args()
    draw = speed if args.kind == "speed" else cuts
    draw(json.loads(args.result.read_text(encoding="utf-8"))).savefig(DOCS / f"{args.kind}.png", dpi=100)


if __name__ == "__main__":
    main()
