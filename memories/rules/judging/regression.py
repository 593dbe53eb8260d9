"""Ridge regression, chosen because leave-one-task-out validation costs no more than one fit."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from memories.rules.judging.features import BUCKETS, GROUPS, Features

Floats = NDArray[np.float64]
PENALTY = 6.0
SIZE_WEIGHT = 0.2
# A floor on standard deviation, so that scaling cannot blow up a size feature that hardly varies.
_LEAST_SPREAD = 0.25


def matrix(runs: Sequence[Features]) -> Floats:
    """The feature matrix, a row per run: each group's buckets scaled to unit length, then the sizes."""
    rows = np.zeros((len(runs), GROUPS * BUCKETS + len(runs[0]["sizes"])))
    for row, run in zip(rows, runs, strict=True):
        for number, buckets in enumerate(run["groups"]):
            row[number * BUCKETS :][buckets] = max(len(buckets), 1) ** -0.5
        row[GROUPS * BUCKETS :] = run["sizes"]
    return rows


def regress(rows: Floats, targets: Floats, tasks: Sequence[str]) -> tuple[Floats, float, Floats]:
    """The weights, the intercept, and each row's score from a fit that saw no run of its task."""
    used = np.flatnonzero(rows.any(axis=0))
    scaled = rows[:, used]
    centre, scale, sizes = scaled.mean(axis=0), np.ones(len(used)), used >= GROUPS * BUCKETS
    scale[sizes] = SIZE_WEIGHT / np.maximum(scaled[:, sizes].std(axis=0), _LEAST_SPREAD)
    scaled -= centre
    scaled *= scale
    inverse = np.linalg.inv(scaled @ scaled.T + PENALTY * np.eye(len(rows)))
    dual = inverse @ (targets - targets.mean())
    held_out, names = targets.copy(), np.array(tasks)
    for task in set(tasks):
        own = np.flatnonzero(names == task)
        held_out[own] -= np.linalg.solve(inverse[np.ix_(own, own)], dual[own])
    weights = np.zeros(rows.shape[1])
    weights[used] = scaled.T @ dual * scale
    return weights, float(targets.mean() - centre @ weights[used]), held_out


def calibrate(scores: Floats, targets: Floats) -> tuple[float, float]:
    """Platt scaling: the slope and offset that turn a score into the log-odds of success."""
    inputs, line = np.column_stack([scores - 0.5, np.ones(len(scores))]), np.zeros(2)
    prior = 0.05 * np.eye(2)
    for _ in range(12):
        chances = logistic(inputs @ line)
        curvature = inputs.T * (chances * (1 - chances)) @ inputs + prior
        line += np.linalg.solve(curvature, inputs.T @ (targets - chances) - prior @ line)
    return float(line[0]), float(line[1] - line[0] / 2)


def logistic(log_odds: Floats) -> Floats:
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)
