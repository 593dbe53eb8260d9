"""How a figure changed since the previous period."""

from typing import NamedTuple

from memories.templatetags.ui import rounded


class Change(NamedTuple):
    amount: int
    unit: str
    is_rate: bool = False

    def __str__(self) -> str:
        return (
            f"{'↑' if self.amount > 0 else '↓'} {abs(self.amount):,}{self.unit}"
            if self.amount
            else "No change"
        )

    @property
    def tone(self) -> str:
        """The colour to show. Only a rate has one, since more runs or memories are neither good nor bad."""
        return ("success" if self.amount > 0 else "failure") if self.is_rate and self.amount else ""


def change_in_rate(now: float | None, before: float | None) -> Change | None:
    if now is None or before is None:
        return None
    points = int(rounded(100 * (now - before)))
    return Change(points, " pt" if abs(points) == 1 else " pts", is_rate=True)


def change_in_count(now: int, before: int | None) -> Change | None:
    """The change in percent, or as a plain count if `before` is 0."""
    if before is None:
        return None
    return Change(int(rounded(100 * (now - before) / before)), "%") if before else Change(now, "")
