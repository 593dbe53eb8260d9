"""Work sessions, each as a line chart of its quality scores."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from django.core.paginator import Paginator
from django.db.models import Count, Max, Window
from django.db.models.functions import RowNumber
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from memories.access.actors import Actor
from memories.models import Bank, Checkpoint
from memories.rules.checkpoints import WHY
from memories.views.base import page

SESSIONS_A_PAGE = 10
POINTS_A_LINE = 50


class Point(NamedTuple):
    """A checkpoint on the chart. `x` and `y` are in percent of the chart's box."""

    checkpoint: Checkpoint
    x: float
    y: float

    @property
    def why_kept(self) -> str:
        return WHY.get(self.checkpoint.reason, "")


@dataclass(frozen=True)
class Session:
    total: int
    points: list[Point]

    @property
    def latest(self) -> Checkpoint:
        return self.points[-1].checkpoint

    @property
    def segments(self) -> list[tuple[Point, Point]]:
        return list(pairwise(self.points))


@page()
def checkpoints(request: HttpRequest, actor: Actor) -> HttpResponse:
    rows = Checkpoint.of(actor.bank).values("session_id").annotate(total=Count("*"), last=Max("created_at"))
    shown = Paginator(rows.order_by("-last", "session_id"), SESSIONS_A_PAGE).get_page(request.GET.get("page"))
    lines = _latest(actor.bank, [row["session_id"] for row in shown])
    sessions = [Session(row["total"], _plot(lines[row["session_id"]])) for row in shown]
    return TemplateResponse(request, "activity/checkpoints.html", {"page": shown, "sessions": sessions})


def _latest(bank: Bank, session_ids: list[str]) -> dict[str, list[Checkpoint]]:
    age = Window(RowNumber(), partition_by="session_id", order_by="-created_at")
    rows = Checkpoint.of(bank).filter(session_id__in=session_ids).annotate(age=age)
    lines = defaultdict[str, list[Checkpoint]](list)
    for checkpoint in rows.filter(age__lte=POINTS_A_LINE).order_by("created_at"):
        lines[checkpoint.session_id].append(checkpoint)
    return lines


def _plot(line: list[Checkpoint]) -> list[Point]:
    last = len(line) - 1
    return [
        Point(row, x=round(100 * index / last, 2) if last else 50, y=round(100 - row.quality_score, 2))
        for index, row in enumerate(line)
    ]
