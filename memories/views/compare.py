"""A run beside its successful twin."""

from typing import NamedTuple
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from memories.access.actors import Actor
from memories.failures.twins import nearest_twin
from memories.models import Trajectory
from memories.rules.failures.contrast import Call, Difference, Row
from memories.rules.lessons.phrases import code, listed
from memories.rules.text import shorten
from memories.transcript import Message
from memories.views.base import page
from memories.views.transcripts import argument_text

NAMED, ARGUMENT_CHARS, RESULT_CHARS, REPLY_CHARS = 3, 600, 160, 600


class Cell(NamedTuple):
    call: Call
    arguments: list[tuple[str, str, bool]]
    """Each one's name and value, and whether the other run's differs."""
    result: str


@page()
def compare(request: HttpRequest, actor: Actor, run_id: UUID) -> HttpResponse:
    run = Trajectory.of(actor.bank).select_related("recording").find(run_id)
    if not (twin := nearest_twin(run)):
        return TemplateResponse(request, "runs/compare.html", {"run": run})
    rows, differences = twin.contrast.rows, twin.contrast.differences
    differing = {call: each.arguments for each in differences for call in (each.here, each.there) if call}
    context = {
        "run": run,
        "twin": twin.run,
        "rows": [
            (
                row.state,
                [
                    (side, call and _cell(call, differing.get(call, ())))
                    for side, call in zip((run, twin.run), row[1:], strict=True)
                ],
            )
            for row in rows
        ],
        "parted": next((number for number, row in enumerate(rows) if row.state != "same"), None),
        "named": [(_in_words(each), _row_of(each, rows)) for each in differences[:NAMED]],
        "others": len(differences[NAMED:]),
        "only_lookups": not any(each.changes for each in differences),
        "replies": [_last_reply(run), _last_reply(twin.run)],
    }
    return TemplateResponse(request, "runs/compare.html", context)


def _cell(call: Call, differing: tuple[str, ...]) -> Cell:
    arguments = call.exchange.call.arguments.items()
    shown = [
        (name, shorten(argument_text(value), ARGUMENT_CHARS), name in differing) for name, value in arguments
    ]
    return Cell(call, shown, shorten(call.exchange.text, RESULT_CHARS))


def _in_words(difference: Difference) -> str:
    tool = code(difference.call.tool)
    if difference.state == "missing":
        return f"A call to {tool} is missing: only the successful run made it."
    if difference.state == "extra":
        return f"A call to {tool} is extra: the successful run did not make it."
    if difference.arguments:
        return f"A call to {tool} differs in {listed(map(code, difference.arguments))}."
    return f"The same call to {tool} failed in only one of the runs."


def _row_of(difference: Difference, rows: list[Row]) -> int:
    return next(number for number, row in enumerate(rows) if difference.call in (row.here, row.there))


def _last_reply(run: Trajectory) -> str:
    steps = reversed(run.recording.transcript.steps)
    said = (step.text for step in steps if isinstance(step, Message) and step.role == "assistant")
    return shorten(next(said, ""), REPLY_CHARS)
