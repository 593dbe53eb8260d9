"""The text that an agent receives, and recognising it when it comes back in a run."""

import math
import re
from collections.abc import Iterable
from typing import Protocol, TypeVar

OPENING = "<reasoningbank>\nNotes from earlier runs. They may not all apply to this task.\n"
CLOSING = "</reasoningbank>"
FAILED = "Failed: "
TOO_LONG = "It does not fit in the token budget."

_PLACEHOLDER = re.compile(r"<\w[\w :-]*>")
_FIRST_OF_SEVERAL = re.compile(r"1\. ([^(\n]+)\(.*\n2\. ", re.DOTALL)
_OUR_TAG = re.compile(r"<(?=\s*/?\s*reasoningbank)", re.IGNORECASE)
# Gemini CLI escapes the angle brackets in what a hook gives it.
_OUR_BLOCK = re.compile(
    r"<reasoningbank>(?:(?!</?reasoningbank>).)*+</reasoningbank>"
    r"|&lt;reasoningbank&gt;(?:(?!&lt;/?reasoningbank&gt;).)*+&lt;/reasoningbank&gt;",
    re.DOTALL,
)


class Servable(Protocol):
    @property
    def kind(self) -> str: ...
    @property
    def title(self) -> str: ...
    @property
    def content(self) -> str: ...
    @property
    def context(self) -> str: ...
    @property
    def evidence(self) -> str: ...


class Entered(Protocol):
    @property
    def entry(self) -> str: ...


E = TypeVar("E", bound=Entered)


def render_entry(memory: Servable, *, disputed: bool = False) -> str:
    return _lesson(f"{memory.kind.capitalize()}{', disputed' if disputed else ''}", memory, memory.evidence)


def render_rule(memory: Servable) -> str:
    """Render a standing rule. Its counts are left out, since they change, and a prompt cache would miss."""
    return _lesson("Always", memory, "")


def render_example(request: str, steps: str) -> str:
    """Render a worked example. Without its last line, a small model copies placeholders or skips steps."""
    advice = ["fill in each <placeholder> from it"] if _PLACEHOLDER.search(steps) else []
    if first := _FIRST_OF_SEVERAL.match(steps):
        advice = [*(advice or ["put in your own values"]), f"begin with {first[1]}"]
    closing = f"If your task is like this, {', and '.join(advice)}." if advice else ""
    return _entry([f"[Example] {request}", steps, closing])


def _lesson(label: str, memory: Servable, evidence: str) -> str:
    body = f"{memory.content if memory.content != memory.title else ''}\n{evidence}".strip()
    applies = memory.context and not memory.content.startswith(FAILED)  # that line says when it applies
    return _entry([f"[{label}] {memory.title}", f"Applies: {memory.context}" if applies else "", body])


def _entry(lines: list[str]) -> str:
    return _OUR_TAG.sub("&lt;", "\n" + "\n".join(filter(None, lines)) + "\n")


def render_prompt(entries: Iterable[str]) -> str:
    body = "".join(entries)
    return f"{OPENING}{body}{CLOSING}" if body else ""


def count_tokens(text: str) -> int:
    """Estimates the token count, erring high for English, since the agent's tokenizer is unknown."""
    ascii_chars = len(text.encode("ascii", "ignore"))
    return math.ceil(ascii_chars / 3.5) + len(text) - ascii_chars


FRAME_TOKENS = count_tokens(OPENING + CLOSING)


def tokens_of(items: Iterable[Entered]) -> int:
    return sum(count_tokens(item.entry) for item in items)


def within(budget: int, items: Iterable[E]) -> list[E]:
    """Take the items in order, each whole, and skip those that no longer fit."""
    kept = []
    for item in items:
        if (tokens := count_tokens(item.entry)) <= budget:
            kept.append(item)
            budget -= tokens
    return kept


def without_prompts(text: str) -> str:
    return _OUR_BLOCK.sub("", text)


def prompts_in(text: str) -> list[str]:
    return _OUR_BLOCK.findall(text)
