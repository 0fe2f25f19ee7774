"""A transducer's predictor and greedy loop in numpy, used to set the biases of random joints."""

from dataclasses import dataclass

import numpy as np
from checkpoint import MAX_SYMBOLS, Architecture, Weights

# Hidden and cell state of each LSTM layer.
State = list[tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Step:
    frame: int
    token: int
    duration: int
    # How far the winner is ahead of the runner-up, for the token or the duration, whichever is less.
    margin: float


def predict(
    model: Architecture, weights: Weights, tokens: int | np.ndarray, state: State | None
) -> tuple[np.ndarray, State]:
    """One predictor step: [...] token ids -> [..., predictor] and the new state."""
    value = weights["decoder.embedding.weight"][tokens]
    after: State = []
    for layer in range(model.lstm_layers):
        hidden, cell = state[layer] if state else (np.zeros_like(value), np.zeros_like(value))
        gates = sum(
            source @ weights[f"decoder.lstm.weight_{name}_l{layer}"].T
            + weights[f"decoder.lstm.bias_{name}_l{layer}"]
            for name, source in (("ih", value), ("hh", hidden))
        )
        enter, keep, candidate, leave = np.split(gates, 4, axis=-1)
        cell = sigmoid(keep) * cell + sigmoid(enter) * np.tanh(candidate)
        value = sigmoid(leave) * np.tanh(cell)
        after.append((value, cell))
    projected = value @ weights["decoder.decoder_projector.weight"].T
    return projected + weights["decoder.decoder_projector.bias"], after


def sigmoid(value: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * value)


def winner(logits: np.ndarray) -> tuple[int, float]:
    """The largest logit's index and its lead."""
    second, first = np.argsort(logits)[-2:]
    return int(first), float(logits[first] - logits[second])


def greedy(model: Architecture, weights: Weights, encoded: np.ndarray) -> list[Step]:
    """Every step, blanks included, over the encoder's output [frames, width]."""
    if model.head == "ctc":
        rows = encoded @ weights["ctc_head.weight"][:, :, 0].T + weights["ctc_head.bias"]
        return [Step(frame, token, 1, lead) for frame, (token, lead) in enumerate(map(winner, rows))]
    frames = encoded @ weights["encoder_projector.weight"].T + weights["encoder_projector.bias"]
    predicted, state = predict(model, weights, model.blank, None)
    steps: list[Step] = []
    frame = symbols = 0
    while frame < len(frames):
        logits = weights["joint.head.weight"] @ np.maximum(frames[frame] + predicted, 0)
        logits += weights["joint.head.bias"]
        token, lead = winner(logits[: model.blank + 1])
        duration, duration_lead = winner(logits[model.blank + 1 :]) if model.head == "tdt" else (0, lead)
        steps.append(Step(frame, token, duration, min(lead, duration_lead)))
        if token != model.blank:
            predicted, state = predict(model, weights, token, state)
            symbols += 1
        if duration or token == model.blank or symbols == MAX_SYMBOLS:
            frame, symbols = frame + max(duration, 1), 0
    return steps
