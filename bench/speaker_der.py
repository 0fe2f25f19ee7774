"""The diarization error of the recordings that have an RTTM file, with no collar, ours and sherpa-onnx's."""

from pathlib import Path
from typing import Any

import measure
import speaker_sherpa
from speaker_audio import mono
from speaker_bench import SHARED, Bench, table
from speaker_scores import evaluate

MOST_ERROR = 0.20
# Our thresholds may be chosen on these, and on no others.
TUNING = ("EN2001a", "EN2003a", "EN2006a", "EN2009b", "ES2003a", "harper", "MUL1423", "SNG0696")
SETS = {"ami": "AMI", "phone": "Harper Valley", "spokenwoz": "SpokenWOZ", "voxconverse": "VoxConverse"}
PARTS = ("missed", "false_alarm", "confusion")
# sherpa-onnx's threshold is a cosine distance.
STEP, GREATEST_THRESHOLD = 0.1, 2.0

# The report of `eval` for each reference.
Scores = dict[Path, dict[str, Any]]


def error(scores: Scores, references: list[Path], parts: tuple[str, ...] = PARTS) -> float:
    """As a share of all their speech, so that a recording counts by its length."""
    seconds = [scores[reference]["diarization"] for reference in references]
    return sum(it[part] for it in seconds for part in parts) / sum(it["speech"] for it in seconds)


def counted_right(scores: Scores, references: list[Path]) -> str:
    return f"{sum(scores[it]['found'] == scores[it]['reference'] for it in references)} of {len(references)}"


def scored(bench: Bench, outputs: list[Path], references: list[Path]) -> Scores:
    return {
        it: evaluate(bench.args.binary, output, it) for output, it in zip(outputs, references, strict=True)
    }


def peer_at_its_best(bench: Bench, audio: dict[Path, Path], real: list[Path]) -> tuple[float, Scores]:
    """The threshold that is best on all the real recordings, held out or not, and the scores there."""

    def run(threshold: float, references: list[Path]) -> Scores:
        return scored(
            bench, speaker_sherpa.turns(bench, [audio[it] for it in references], threshold), references
        )

    tried: dict[float, Scores] = {}
    wanted = bench.args.thresholds
    while wanted:
        tried |= {threshold: run(threshold, real) for threshold in wanted}
        best = min(tried, key=lambda threshold: error(tried[threshold], real))
        beyond = [round(best + step, 3) for step, end in [(-STEP, min), (STEP, max)] if best == end(tried)]
        wanted = [threshold for threshold in beyond if 0 < threshold < GREATEST_THRESHOLD]
    rows = [
        [f"{it:g}", f"{error(tried[it], real):.1%}", counted_right(tried[it], real)] for it in sorted(tried)
    ]
    table([f"Threshold of {speaker_sherpa.name()}", "DER, all real", "Count right"], rows)
    return best, run(best, list(audio))


def stage(bench: Bench) -> None:
    references = bench.chosen(sorted(SHARED.glob("speech/*/*.rttm")))
    real = [it for it in references if it.parent.name in SETS]
    if not real:
        raise measure.Failure("it has no real recordings")
    audio = {it: mono(it.with_suffix(".flac" if it in real else ".opus"), bench.scratch) for it in references}
    bench.transcribe(list(audio.values()))
    ours = scored(bench, [bench.transcript(it) for it in references], references)
    engines = {"Ours": ours}
    if bench.args.thresholds:
        threshold, scores = peer_at_its_best(bench, audio, real)
        engines[f"sherpa-onnx at {threshold:g}"] = scores

    def cells(references: list[Path]) -> list[str]:
        errors = [f"{error(scores, references):.1%}" for scores in engines.values()]
        return errors + [f"{error(ours, references, (part,)):.1%}" for part in PARTS]

    columns = [*(f"{engine}: DER" for engine in engines), "Ours: missed", "false alarm", "confusion"]
    rows = [
        [
            it.stem,
            *cells([it]),
            str(ours[it]["reference"]),
            *(str(own[it]["found"]) for own in engines.values()),
        ]
        for it in references
    ]
    table(["Recording", *columns, "Speakers", *(f"{engine}: found" for engine in engines)], rows)

    groups = {name: [it for it in real if it.parent.name == folder] for folder, name in SETS.items()}
    groups["Tuning half"] = [it for it in real if it.name.startswith(TUNING)]
    groups["Held-out half"] = [it for it in real if not it.name.startswith(TUNING)]
    groups |= {"All real": real, "Simulated": [it for it in references if it not in real]}
    rows = [
        [name, *cells(group), *(counted_right(scores, group) for scores in engines.values())]
        for name, group in groups.items()
        if group
    ]
    table(["Set", *columns, *(f"{engine}: count right" for engine in engines)], rows)
    total = error(ours, real)
    bench.aim(
        total <= MOST_ERROR, f"DER of at most {MOST_ERROR:.0%}", f"{total:.1%} on {len(real)} real recordings"
    )
