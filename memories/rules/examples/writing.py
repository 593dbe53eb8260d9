"""Writing a worked example, both as it happened and masked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, groupby
from typing import NamedTuple

from memories.rules.examples.hazards import grave_acts, hazard_of_path, hazard_of_solution, tools_named_in
from memories.rules.examples.path import Move, path_of
from memories.rules.examples.values import Placeholders
from memories.rules.examples.words import spelled, words_of
from memories.rules.remembering import remembered
from memories.rules.requests import first_task_of
from memories.rules.text import shorten
from memories.rules.traces import Exchange, exchanges, shell
from memories.rules.traces.tools import is_sql, leaves, name_words
from memories.transcript import ToolCall, Transcript

# A longer example would crowd out the lessons, and a part of one could mislead. So a long run makes none.
MOST_REQUEST_CHARS, MOST_STEPS_CHARS, MOST_CALLS = 400, 1600, 200
MOST_ALIKE, MOST_VALUES = 2, 4
SOLUTION = "Solution: "

_OUR_WORDS = words_of("solution value gives each first last row more like true false null")
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_LIKE_A_NAME = re.compile(r"(?<=[^.\n] )[A-Z]\w*|\w*\d\w*")


class Masked(NamedTuple):
    request: str
    steps: str
    guarded: list[str]
    """The words that may be served only while another customer's runs have them too."""
    grave_acts: list[str]
    """Holds "delete" or "pay" if it does so. It is then served only to requests that ask for the same."""


@dataclass(frozen=True)
class Worked:
    request: str
    steps: str
    masked: Masked
    hold_reason: str


@remembered
def from_run(task: str, transcript: Transcript, *, has_subject: bool) -> Worked | None:
    """Return the example of a successful run, or None if it called no tool or is too long to show.

    In a customer's run, every word is guarded but the names of tools and arguments. In any other run, only
    what the agent was told is.
    """
    calls = exchanges(first_task_of(transcript))
    is_short = len(calls) <= MOST_CALLS and not any(map(_is_huge, calls))
    path = path_of(calls) if is_short else []
    if not path or len(steps := _written(path)) > MOST_STEPS_CHARS:
        return None
    hiding = Placeholders.of(task, transcript)
    general = [hiding.in_call(move.call) for move in path]
    masked = _written(
        [
            Move(call, [hiding.of_value(value) for value in move.gives], move.rows)
            for call, move in zip(general, path, strict=True)
        ]
    )
    request = _masked_request(task, hiding)
    guarded = words_of(f"{request} {masked}") - _exempt_words(general)
    if not has_subject:
        guarded = (guarded & hiding.told) - _words_of_code(general)
    return Worked(
        shorten(task, MOST_REQUEST_CHARS),
        steps,
        Masked(request, masked, sorted(guarded), sorted(grave_acts(call.name for call in general))),
        hazard_of_path(task, transcript, [move.call for move in path], general),
    )


def from_solution(task: str, solution: str, transcript: Transcript, *, has_subject: bool) -> Worked:
    hiding, calls = Placeholders.of(task, transcript), exchanges(transcript)[:MOST_CALLS]
    for call in () if is_sql(solution) else calls:
        hiding.note_repeated(call.call, solution)
    masked = hiding.in_text(solution, name="value")
    request = _masked_request(task, hiding)
    guarded = words_of(f"{request} {masked}") - _exempt_words([call.call for call in calls])
    if not has_subject:
        # A solution is written for any such task. Only what looks like a name or a value may be private.
        general = (_QUOTED if is_sql(masked) else _LIKE_A_NAME).sub(" ", masked)
        guarded = (guarded & hiding.told) - words_of(general)
    return Worked(
        shorten(task, MOST_REQUEST_CHARS),
        SOLUTION + solution,
        Masked(request, SOLUTION + masked, sorted(guarded), sorted(grave_acts(tools_named_in(solution)))),
        hazard_of_solution(task, transcript, solution),
    )


def _is_huge(call: Exchange) -> bool:
    return call.worked and sum(1 for _ in leaves(call.call.arguments)) > MOST_STEPS_CHARS // 4


def _masked_request(task: str, hiding: Placeholders) -> str:
    return shorten(hiding.known_in(shorten(task, 2 * MOST_REQUEST_CHARS)), MOST_REQUEST_CHARS)


def _exempt_words(calls: Sequence[ToolCall]) -> set[str]:
    """Return the words that are ours, or name a tool or an argument."""
    names = [name for call in calls for name in (call.name, *call.arguments)]
    return _OUR_WORDS | {word for name in names for word in (*words_of(name), *name_words(name))}


def _words_of_code(calls: Sequence[ToolCall]) -> set[str]:
    """Return the words outside quotes in queries and commands: programs, tables and columns."""
    code = (
        text
        for call in calls
        for text in leaves(call.arguments)
        if is_sql(text) or text == shell.script_of(call)
    )
    return words_of(" ".join(_QUOTED.sub(" ", text) for text in code))


def _written(path: Sequence[Move]) -> str:
    lines, numbers = [], count(1)
    for _, group in groupby(path, key=lambda move: (move.call.name, *move.call.arguments)):
        alike = list(group)
        shown = alike if _words_of_code([alike[0].call]) else alike[:MOST_ALIKE]
        for call, gives, rows in shown:
            given = (f"{name}={spelled(item)}" for name, item in call.arguments.items())
            lines.append(f"{next(numbers)}. {call.name}({', '.join(given)})")
            if gives:
                lines.append(f"   gives {', '.join(filter(None, [*gives[:MOST_VALUES], rows]))}")
        if more := len(alike) - len(shown):
            lines.append(f"   and {more} more like that")
    return "\n".join(lines)
