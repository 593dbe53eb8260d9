"""Reads text logs: shell sessions, labelled chats and ReAct traces. Other text counts as the assistant's."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from memories.errors import Invalid
from memories.formats.content import ROLES, said, thought
from memories.formats.strict_json import RAW_ARGUMENTS, read_arguments
from memories.transcript import Step, ToolCall, ToolResult, Transcript

_LABELS = {
    "System": "system",
    "User": "user",
    "Human": "user",
    "Task": "request",
    "Question": "request",
    "Assistant": "assistant",
    "AI": "assistant",
    "Agent": "assistant",
    "Final Answer": "assistant",
    "Thought": "thought",
    "Action": "action",
    "Action Input": "input",
    "Observation": "observation",
}
_KINDS = _LABELS | {label.upper(): kind for label, kind in _LABELS.items()}
_LABEL = re.compile(rf"({'|'.join(_KINDS)})(?: \d{{1,4}})?:(?:[ \t]|$)")
_PROMPT = re.compile(r"(?:\$|(?P<place>[\w.-]+@[\w.-]+:[^\s$#]*)[$#]) (?![\d.,]+(?:\s|$))(?=\S)")
_NEWLINE = re.compile(r"\r\n|\r|\n")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_HEREDOC = re.compile(r"(?<!<)<<-? ?['\"]?([A-Z_]+)\b")
_BRACKETED_CALL = re.compile(r"([\w.-]+)(?:\[(.*)\]|\((.*)\))", re.DOTALL)
_LINES_FOR_A_STEP, _BLOCKS_FOR_A_STEP = 50, 3


@dataclass
class _Block:
    """A label (`User:`) or a shell prompt, and the lines up to the next one."""

    kind: str
    marker: str = ""
    lines: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip("\n").rstrip()


def read_log(log: str, *, max_steps: int = 20_000) -> Transcript:
    """Read a text log. Only markers, colour codes and blank lines between steps are dropped."""
    if max(log.count("\n"), log.count("\r")) > (max_lines := max_steps * _LINES_FOR_A_STEP):
        raise Invalid(f"log: It has more than {max_lines:,} lines.")
    lines = _NEWLINE.split(_COLOUR.sub("", log.removeprefix("\ufeff")))
    blocks = _blocks(iter(lines), most=(most := max_steps * _BLOCKS_FOR_A_STEP))
    if len(blocks) > most or len(steps := list(_steps(blocks))) > max_steps:
        raise Invalid(f"log: It has more than {max_steps:,} steps.")
    if not steps:
        raise Invalid("log must hold some text")
    return Transcript(steps=steps)


def _blocks(lines: Iterator[str], *, most: int) -> list[_Block]:
    """Split lines into blocks, stopping once there are more than `most`."""
    blocks = [_Block("text")]
    labelled = False
    for line in lines:
        label = _LABEL.match(line)
        if prompt := _PROMPT.match(line):
            command = _command_lines(line[prompt.end() :], lines)
            blocks += [_Block("command", prompt["place"] or "", command), _Block("output")]
        elif label and _opens_block(_KINDS[label[1]], blocks, labelled):
            blocks.append(_Block(_KINDS[label[1]], label[0], [line[label.end() :]]))
            labelled = True
        else:
            blocks[-1].lines.append(line)
        if len(blocks) > most:
            break
    return blocks


def _opens_block(kind: str, blocks: list[_Block], labelled: bool) -> bool:
    """Whether a label starts a block. Programs print `User:` and `Task:` too, so its position matters."""
    if kind == "request":
        return blocks[-1].kind in ("text", "system")
    in_shell_session = blocks[-1].kind == "output" and not labelled
    return not in_shell_session or kind in ("assistant", "thought", "observation")


def _command_lines(first: str, lines: Iterator[str]) -> list[str]:
    """A command, with the lines that a backslash or a here-document adds to it."""
    command = [first]
    while command[-1].endswith("\\") and (line := next(lines, None)) is not None:
        command.append(line)
    if heredoc := _HEREDOC.search(command[-1]):
        for line in lines:
            command.append(line)
            if line.lstrip("> \t").rstrip() == heredoc[1]:
                break
    return command


def _steps(blocks: list[_Block]) -> Iterator[Step]:
    unanswered = ""
    pending = blocks[::-1]
    while pending:
        block = pending.pop()
        following = pending[-1].kind if pending else ""
        if block.kind == "output" and not block.text and following == "observation":
            continue
        if block.kind in ("output", "observation"):
            yield ToolResult(call_id=unanswered, text=block.text)
            unanswered = ""
        elif call := _call(block, following, pending):
            # Ids keep later results with their calls when an action has no observation.
            call.id = unanswered = f"call_{len(blocks) - len(pending)}"
            yield call
        else:
            yield from _prose(block)


def _call(block: _Block, following: str, pending: list[_Block]) -> ToolCall | None:
    """The call that a block makes, if any. Pops the call's `Action Input` block off `pending`."""
    if block.kind == "command":
        place = {"prompt": block.marker} if block.marker else {}
        return ToolCall(name="bash", arguments={"command": block.text, **place})
    action = block.text.strip()
    if block.kind != "action" or not action:
        return None
    if following == "input":
        return ToolCall(name=action, arguments=read_arguments(pending.pop().text.strip(), "log"))
    if call := _BRACKETED_CALL.fullmatch(action):
        return ToolCall(name=call[1], arguments=read_arguments(call[2] or call[3], "log"))
    return _free_action(action) if following == "observation" else None


def _free_action(action: str) -> ToolCall:
    """The call for an action in words (`open drawer 1`), or in JSON or code that names no tool first."""
    name, *rest = action.split(maxsplit=1)
    if name.isidentifier():
        return ToolCall(name=name, arguments=read_arguments("".join(rest), "log"))
    return ToolCall(name="action", arguments={RAW_ARGUMENTS: action})


def _prose(block: _Block) -> list[Step]:
    if block.kind == "thought":
        return thought(block.text.strip())
    if role := ROLES.get("user" if block.kind == "request" else block.kind):
        return said(role, block.text.strip())
    return said("assistant", block.marker + block.text)
