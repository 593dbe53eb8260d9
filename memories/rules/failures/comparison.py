"""How much more often runs with a fact fail than runs of the same group without it, for the same agent.

It is a linear regression of failure on the fact, with fixed effects for group, agent, model and version.
"""

import math
from collections import Counter
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memories.rules.failures.table import Marks, numbered
from memories.rules.intervals import student

FEWEST_GROUPS, MOST_NAMES = 5, 100
_TINY = 1e-9

Floats = NDArray[np.float64]


class Effect(NamedTuple):
    difference: float
    low: float
    high: float
    score: float
    """How many standard errors it is above zero, were outcomes dealt at random within each group."""

    @property
    def p_value(self) -> float:
        return NormalDist().cdf(-self.score)


class Comparison:
    def __init__(self, failed: Marks, groups: list[int], whos: list[tuple[str, ...]]) -> None:
        self._groups = numbered(groups)
        self._sizes = np.bincount(self._groups)
        # A name with one run would explain that run away, and a version may be new for every run.
        names = Counter(name for who in whos for name in enumerate(who)).most_common(MOST_NAMES)
        columns = [
            self._centred(np.array([who[place] == name for who in whos]))
            for (place, name), runs in names
            if runs > 1
        ]
        self._agents = np.reshape(columns, (len(columns), len(whos))).T
        self._agents_fit = np.linalg.pinv(self._agents, rcond=1e-8)
        self._failed = self._residual(failed)

    def difference(self, marks: Marks) -> float:
        """Return the bare estimate, however few groups it rests on. It is 0 if it rests on none."""
        fact = self._residual(marks)
        return float(fact @ self._failed / (fact @ fact)) if fact @ fact > _TINY else 0

    def effect(self, marks: Marks, *, given: Marks | None = None) -> Effect | None:
        """Return None if too few groups have runs with the fact and without. `given` is allowed for too."""
        having = self._sums(marks)
        groups = int(np.count_nonzero((having > 0) & (having < self._sizes)))
        if groups < FEWEST_GROUPS:
            return None
        fact, failed = self._residual(marks), self._failed
        if given is not None and (other := self._residual(given)) @ other > _TINY:
            fact, failed = (each - other * (each @ other) / (other @ other) for each in (fact, failed))
        spread, agreement = self._sums(fact**2), self._sums(fact * failed)
        if (total := spread.sum()) < 1:  # it hardly varies but with the agent, or with `given`
            return None
        difference = agreement.sum() / total
        by_chance = math.sqrt(spread @ (self._sums(failed**2) / np.maximum(self._sizes - 1, 1)) + _TINY)
        # The interval counts groups, not runs, so one task with many runs cannot make a pattern.
        # Groups that all agree exactly would leave it no width, so it has a floor.
        between_groups = float(np.linalg.norm(agreement - difference * spread))
        margin = student(groups - 1) * max(between_groups, by_chance / 2) / total
        middle, low, high = np.clip([difference, difference - margin, difference + margin], -1, 1).tolist()
        return Effect(middle, low, high, score=float(agreement.sum() / by_chance))

    def _residual(self, marks: Marks) -> Floats:
        centred = self._centred(marks)
        return centred - self._agents @ (self._agents_fit @ centred)

    def _centred(self, marks: Marks) -> Floats:
        return marks - (self._sums(marks) / self._sizes)[self._groups]

    def _sums(self, values: Marks | Floats) -> Floats:
        return np.bincount(self._groups, values).astype(np.float64)
