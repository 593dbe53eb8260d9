from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import pairwise

from django import template

from analytics.agents import Versus
from analytics.effort import Effort
from analytics.errors import Stretch
from analytics.lift import Arm
from analytics.sentences import points, state_evaluation
from analytics.windows import Window
from memories.rules.lift import FEWEST_TASKS
from memories.templatetags.ui import link, rounded

register = template.Library()
register.filter(points)
register.filter(state_evaluation)

# Each measure's label, what to divide it by, and its decimal places.
EFFORT = {
    "success_rate": ("Success, %", 0.01, 0),
    "tool_calls": ("Tool calls", 1, 1),
    "tool_errors": ("Tool errors", 1, 2),
    "tokens": ("Tokens", 1, 0),
    "cost": ("Cost", 1, 4),
    "duration_ms": ("Seconds", 1000, 1),
}


@register.inclusion_tag("analytics/effort.html")
def effort_table(effort: Effort | Mapping[str, Versus], *sides: str) -> dict[str, object]:
    """A table of two sides' means and their difference. The sides are memory and none, unless named."""
    rows, gaps = [], dict(effort)
    for measure, (label, unit, places) in EFFORT.items():
        if gap := gaps.get(measure):
            one, other, *differences = (None if value is None else value / unit for _, value in gap)
            rows.append(
                [
                    label,
                    _text(one, places),
                    _text(other, places),
                    *(_text(d, places, "+") for d in differences),
                ]
            )
    return {"rows": rows, "sides": sides or ("With memory", "Without")}


def _text(value: float | None, places: int, sign: str = "") -> str:
    if value is None:
        return ""
    shown = rounded(value, places)
    return f"{shown:{sign if shown else ''}z,f}".replace("-", "−")


@register.simple_tag
def counted_runs(
    window: Window, since: datetime | None, scope: Mapping[str, str] | None = None, **params: object
) -> str:
    """The address of the list of a window's runs, back to `since` if figures counted no further."""
    query = window.query | dict(scope or {}) | {"period": ""}
    if since:
        query["since"] = max(since, window.period.since or since).isoformat()
    return link("runs", query, **params)


@register.filter
def is_too_small(arm: Arm) -> bool:
    return arm.tasks < FEWEST_TASKS


@register.filter
def about_zero(difference: float) -> str:
    """The position on an axis from -1 to 1, as a percentage: 0 is "50.0%"."""
    return f"{(difference + 1) / 2:.1%}"


@register.inclusion_tag("analytics/sparkline.html")
def sparkline(course: Sequence[Stretch | float]) -> dict[str, object]:
    """A small line of shares of runs, in a box whose top is the highest of them."""
    shares = [each.share if isinstance(each, Stretch) else each for each in course]
    top, last = max(shares) or 1, max(1, len(shares) - 1)
    corners = ((f"{n / last:.0%}", f"{1 - share / top:.0%}") for n, share in enumerate(shares))
    return {"shares": shares, "segments": list(pairwise(corners))}
