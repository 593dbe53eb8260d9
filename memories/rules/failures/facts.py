"""Facts about what a run did, which patterns are mined from. They do not depend on how the run ended."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any, Literal, NamedTuple, TypeGuard

from memories.rules.failures.acts import Act, acts_of
from memories.rules.redaction import clean
from memories.rules.text import wordset
from memories.rules.traces import Exchange, exchanges
from memories.rules.traces.tools import leaves, name_words
from memories.transcript import Message, Step, ToolResult, Transcript

# From the simplest. `table` derives the last three from other runs, and never tests `changed`.
Kind = Literal[
    "called",
    "changed",
    "repeated",
    "option",
    "argument",
    "invented",
    "record",
    "unprepared",
    "omitted",
    "no_option",
]

MOST_CALLS, MOST_FACTS, MOST_RECORD_CHARS, MOST_FIELDS = 400, 400, 50_000, 50
_STATE = re.compile(r"(?!.*\d{3})[^\W\d][\w.-]*(?: [\w.-]+){0,3}")
_IDENTIFIER = re.compile(r"(?!\d{4}-\d\d-\d\d|.*\[REDACTED)(?=.*[\d@])(?=.*[^\d.,:]|\d{5})\S{4,80}")
# A field with one of these words says who or where, unless its last word is one of `_OF_STATES`.
_PARTICULAR = wordset(
    "id name firstname lastname surname username nickname login handle email phone address street city town "
    "zip customer client user owner author assignee reviewer attendee member passenger guest patient "
    "employee contact person recipient sender by to from company account origin destination"
)
_OF_STATES = wordset("status state type kind mode category class tier level priority plan role stage result")


class Fact(NamedTuple):
    kind: Kind
    tool: str
    name: str = ""
    """An argument, a record's field, a flag or a clause; or the tool that did not come first."""
    value: str = ""


Facts = dict[Fact, int]
"""Each fact of a run, with the step that first shows it."""
Record = dict[str, Any]


def facts_of(transcript: Transcript) -> Facts:
    """Read the calls that did not fail. One that failed changed nothing, and is a finding of its own."""
    facts: Facts = {}
    past = _Past(transcript)
    for call in exchanges(transcript)[:MOST_CALLS]:
        for act in acts_of(call) if not call.failed else ():
            again = facts.get(Fact("changed", act.tool), call.call_step) < call.call_step
            found = [
                Fact("called", act.tool),
                *([Fact("repeated" if again else "changed", act.tool)] if act.changes else ()),
                *(Fact("option", act.tool, option) for option in act.options),
                *_of_arguments(act, past, call.call_step),
            ]
            for fact in found[: MOST_FACTS - len(facts)]:
                facts.setdefault(fact, call.call_step)
        past.remember(call)
    return facts


class _Past:
    """What the agent had been told by each step."""

    def __init__(self, transcript: Transcript) -> None:
        self._steps = transcript.steps
        self._results: list[Exchange] = []
        self._records: dict[str, Record] = {}

    @cached_property
    def _told(self) -> list[str]:
        return [step.text.lower() if _is_told(step) else "" for step in self._steps]

    def gave(self, value: str, step: int) -> bool:
        core = value.lstrip("#$").lower()
        return any(core in text for text in reversed(self._told[:step]))

    def remember(self, call: Exchange) -> None:
        if call.worked and not call.commands:
            self._results.append(call)

    def record(self, key: str) -> Record:
        """Return the latest record that a result gave under this id."""
        for call in self._results:
            asked = set(leaves(call.call.arguments))
            self._records |= dict(_records_in(_parsed(call.text), asked))
        self._results.clear()
        return self._records.get(key, {})


def _is_told(step: Step) -> TypeGuard[Message | ToolResult]:
    return isinstance(step, ToolResult) or (isinstance(step, Message) and step.role != "assistant")


def _of_arguments(act: Act, past: _Past, step: int) -> Iterator[Fact]:
    for name, argument in list(act.arguments.items())[:MOST_FIELDS]:
        if state := _state(name, argument):
            yield Fact("argument", act.tool, name[:60], state)
        for value in list(leaves(argument))[:MOST_FIELDS]:
            if _IDENTIFIER.fullmatch(value) and not past.gave(value, step):
                yield Fact("invented", act.tool, name[:60])
        if act.changes and isinstance(argument, str | int):
            for field, value in list(past.record(str(argument)).items())[:MOST_FIELDS]:
                if value != argument and (state := _state(str(field), value)):
                    yield Fact("record", act.tool, clean(str(field))[:60], state)


def _state(name: str, value: object) -> str:
    """Return the value as text if it may be one of a few states, such as `pending` or false."""
    words = [word.removesuffix("s") if word[:-1] in _PARTICULAR else word for word in name_words(name)]
    is_of_states = not _OF_STATES.isdisjoint(words[-1:])
    if isinstance(value, bool):
        return json.dumps(value)
    if not (is_of_states or _PARTICULAR.isdisjoint(words)):
        return ""
    if isinstance(value, int) and abs(value) < 100:
        return str(value)
    if not (isinstance(value, str) and len(value) <= 40 and _STATE.fullmatch(value)):
        return ""
    # What is not in lower case may be a name, whatever the language of its field.
    return value if is_of_states or value.islower() or value.lower() in ("yes", "no") else ""


def _parsed(text: str) -> Any:
    if len(text) <= MOST_RECORD_CHARS and text.lstrip().startswith(("{", "[")):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(text.strip())
    return None


def _records_in(value: Any, asked: set[str], depth: int = 3) -> Iterator[tuple[str, Record]]:
    """Yield each object under its first id. The outermost also goes under the values it was asked for by."""
    if not (depth and isinstance(value, dict | list)):
        return
    for item in value.values() if isinstance(value, dict) else value:
        yield from _records_in(item, set(), depth - 1)
    if isinstance(value, dict):
        ids = (
            str(item) for name, item in value.items() if name_words(str(name))[-1:] in (["id"], ["number"])
        )
        yield from ((key, value) for key in {*asked, *islice(ids, 1)})
