"""Shell commands and tool calls in one form, so that one vocabulary says what either does."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

from memories.rules.traces import shell
from memories.rules.traces.recovery import installs
from memories.rules.traces.tools import name_words
from memories.transcript import ToolCall

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_PATH = re.compile(r"[~.]?/|\w+://|(?![\d.]+/\d+$)[\w.-]+/[\w./*-]*$")
_MESSAGE_FLAG = re.compile(r"-a?m|--(?:message|title|body|description|comment|reason)")
_MESSAGE_ARGUMENT = re.compile(r"message|title|body|description|comment|reason|subject|note|text|summary")
_SQL = re.compile(r"\s*(?:DROP|DELETE|TRUNCATE|ALTER|GRANT|SET) ")
# These programs' arguments are search patterns, whose words say nothing of what the command does.
_ON_TEXT = {"grep", "egrep", "rg", "ag", "jq"}
_MOST_CHARS = 2000


def plain_words(text: str) -> str:
    """The text as lower-case words: `--skipTests=true` gives `skip tests true`."""
    return " ".join(_WORD.findall(text[:_MOST_CHARS])).lower()


@dataclass(frozen=True)
class Action:
    """Something that advice tells an agent to do.

    A `step` is a call to make first, and an `alternative` one to make instead. A `switch` is an option or a
    constant that is added to the call that failed. A `value` is another id, amount or text for an argument.
    """

    kind: Literal["step", "alternative", "switch", "value"]
    text: str
    """The action as it was written."""
    words: str
    """What the action does, as plain words, without paths and messages."""
    call: str
    """The whole call that the action belongs to, as plain words."""
    paths: tuple[str, ...] = ()
    """The files that a file command, such as `rm`, acts on."""
    in_shell: bool = False

    @classmethod
    def of_script(cls, script: str) -> list[Self]:
        """One step for each command of a shell line."""
        return [cls.of_command(command) for command in shell.parse(script)]

    @classmethod
    def of_command(cls, command: shell.Command) -> Self:
        words = [*command.env, *command.words]
        telling = [*command.env, *command.words[: len(command.words) - len(command.bare)], command.program]
        if command.piped and not command.operands and command.program.endswith("sh"):
            telling.insert(0, "piped")
        if command.program == "cp" and "/dev/null" in command.operands:
            telling.append("truncate")
        if installs(command):  # a package's name says nothing of what the command does
            telling += [*command.action.split()[1:], *(w for w in command.arguments if w.startswith("-"))]
        elif command.program not in _ON_TEXT:
            telling += _telling(command.arguments)
        paths = tuple(command.operands) if command.program in shell.FILE_PROGRAMS else ()
        line = " ".join(words)
        return cls("step", line, plain_words(" ".join(telling)), plain_words(line), paths, in_shell=True)

    @classmethod
    def of_call(cls, call: ToolCall, kind: Literal["step", "alternative"] = "step") -> list[Self]:
        if (script := shell.script_of(call)) is not None:
            return cls.of_script(script)
        arguments = " ".join(_argument(name, value) for name, value in call.arguments.items())
        words = plain_words(f"{call.name} {arguments}")
        return [cls(kind, call.name, words, words)]

    @classmethod
    def of_options(cls, options: Sequence[str], command: shell.Command) -> Self:
        """A switch made of the options that were added to a command."""
        whole = cls.of_command(command)
        telling = [
            word for word in options if command.program not in _ON_TEXT or word not in command.arguments
        ]
        words = plain_words(" ".join(_telling(telling)))
        return cls("switch", " ".join(options), words, whole.call, whole.paths, in_shell=True)

    @classmethod
    def of_argument(cls, name: str, old: Any, new: Any, *, tool: str, constant: bool) -> Self:
        """The action of changing an argument. `words` gains "smaller" or "larger" if the size changed."""
        tool = " ".join(name_words(tool))
        if new is None:
            return cls("switch", f"without {name}", plain_words(f"without {name}"), tool)
        before = set(plain_words(_argument(name, old)).split()) - set(plain_words(name).split())
        words = [word for word in plain_words(_argument(name, new)).split() if word not in before]
        text = f"{name}={json.dumps(new)}" if constant else name
        kind: Literal["switch", "value"] = "switch" if constant else "value"
        return cls(kind, text, " ".join([*words, *_direction(old, new)]), tool)


def _telling(arguments: Sequence[str]) -> Iterator[str]:
    for previous, word in zip(("", *arguments), arguments, strict=False):
        if word.endswith("/activate") or "venv/bin/" in word:
            yield "venv"
        elif not (_PATH.match(word) or _MESSAGE_FLAG.fullmatch(previous) or word == "--rm"):
            yield word.partition("=")[0] if _MESSAGE_FLAG.match(word) else word


def _argument(name: str, value: Any) -> str:
    is_message = isinstance(value, str) and _MESSAGE_ARGUMENT.search(name) and not _SQL.match(value)
    return name if is_message or value is None else f"{name} {json.dumps(value)}"


def _direction(old: Any, new: Any) -> list[str]:
    before, after = (len(value) if isinstance(value, list) else value for value in (old, new))
    if all(type(size) in (int, float) for size in (before, after)) and before != after:
        return ["smaller" if after < before else "larger"]
    return []
