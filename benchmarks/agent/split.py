"""The fixed split of a suite's problems. Rewordings of a problem stay on one side."""

import hashlib
from collections import defaultdict
from collections.abc import Callable

from benchmarks.agent.loop import Problem

Groups = list[list[Problem]]


def halves(problems: list[Problem], stratum: Callable[[Problem], str]) -> tuple[Groups, Groups]:
    """Return the groups to learn from, and those to test on. A stratum's groups go to the sides in turn."""
    groups = defaultdict(list)
    for problem in sorted(problems, key=lambda problem: (stratum(problem), _hash(problem.group))):
        groups[problem.group].append(problem)
    ordered = list(groups.values())
    return ordered[::2], ordered[1::2]


def _hash(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
