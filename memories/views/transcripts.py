"""A transcript as the viewer shows it: each call with its output, and long text folded."""

import json
from dataclasses import dataclass

from memories.rules.text import abridge
from memories.rules.traces import Exchange, exchanges, failed
from memories.transcript import Message, Reasoning, Step, ToolCall, ToolResult, Transcript

MOST_CHARS = 20_000
# How much text shows before the rest is collapsed, as (characters, lines).
GLIMPSE, OUTPUT, SPEECH, ERROR = (200, 2), (320, 4), (1500, 20), (4000, 60)
ENDING = (600, 5)


@dataclass(frozen=True)
class Folded:
    shown: str
    hidden: str
    omitted: int
    ending: str = ""
    """The last lines, which show too while the middle is collapsed."""

    @property
    def headline(self) -> str:
        """The shown text, with an ellipsis if it stops in the middle of a line."""
        return f"{self.shown}…" if self.hidden[len(self.shown) :][:1] not in "\r\n" else self.shown


@dataclass(frozen=True)
class Entry:
    index: int
    kind: str
    label: str
    text: Folded | None
    output: Folded | None = None
    output_index: int | None = None
    failed: bool = False


def fold(text: str, limit: tuple[int, int]) -> Folded:
    """Collapse text beyond `limit` (characters, lines), unless it is only slightly over."""
    chars, lines = limit
    text = text.strip("\n")
    shown = "\n".join(text[:chars].split("\n")[:lines])
    if len(text) < 1.25 * chars and text.count("\n") < lines + 2:
        shown = text
    if shown == text:
        return Folded(shown, "", 0)
    # An error's cause is often on its last line.
    ending = "\n".join(text[len(shown) :][-ENDING[0] :].split("\n")[-ENDING[1] :]) if limit == ERROR else ""
    return Folded(shown, abridge(text, MOST_CHARS), max(0, len(text) - MOST_CHARS), ending)


def entries(transcript: Transcript) -> list[Entry]:
    calls = {exchange.call_step: exchange for exchange in exchanges(transcript)}
    answers = {exchange.result_step for exchange in calls.values()}
    return [
        _call(calls[index]) if isinstance(step, ToolCall) else _alone(index, step)
        for index, step in enumerate(transcript.steps)
        if index not in answers
    ]


def _call(exchange: Exchange) -> Entry:
    output = fold(exchange.text, ERROR if exchange.failed else OUTPUT) if exchange.result else None
    arguments = fold(_arguments(exchange.call), SPEECH)
    return Entry(
        exchange.call_step, "call", exchange.tool, arguments, output, exchange.result_step, exchange.failed
    )


def _alone(index: int, step: Step) -> Entry:
    if isinstance(step, ToolResult):
        output = fold(step.text, ERROR if failed(step) else OUTPUT)
        return Entry(index, "call", "Output", None, output, failed=failed(step))
    assert isinstance(step, Message | Reasoning)
    kind = step.role if isinstance(step, Message) else "reasoning"
    return Entry(index, kind, kind.capitalize(), fold(step.text, GLIMPSE if kind == "system" else SPEECH))


def _arguments(call: ToolCall) -> str:
    return "\n".join(f"{name}: {argument_text(value)}" for name, value in call.arguments.items())


def argument_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
