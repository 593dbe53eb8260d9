"""Putting placeholders in place of the values that are particular to one task.

A value is particular if it flowed into a call from the user or a tool's result. Ids and dates always are.
"""

import re
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

from memories.rules.examples.path import SHORTEST_VALUE, occurs, whole
from memories.rules.examples.words import words_of
from memories.rules.text import wordset
from memories.rules.traces import shell
from memories.rules.traces.tools import is_sql, leaves, name_words
from memories.transcript import Message, ToolCall, ToolResult, Transcript

# An argument whose name ends in one of these words takes a state, or the name of a field, and not a value.
_STATES = wordset("status state type kind mode category priority field column table sort order format action")
_STATE = re.compile(r"[A-Za-z_ -]{1,30}")
_DATE = re.compile(r"\b\d{4}-\d\d-\d\d(?:(?P<gap>[ T])(?P<time>\d\d:\d\d(?::\d\d)?))?")
_WHOLE_DAY = ("00:00", "23:59")
_QUOTED = re.compile(r"""(?<!\w)(?:'%?([^'%\n]+)%?'|"%?([^"%\n]+)%?")(?!\w)""")
# In code or prose: a path, a file's name, an address, or a code or number with three digits or more.
_LITERAL = re.compile(r"(?<![\w./@-])(?=[\w.-]*(?:[/@]|\d{3}|\w\.[a-z]{1,4}\b))[#$]?[\w./@-]*\w")
_REDACTED = re.compile(r"\[REDACTED:?(\w*)\]")
_MOST_CHARS = 200_000


@dataclass
class Placeholders:
    """One run's placeholders. A value keeps its name throughout, so that a reader sees where it flows."""

    outside: str
    """What the user and the tools said."""
    instructions: str
    """The system prompt. Its values are the same for every task."""
    names: dict[str, str] = field(default_factory=dict)
    """Each hidden value's placeholder, by the value in lower case."""

    @classmethod
    def of(cls, task: str, transcript: Transcript) -> Self:
        said: dict[str, list[str]] = {"system": [], "user": [task], "assistant": []}
        for step in transcript.steps:
            if isinstance(step, Message | ToolResult):
                said[step.role if isinstance(step, Message) else "user"].append(step.text)
        return cls("\n".join(said["user"])[:_MOST_CHARS], "\n".join(said["system"]))

    @property
    def told(self) -> set[str]:
        return words_of(f"{self.outside} {self.instructions}")

    def in_call(self, call: ToolCall) -> ToolCall:
        script = shell.script_of(call)
        arguments = call.arguments.items()
        return ToolCall(
            name=call.name,
            arguments={
                name: self.in_argument(name, item, is_code=item == script) for name, item in arguments
            },
        )

    def note_repeated(self, call: ToolCall, text: str) -> None:
        """Give placeholders to those of the call's values that the text repeats."""
        for name, argument in call.arguments.items():
            for value in leaves(argument):
                if occurs(value, text) and self._is_particular(name, value):
                    self._placeholder(value, name)

    def of_value(self, value: str) -> str:
        return self.names.get(value.lower()) or self.known_in(value)

    def in_argument(self, name: str, value: Any, *, is_code: bool = False) -> Any:
        match value:
            case dict():
                return {key: self.in_argument(key, item) for key, item in value.items()}
            case list():
                return [self.in_argument(name, item) for item in value]
            case bool() | None:
                return value
            case str() if is_code or is_sql(value):
                return self.in_text(value, name="value")
            case str() if "version" in name_words(name):  # it may look like a date
                return value
        text = str(value)
        if self._is_particular(name, text):
            return self._placeholder(text, name)
        return self.in_text(text, name=name) if isinstance(value, str) else value

    def in_text(self, text: str, *, name: str) -> str:
        """Hide the particular parts of a command, a query or a sentence."""
        quoted = ["".join(found) for found in _QUOTED.findall(text)]
        for literal in [
            *quoted,
            *([] if is_sql(text) else _LITERAL.findall(text)),
            *re.findall(r"\b\d{3,}\b", text),
        ]:
            if self._flows(literal) and not _DATE.match(literal):
                self._placeholder(literal, name)
        if is_sql(text):  # a column may be spelled like a value
            return re.sub(r"""'[^']*'|"[^"]*"|\b\d{3,}\b""", lambda found: self.known_in(found[0]), text)
        return self.known_in(text)

    def known_in(self, text: str) -> str:
        """Hide dates, and the values that have a placeholder by now."""
        # Redacted values of one kind all look alike, so they cannot be told apart by a number.
        text = _REDACTED.sub(lambda found: f"<{found[1] or 'value'}>", _DATE.sub(self._date, text))
        for value in sorted(self.names, key=len, reverse=True):
            if len(value) >= SHORTEST_VALUE and value in text.lower():
                outside_placeholders = re.compile(rf"(<[\w ]+>)|{whole(value).pattern}", re.IGNORECASE)
                text = outside_placeholders.sub(partial(_kept_or, self.names[value]), text)
        return text

    def _is_particular(self, name: str, value: str) -> bool:
        last_word = "".join(name_words(name)[-1:])
        if not value or _DATE.match(value) or (last_word in _STATES and _STATE.fullmatch(value)):
            return False
        return (last_word in ("id", "ids") and not _REDACTED.fullmatch(value)) or self._flows(value)

    def _flows(self, value: str) -> bool:
        is_told = occurs(value, self.outside) and not occurs(value, self.instructions)
        return is_told and not _REDACTED.fullmatch(value)

    def _placeholder(self, value: str, name: str) -> str:
        name = re.sub(r"\W", "_", name)[:40]
        taken = sum(known.strip("<>").partition(" ")[0] == name for known in self.names.values())
        return self.names.setdefault(value.lower(), f"<{name} {taken + 1}>" if taken else f"<{name}>")

    def _date(self, found: re.Match[str]) -> str:
        if occurs(found[0], self.instructions):
            return found[0]
        if not found["time"] or found["time"].startswith(_WHOLE_DAY):
            return f"<YYYY-MM-DD>{found[0][10:]}"
        return f"<YYYY-MM-DD>{found['gap']}<{'HH:MM:SS'[: len(found['time'])]}>"


def _kept_or(placeholder: str, found: re.Match[str]) -> str:
    return found[1] or placeholder
