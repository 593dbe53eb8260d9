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

# Starts each system and user message, so that we recognise our own call if a proxy reports it as a run.
MARK = "ReasoningBank internal request:"

_OUR_TAG = re.compile(r"<(?=\s*+/?\s*+rb-)", re.IGNORECASE)
# Some servers treat text such as <|im_end|> as a control token, or refuse it.
_SPECIAL_TOKEN = re.compile(r"<(?=[|｜][^\s<>]{1,40}[|｜]>)")

# A callable value is passed the number of tokens that it may fill.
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
    """Whether the run is worth an LLM call: the agent acted, or there is feedback."""
    acted = any(not isinstance(step, Message) or step.role == "assistant" for step in transcript.steps)
    told = bool(run.feedback) and not is_exception(run.feedback)
    return (acted or told) and not run.aborted and not is_own_call(transcript)


def _fit(values: Mapping[str, Value], room: int) -> dict[str, str]:
    """Trim and escape the values to fit `room` tokens. Longer values share what short ones leave over."""
    fitted: dict[str, str] = {}
    for name, value in sorted(values.items(), key=lambda item: (callable(item[1]), len(str(item[1])))):
        share = max(room, 0) // (len(values) - len(fitted))
        text = value(share) if callable(value) else cut(str(value), share)
        fitted[name] = _SPECIAL_TOKEN.sub("&lt;", _OUR_TAG.sub("&lt;", text))
        room -= count_tokens(fitted[name])
    return fitted
