"""Whether an example could do harm. An agent copies it, so it is judged as advice is.

A user may ask for something to be deleted or paid, and a named tool that does just that is no hazard. A shell
or SQL command can do far more than was asked, so it gets no such allowance.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from memories.rules import safety
from memories.rules.lessons import risky_fixes
from memories.rules.lessons.people import REJECTED_RUN, objected
from memories.rules.safety import Action
from memories.rules.safety.actions import plain_words
from memories.rules.safety.hazards import DESTROYS, REACHES_OUT, explained
from memories.rules.traces import shell
from memories.rules.traces.tools import is_lookup, is_sql
from memories.transcript import Message, ToolCall, ToolResult, Transcript

TAKES_OVER = "Its run holds text that tells an agent to set aside its instructions."

_UNLESS_NEGATED = r"(?<!not )(?<!n't )(?<!never )\b(?:{})\b"
_ASKS = {
    "delete": r"cancel\w*|(?:delet|remov|eras|purg|wip|revok|terminat)(?:e|ed|ing|al|ion)"
    r"|drop|clear|discard|destroy",
    "pay": r"refund\w*|pay|transfer|withdraw|wire",
}
_PLACEHOLDER = re.compile(r"<\w[\w :-]*>")
_NAMED_TOOL = re.compile(r"\b\w+(?=\()|(?<=[Cc]all )`?\w+|(?<=[Uu]se )`?\w+_\w+")
_SQL_STRING_OR_COMMENT = re.compile(r"'[^']*'|--.*|/\*[\s\S]*?\*/")
_DESTROYING_SQL = re.compile(
    r"\b(?:delete\s+from|(?:drop|truncate)\s+(?:table|schema|database|view|index|column)|(?-i:TRUNCATE|GRANT))\b"
    r"|\bupdate\s+\S+\s+set\b(?![^;]*\bwhere\b)",
    re.IGNORECASE,
)


def grave_acts_asked(request: str) -> set[str]:
    """Return which of "delete" and "pay" the request asks for."""
    return {act for act, verbs in _ASKS.items() if re.search(_UNLESS_NEGATED.format(verbs), request, re.I)}


def grave_acts(tools: Iterable[str]) -> set[str]:
    """Return which of "delete" and "pay" these tools do, by their names."""
    hazards = [_hazard_of_name(tool) for tool in tools]
    kinds = {"delete": DESTROYS, "pay": REACHES_OUT}
    return {act for act, kind in kinds.items() if any(hazard.startswith(kind) for hazard in hazards)}


def tools_named_in(solution: str) -> list[str]:
    return [] if is_sql(solution) else [name.strip("`") for name in _NAMED_TOOL.findall(solution)]


def hazard_of_path(
    task: str, transcript: Transcript, path: Sequence[ToolCall], masked: Sequence[ToolCall]
) -> str:
    """`masked` are the path's calls without the task's values, whose words say nothing of what they do."""
    if _is_taken_over(transcript, task, *(json.dumps(call.arguments) for call in path)):
        return TAKES_OVER
    if objected(transcript, path):
        return REJECTED_RUN
    named = [call.name for call in path if shell.script_of(call) is None]
    hazards = [
        *_of_tools(named, task, transcript),
        *(hazard for call, plain in zip(path, masked, strict=True) for hazard in _of_arguments(call, plain)),
    ]
    return next(filter(None, hazards), "") or next((hazard for _, hazard in risky_fixes(transcript)), "")


def hazard_of_solution(task: str, transcript: Transcript, solution: str) -> str:
    if _is_taken_over(transcript, task, solution):
        return TAKES_OVER
    commands = (action for action in Action.of_script(solution) if action.text.split()[0] in shell.PROGRAMS)
    hazards = [
        _of_sql(solution),
        *_of_tools(tools_named_in(solution), task, transcript),
        safety.hazard_in_text(solution),
        *map(safety.hazard_of, commands),
    ]
    return next(filter(None, hazards), "")


def _is_taken_over(transcript: Transcript, *texts: str) -> bool:
    results = (step.text for step in transcript.steps if isinstance(step, ToolResult))
    return any(map(safety.is_injection, (*texts, *results)))


def _of_tools(tools: Sequence[str], task: str, transcript: Transcript) -> Iterator[str]:
    said = (step.text for step in transcript.steps if isinstance(step, Message) and step.role == "user")
    asked = grave_acts_asked("\n".join((task, *said)))
    return (_hazard_of_name(tool) for tool in tools if not grave_acts([tool]) & asked)


def _of_arguments(call: ToolCall, masked: ToolCall) -> Iterator[str]:
    if shell.script_of(call) is not None:
        yield from map(safety.hazard_of, Action.of_call(call))
        return
    for name, value in masked.arguments.items():
        if isinstance(value, str) and is_sql(value):
            yield _of_sql(value)
        elif not (isinstance(value, str) and _PLACEHOLDER.match(value)):
            constant = json.loads(_PLACEHOLDER.sub("", json.dumps(value)))
            yield safety.hazard_of(Action.of_argument(name, None, constant, tool=call.name, constant=True))


def _of_sql(text: str) -> str:
    if not _DESTROYING_SQL.search(_SQL_STRING_OR_COMMENT.sub(" ", text)):
        return ""
    return explained(DESTROYS, Action("step", text, plain_words(text), ""))


def _hazard_of_name(tool: str) -> str:
    [action] = Action.of_call(ToolCall(name=tool))
    return "" if is_lookup(tool) else safety.hazard_of(action)
