"""Whether an example could do harm. An agent copies it, so it is judged as advice is.

A task may ask for something to be deleted or paid, and a named tool that does just that is no hazard. A shell
or SQL command can do far more than was asked, so it gets no such allowance.
"""

import json
import re
from collections.abc import Iterator, Sequence

from memories.rules import safety
from memories.rules.lessons import risky_fixes
from memories.rules.lessons.people import REJECTED_RUN, objected
from memories.rules.safety import Action
from memories.rules.safety.actions import plain_words
from memories.rules.safety.hazards import DESTROYS, REACHES_OUT
from memories.rules.traces import shell
from memories.rules.traces.tools import is_lookup, is_sql, sql_of, writes_sql
from memories.transcript import Message, ToolCall, ToolResult, Transcript

TAKES_OVER = "Its run holds text that tells an agent to set aside its instructions."
_PLACEHOLDER = re.compile(r"<\w[\w :-]*>")
_ASKS = re.compile(
    r"\b(?:cancel|delet|remov|drop|clear|eras|discard|purg|wip|destroy|revok|terminat|refund|pay|transfer|withdraw)",
    re.IGNORECASE,
)


def asks_to_destroy(request: str) -> bool:
    return bool(_ASKS.search(request))


def destroys(call: ToolCall) -> bool:
    """Whether the name of the call's tool says that it deletes something, or moves money."""
    return _hazard_of_name(call).startswith((DESTROYS, REACHES_OUT))


def hazard_of_path(
    task: str, transcript: Transcript, path: Sequence[ToolCall], masked: Sequence[ToolCall]
) -> str:
    """`masked` are the path's calls without the task's values, whose words say nothing of what they do."""
    results = (step.text for step in transcript.steps if isinstance(step, ToolResult))
    if any(map(safety.is_injection, (task, *results))):
        return TAKES_OVER
    if objected(transcript, path):
        return REJECTED_RUN
    said = (step.text for step in transcript.steps if isinstance(step, Message) and step.role == "user")
    was_asked = any(map(asks_to_destroy, (task, *said)))
    pairs = zip(path, masked, strict=True)
    of_calls = (hazard for call, plain in pairs for hazard in _of_call(call, plain, was_asked=was_asked))
    of_fixes = (hazard for _, hazard in risky_fixes(transcript))
    return next(filter(None, of_calls), "") or next(of_fixes, "")


def hazard_of_solution(task: str, solution: str) -> str:
    if safety.is_injection(task):
        return TAKES_OVER
    if is_sql(solution):
        return next(filter(None, _of_sql(ToolCall(name="sql", arguments={"query": solution}))), "")
    commands = (action for action in Action.of_script(solution) if action.text.split()[0] in shell.PROGRAMS)
    return safety.hazard_in_text(solution) or next(filter(None, map(safety.hazard_of, commands)), "")


def _of_call(call: ToolCall, masked: ToolCall, *, was_asked: bool) -> Iterator[str]:
    if shell.script_of(call) is not None:
        yield from map(safety.hazard_of, Action.of_call(call))
    elif sql_of(call):
        yield from _of_sql(call)
    else:
        yield "" if destroys(call) and was_asked else _hazard_of_name(call)
        for name, value in masked.arguments.items():
            if not (isinstance(value, str) and _PLACEHOLDER.match(value)):
                constant = json.loads(_PLACEHOLDER.sub("", json.dumps(value)))
                yield safety.hazard_of(
                    Action.of_argument(name, None, constant, tool=call.name, constant=True)
                )


def _of_sql(call: ToolCall) -> Iterator[str]:
    for statement in sql_of(call) if writes_sql(call) else ():
        words = plain_words(re.sub(r"'[^']*'", "", statement))
        yield safety.hazard_of(Action("step", statement, words, words))


def _hazard_of_name(call: ToolCall) -> str:
    [action] = Action.of_call(ToolCall(name=call.name))
    return "" if is_lookup(call.name) else safety.hazard_of(action)
