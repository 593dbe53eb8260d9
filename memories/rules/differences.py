"""How two arms differ, in success and in effort. Each value is one task's, so that values are independent."""

import math
from collections.abc import Sequence
from statistics import fmean, variance
from typing import NamedTuple

from memories.rules.intervals import student

MEASURES = ("tool_calls", "tool_errors", "tokens", "duration_ms")


class Difference(NamedTuple):
    with_memory: float
    without_memory: float
    difference: float
    low: float | None
    high: float | None


def paired(pairs: Sequence[tuple[float, float]]) -> Difference | None:
    """Compare the same tasks with memory and without."""
    if not pairs:
        return None
    gaps = [one - other for one, other in pairs]
    margin = student(len(gaps) - 1) * math.sqrt(variance(gaps) / len(gaps)) if len(gaps) > 1 else None
    return _around(*map(fmean, zip(*pairs, strict=True)), margin=margin)


def paired_success(pairs: Sequence[tuple[float, float]]) -> Difference | None:
    """Compare success rates, by Agresti and Min's interval.

    It adds half a task to each of the four kinds of pair, so that a few equal results prove nothing.
    """
    found = paired(pairs)
    if not found or len(pairs) < 2:
        return found
    size, gaps = len(pairs) + 2, [one - other for one, other in pairs]
    centre = sum(gaps) / size
    spread = (sum(gap**2 for gap in gaps) + 1) / size - centre**2
    margin = student(len(pairs) - 1) * math.sqrt(spread / size)
    return found._replace(low=max(-1, centre - margin), high=min(1, centre + margin))


def unpaired(with_memory: Sequence[float], without_memory: Sequence[float]) -> Difference | None:
    """Compare different tasks, by Welch's interval with the smaller arm's degrees of freedom."""
    arms = (with_memory, without_memory)
    if (smaller := min(map(len, arms))) < 2:
        return None
    margin = student(smaller - 1) * math.sqrt(sum(variance(arm) / len(arm) for arm in arms))
    return _around(*map(fmean, arms), margin=margin)


def _around(with_memory: float, without_memory: float, *, margin: float | None) -> Difference:
    gap = with_memory - without_memory
    low, high = (None, None) if margin is None else (gap - margin, gap + margin)
    return Difference(with_memory, without_memory, gap, low, high)
