"""How often the interval of lift covers the truth: `python -m benchmarks.lift`.

Tasks differ in difficulty, and each is run 1 to 8 times. Memory moves the log-odds of success by `effect`.
"""

import numpy as np
from numpy.typing import NDArray

from memories.rules.lift import Sample, measure

TASKS_AN_ARM = 200
DIFFICULTY_SPREAD = 1.5


def coverage(effect: float, *, simulations: int) -> tuple[float, float]:
    """The true lift, and the share of simulations whose interval held it."""
    chance = np.random.default_rng(0)
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    difficulties = nodes * DIFFICULTY_SPREAD
    truth = float(np.average(_rate(difficulties + effect) - _rate(difficulties), weights=weights))

    def arm(shift: float) -> list[float]:
        repeats = chance.integers(1, 9, TASKS_AN_ARM)
        rates = _rate(chance.normal(shift, DIFFICULTY_SPREAD, TASKS_AN_ARM))
        return list(chance.binomial(repeats, rates) / repeats)

    lifts = [measure(Sample.of(arm(effect)), Sample.of(arm(0))) for _ in range(simulations)]
    return truth, sum(
        lift.interval.low <= truth <= lift.interval.high for lift in lifts if lift
    ) / simulations


def _rate(log_odds: NDArray[np.float64]) -> NDArray[np.float64]:
    return 1 / (1 + np.exp(-log_odds))


if __name__ == "__main__":
    for name, shift in (("helpful", 0.8), ("useless", 0.0), ("harmful", -0.8)):
        true_lift, covered = coverage(shift, simulations=2000)
        print(f"{name}: true lift {true_lift:+.3f}, covered {covered:.1%} of the time")
