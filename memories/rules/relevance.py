"""How relevant a memory is to a query."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

DEFAULT_FLOOR = 0.45
TASK_WEIGHT = 0.5
WORDS_SHARE = 0.2
OTHER_DOMAIN = 0.95
# Once one memory has passed the model's floor, the query is on topic. Others that are about as relevant may
# then lie under the floor, by this share of its distance from 1.
FLOOR_SLACK = 0.3
# A rare name that is much of the query, or a rare code, makes a memory at least this relevant.
NAMED = 0.6
# A query this like an error's lesson is asking about that error, whatever its trigger says.
QUOTED = 0.7
# Where the model cannot read the query's script, a memory must have this share of the query's text.
FOREIGN_FLOOR = 0.2
SAME_TASK = 0.95

# An error's lesson is served for a task when this share of the runs on similar tasks met the error.
LIKELY_SHARE = 0.3
# Runs that are assumed not to have met it, so that one distant task cannot decide alone.
PRIOR_RUNS = 0.5


def in_context(lesson: float, task: float, between: float) -> float:
    """The query's cosine with a lesson's vector plus some of its task's, from the cosines among the three.

    Unlike their mean, it rises when the two match different parts of the query.
    """
    length = math.sqrt(1 + TASK_WEIGHT**2 + 2 * TASK_WEIGHT * between)
    return min(1.0, (lesson + TASK_WEIGHT * task) / length)


def blend(cosine: float, words: float) -> float:
    return max(0.0, (1 - WORDS_SHARE) * cosine + WORDS_SHARE * words)


@dataclass(frozen=True)
class SimilarTask:
    cosine: float
    runs: int
    errors: Mapping[str, int]
    warned: Mapping[str, int]


def likely_errors(tasks: Iterable[SimilarTask], floor: float) -> dict[str, float]:
    """The signatures of errors that runs on such tasks often meet, each with its nearest task's cosine."""
    runs = PRIOR_RUNS
    met: dict[str, float] = defaultdict(float)
    warned: dict[str, float] = defaultdict(float)
    nearest: dict[str, float] = defaultdict(float)
    for task in tasks:
        weight = (max(0.0, task.cosine - floor) / max(1 - floor, 1e-6)) ** 2
        runs += weight * task.runs
        for signature, count in task.errors.items():
            met[signature] += weight * count
            nearest[signature] = max(nearest[signature], task.cosine)
        for signature, count in task.warned.items():
            warned[signature] += weight * count
            nearest[signature] = max(nearest[signature], task.cosine)
    return {
        signature: cosine
        for signature, cosine in nearest.items()
        if met[signature] + warned[signature] >= LIKELY_SHARE * runs
    }
