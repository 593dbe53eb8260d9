"""Fits the heuristic judge to a domain's labelled runs, and gives its verdicts."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from memories.rules.intervals import wilson
from memories.rules.judging.endings import RULES
from memories.rules.judging.features import Features
from memories.rules.judging.regression import Floats, calibrate, logistic, matrix, regress

MIN_LABELS = 30
MIN_TASKS = 10
MIN_OF_EACH_OUTCOME = 5
# Each of the model's verdicts needs a probability of MIN_CHANCE; together they must reach MIN_PRECISION.
MIN_CHANCE = 0.7
MIN_PRECISION = 0.83
MIN_STANDARD_ERRORS = 3
MAX_CONFIDENCE = 0.95
# A rule starts as if it had been right on 8 of 10 runs.
RULE_PRIOR, RULE_PRIOR_RUNS, MIN_RULE_PRECISION = 0.8, 10, 0.75


class Example(NamedTuple):
    features: Features
    success: bool
    task: str


class Opinion(NamedTuple):
    success: bool | None
    confidence: float
    reasoning: str


class Model(BaseModel):
    """A linear model of success. Each `*_from` is the probability that a verdict needs; None means never."""

    weights: list[float]
    intercept: float
    success_from: float | None
    failure_from: float | None

    @cached_property
    def _weights(self) -> Floats:
        return np.array(self.weights)

    def chance(self, features: Features) -> float:
        return float(logistic((matrix([features]) * self._weights).sum(axis=1) + self.intercept)[0])


class Fit(BaseModel):
    """All that was learned about a domain. `Fit()` is the judge of a domain that has no labels."""

    labels: int = 0
    rule_precision: dict[str, float] = {}
    model: Model | None = None

    def rule_for(self, features: Features) -> str | None:
        return next((name for name in features["endings"] if self._trust(name) >= MIN_RULE_PRECISION), None)

    def judge(self, features: Features) -> Opinion:
        if name := self.rule_for(features):
            return Opinion(RULES[name].success, _confidence(self._trust(name)), RULES[name].reasoning)
        if not self.model:
            return Opinion(None, 0, "Nothing in how the run ended shows whether it succeeded.")
        chance = self.model.chance(features)
        estimate = (
            f"A model fitted on {self.labels} labelled runs of this domain "
            f"puts the chance of success at {min(max(chance, 0.01), 0.99):.0%}"
        )
        sides = (True, chance, self.model.success_from), (False, 1 - chance, self.model.failure_from)
        for success, likelihood, threshold in sides:
            if threshold is not None and likelihood >= threshold:
                return Opinion(success, _confidence(likelihood), f"{estimate}.")
        return Opinion(None, 0, f"{estimate}, which is too unsure for a verdict.")

    def _trust(self, rule: str) -> float:
        return self.rule_precision.get(rule, RULE_PRIOR)


def fit(examples: Sequence[Example]) -> Fit:
    """Measures the rules, and adds a model only if it is precise and beats guessing on held-out tasks."""
    fitted = Fit(labels=len(examples), rule_precision={name: _precision(name, examples) for name in RULES})
    successes = sum(example.success for example in examples)
    if (
        len(examples) >= MIN_LABELS
        and len({example.task for example in examples}) >= MIN_TASKS
        and min(successes, len(examples) - successes) >= MIN_OF_EACH_OUTCOME
    ):
        left = np.array([not fitted.rule_for(example.features) for example in examples])
        fitted.model = _model(examples, left)
    return fitted


def _precision(rule: str, examples: Sequence[Example]) -> float:
    right = [each.success == RULES[rule].success for each in examples if rule in each.features["endings"]]
    return (sum(right) + RULE_PRIOR * RULE_PRIOR_RUNS) / (len(right) + RULE_PRIOR_RUNS)


def _model(examples: Sequence[Example], left: NDArray[np.bool_]) -> Model | None:
    """Train a model on all examples, or return None if it fails validation on those marked in `left`.

    `left` marks the runs that the rules leave undecided, which are the only ones the model will judge.
    """
    features, outcomes, tasks = zip(*examples, strict=True)
    targets = np.array(outcomes, dtype=float)
    weights, intercept, scores = regress(matrix(features), targets, tasks)
    if not _informative(scores[left], targets[left], np.array(tasks)[left]):
        return None
    slope, offset = calibrate(scores[left], targets[left])
    chances = logistic(slope * scores[left] + offset)
    success_from = _threshold(chances, targets[left])
    failure_from = _threshold(1 - chances, 1 - targets[left])
    if success_from is None and failure_from is None:
        return None
    return Model(
        weights=(slope * weights).round(4).tolist(),
        intercept=slope * intercept + offset,
        success_from=success_from,
        failure_from=failure_from,
    )


def _informative(scores: Floats, targets: Floats, tasks: NDArray[np.str_]) -> bool:
    """Whether scores correlate with outcomes beyond chance, counting each task as one sample.

    Without this test, the search for thresholds sometimes finds a lucky streak in noise.
    """
    names, task_of = np.unique(tasks, return_inverse=True)
    if len(names) < MIN_TASKS:
        return False
    evidence = np.bincount(task_of, (scores - scores.mean()) * (targets - targets.mean()))
    return bool(evidence.mean() > MIN_STANDARD_ERRORS * evidence.std(ddof=1) / len(names) ** 0.5)


def _threshold(chances: Floats, happened: Floats) -> float | None:
    """The lowest probability from which predictions were precise and clearly beat the base rate."""
    order = np.argsort(-chances)
    ranked, right, guessing = np.append(chances[order], 0), happened[order].cumsum(), happened.mean()
    for count in range(int((ranked >= MIN_CHANCE).sum()), 0, -1):
        hits, last, following = right[count - 1], ranked[count - 1], ranked[count]
        tied = last - following < 1e-9
        if not tied and hits >= MIN_PRECISION * count and wilson(hits, count).low > guessing:
            return max(float(last + following) / 2, MIN_CHANCE)
    return None


def _confidence(chance: float) -> float:
    return round(min(chance, MAX_CONFIDENCE), 2)
