"""The text that an agent receives, and recognising it when it comes back in a run."""

import math
import re
from collections.abc import Iterable
from typing import Protocol

OPENING = "<reasoningbank>\nNotes from earlier runs. They may not all apply to this task.\n"
CLOSING = "</reasoningbank>"

_OUR_TAG = re.compile(r"<(?=\s*/?\s*reasoningbank)", re.IGNORECASE)
_OUR_BLOCK = re.compile(r"<reasoningbank>(?:(?!</?reasoningbank>).)*+</reasoningbank>", re.DOTALL)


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


def render_entry(memory: Servable, *, disputed: bool = False) -> str:
    label = f"{memory.kind.capitalize()}{', disputed' if disputed else ''}"
    lines = [f"[{label}] {memory.title}"]
    if memory.context:
        lines.append(f"Applies: {memory.context}")
    if body := f"{memory.content if memory.content != memory.title else ''} {memory.evidence}".strip():
        lines.append(body)
    return _OUR_TAG.sub("&lt;", "\n" + "\n".join(lines) + "\n")


def render_prompt(entries: Iterable[str]) -> str:
    body = "".join(entries)
    return f"{OPENING}{body}{CLOSING}" if body else ""


def count_tokens(text: str) -> int:
    """Estimates the token count, erring high for English, since the agent's tokenizer is unknown."""
    ascii_chars = len(text.encode("ascii", "ignore"))
    return math.ceil(ascii_chars / 3.5) + len(text) - ascii_chars


FRAME_TOKENS = count_tokens(OPENING + CLOSING)


def without_prompts(text: str) -> str:
    return _OUR_BLOCK.sub("", text)


def prompts_in(text: str) -> list[str]:
    return _OUR_BLOCK.findall(text)
