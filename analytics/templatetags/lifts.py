from itertools import pairwise

from django import template

from analytics.effort import Effort
from analytics.errors import Stretch
from analytics.lift import Arm
from analytics.sentences import points, state_evaluation
from memories.rules.lift import FEWEST_TASKS

register = template.Library()
register.filter(points)
register.filter(state_evaluation)

# Each measure's label, what to divide it by, and its decimal places.
EFFORT = {
    "tool_calls": ("Tool calls", 1, 1),
    "tool_errors": ("Tool errors", 1, 2),
    "tokens": ("Tokens", 1, 0),
    "duration_ms": ("Seconds", 1000, 1),
}


@register.inclusion_tag("analytics/effort.html")
def effort_table(effort: Effort) -> dict[str, object]:
    rows = []
    for measure, (label, unit, places) in EFFORT.items():
        if gap := getattr(effort, measure):
            figures = {name: value / unit for name, value in gap if value is not None}
            signs = {
                name: "" if name.endswith("memory") or not round(figures[name], places) else "+"
                for name in figures
            }
            texts = {
                name: f"{value:{signs[name]}z,.{places}f}".replace("-", "−")
                for name, value in figures.items()
            }
            rows.append({"label": label, **texts})
    return {"rows": rows}


@register.filter
def is_too_small(arm: Arm) -> bool:
    return arm.tasks < FEWEST_TASKS


@register.filter
def about_zero(difference: float) -> str:
    """The position on an axis from -1 to 1, as a percentage: 0 is "50.0%"."""
    return f"{(difference + 1) / 2:.1%}"


@register.filter
def sparkline(stretches: list[Stretch]) -> list[tuple[tuple[str, str], tuple[str, str]]]:
    """The line segments of an error's trend, in percent of a box whose top is the highest share."""
    top, last = max(stretch.share for stretch in stretches), len(stretches) - 1
    return list(pairwise((f"{n / last:.0%}", f"{1 - s.share / top:.0%}") for n, s in enumerate(stretches)))
