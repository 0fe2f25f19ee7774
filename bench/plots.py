"""Draws the plots of docs/benchmarks.md from the JSON of speed.py and of `transcribe bench cuts --json`."""

import argparse
import json
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parents[1] / "docs"
OURS, OTHERS = "#1668b8", "#9aa3ad"


def speed(result: dict[str, Any]) -> Figure:
    """Our time includes our load and the peers' does not, as in the tables."""
    rows = [
        (run["audio_seconds"] / (run["after_load"] or run["seconds"]), run["peak_mib"], run)
        for run in result["runs"]
    ]
    rows.sort(key=lambda row: row[0])
    names = [f"{run['engine']}, {run['slice']} s" for _, _, run in rows]
    colours = [OURS if run["engine"] == "transcribe" else OTHERS for _, _, run in rows]
    figure = Figure((9, 1 + 0.3 * len(rows)), layout="constrained")
    panels = [("Times real time", "{:.1f}"), ("Peak MiB", "{:,.0f}")]
    for column, (axes, (title, label)) in enumerate(
        zip(figure.subplots(1, 2, sharey=True), panels, strict=True)
    ):
        axes.bar_label(axes.barh(names, [row[column] for row in rows], color=colours), fmt=label, padding=3)
        axes.set(xlabel=title, xmargin=0.15)
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(
        f"Twin of Parakeet v3 (random weights), {result['threads']} threads\n{result['cpu']['name']}"
    )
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
