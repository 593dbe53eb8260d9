"""95% intervals for rates and means."""

import math
from typing import NamedTuple

import numpy as np

Z = 1.959964


class Interval(NamedTuple):
    low: float
    high: float


def student(freedom: int) -> float:
    """What takes the place of Z when a variance is estimated, by the Cornish-Fisher expansion."""
    if freedom < 3:
        return (12.706, 4.303)[freedom - 1]
    terms = (
        (Z**3 + Z) / 4,
        (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96,
        (3 * Z**7 + 19 * Z**5 + 17 * Z**3 - 15 * Z) / 384,
    )
    return Z + sum(term / freedom**power for power, term in enumerate(terms, 1))


def wilson(successes: float, total: float) -> Interval:
    """The Wilson score interval of an observed rate. `total` must be positive."""
    rate, shrink = successes / total, 1 + Z**2 / total
    centre = (rate + Z**2 / (2 * total)) / shrink
    margin = Z * math.sqrt(rate * (1 - rate) / total + Z**2 / (4 * total**2)) / shrink
    return Interval(max(0.0, centre - margin), min(1.0, centre + margin))


def beta(a: float, b: float) -> Interval:
    """The central interval of Beta(a, b), for a and b of at least 1, by integrating around its mean."""
    mean = a / (a + b)
    reach = 12 * math.sqrt(mean * (1 - mean) / (a + b + 1))
    edges = np.linspace(max(0, mean - reach), min(1, mean + reach), 1001)
    middles = (edges[:-1] + edges[1:]) / 2
    log_density = (a - 1) * np.log(middles) + (b - 1) * np.log1p(-middles)
    mass = np.concatenate([[0], np.cumsum(np.exp(log_density - log_density.max()))])
    low, high = np.interp([0.025, 0.975], mass / mass[-1], edges)
    return Interval(float(low), float(high))
