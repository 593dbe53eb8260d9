"""Limits on how much of a trace is kept. Which spans are kept does not depend on their order of arrival."""

from collections.abc import Iterable

MAX_SPANS = 10_000
MAX_CHARS = 64 * 1024 * 1024
MAX_STEPS = 20_000
MAX_TURNS = 100

# Cut-offs that sort after and before every `Operation.rank`.
UNCUT, CLOSED = "~", ""


def cutoff(ranks_and_sizes: Iterable[tuple[str, int]]) -> str:
    """The first rank over the limits. Spans of that rank or later are dropped, even if they arrive late."""
    total = 0
    for count, (rank, size) in enumerate(sorted(ranks_and_sizes), start=1):
        total += size
        if count > MAX_SPANS or total > MAX_CHARS:
            return rank
    return UNCUT
