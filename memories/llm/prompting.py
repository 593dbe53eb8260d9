"""Prompt files. Each holds the instructions, a line of three dashes, and the data, with `$name` for values.

Whatever users wrote goes between tags that start with `rb-`, which no value can open or close.
"""

import re
from collections.abc import Callable, Mapping
from functools import cache
from importlib.resources import files
from string import Template
from typing import NamedTuple

from memories.llm.trimming import cut
from memories.models import Trajectory
from memories.rules.lessons import is_exception
from memories.rules.prompt import count_tokens
from memories.transcript import Message, Transcript

# Opens both messages of every request, so that one is recognised if a tracing proxy reports it as a run.
MARK = "ReasoningBank internal request:"

_OUR_TAG = re.compile(r"<(?=\s*+/?\s*+rb-)", re.IGNORECASE)
# Some servers turn these into control tokens, or refuse them, wherever they stand.
_SPECIAL_TOKEN = re.compile(r"<(?=[|｜][^\s<>]{1,40}[|｜]>)")

# A function is told how many tokens it may fill.
Value = str | int | Callable[[int], str]


class Prompt(NamedTuple):
    system: str
    user: str


@cache
def prompt_file(name: str) -> str:
    return files("memories.llm").joinpath("prompts", name).read_text(encoding="utf-8")


def render(purpose: str, values: Mapping[str, Value], *, tokens: int) -> Prompt:
    """A prompt of at most about this many tokens. A variable with no value raises KeyError."""
    parts = [f"{MARK} {purpose}\n\n{part}" for part in prompt_file(f"{purpose}.md").split("\n---\n", 1)]
    fitted = _fit(values, tokens - count_tokens("".join(parts)))
    return Prompt(*(Template(part).substitute(fitted).strip() for part in parts))


def is_own_call(transcript: Transcript) -> bool:
    return any(isinstance(step, Message) and MARK in step.text[:100] for step in transcript.steps[:3])


def worth_reading(run: Trajectory, transcript: Transcript) -> bool:
    """Whether the run holds more than its instructions, and so could repay a call."""
    acted = any(not isinstance(step, Message) or step.role == "assistant" for step in transcript.steps)
    told = bool(run.feedback) and not is_exception(run.feedback)
    return (acted or told) and not run.aborted and not is_own_call(transcript)


def _fit(values: Mapping[str, Value], room: int) -> dict[str, str]:
    """Each value gets an even share of the room. Short ones go first, and leave the rest to the others."""
    fitted: dict[str, str] = {}
    for name, value in sorted(values.items(), key=lambda item: (callable(item[1]), len(str(item[1])))):
        share = max(room, 0) // (len(values) - len(fitted))
        text = value(share) if callable(value) else cut(str(value), share)
        fitted[name] = _SPECIAL_TOKEN.sub("&lt;", _OUR_TAG.sub("&lt;", text))
        room -= count_tokens(fitted[name])
    return fitted
