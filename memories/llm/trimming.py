"""Rendering a run as numbered lines within a token budget."""

import json
from collections.abc import Iterator

from memories.rules.prompt import count_tokens
from memories.rules.text import abridge
from memories.rules.traces import exchanges, failed_steps
from memories.transcript import Message, Reasoning, Step, ToolCall, ToolResult, Transcript

LEAST_TOKENS = 20
# Per-step token limits, tried in turn before any step is left out.
STEP_TOKENS = (4000, 1000, 400, 150)
ENDING_STEPS = 4
GAP_TOKENS = 10


def cut(text: str, tokens: int) -> str:
    """Shorten a text to `tokens` by dropping its middle."""
    tokens = max(tokens, LEAST_TOKENS)
    text = abridge(text, tokens * 4)
    while (size := count_tokens(text)) > tokens:
        text = abridge(text, len(text) * tokens // size - 1)
    return text


def fit_run(transcript: Transcript, tokens: int) -> str:
    """Render the run within `tokens`: first shorten long steps, then drop the least important ones."""
    errors = failed_steps(transcript)
    lines = [_line(number, step, number in errors) for number, step in enumerate(transcript.steps)]
    for limit in (tokens, *(limit for limit in STEP_TOKENS if limit < tokens)):
        lines = [cut(line, limit) for line in lines]
        if count_tokens(whole := "\n".join(lines)) <= tokens:
            return whole
    kept: dict[int, str] = {}
    room = tokens - GAP_TOKENS
    for number in _by_importance(transcript):
        line = cut(lines[number], tokens // 12)
        cost = count_tokens(line) + (1 if kept.keys() & {number - 1, number + 1} else GAP_TOKENS)
        if number not in kept and cost <= room:
            kept[number], room = line, room - cost
    return "\n".join(_with_gaps(kept))


def _line(number: int, step: Step, failed: bool) -> str:
    """Format one step. Continuation lines are indented, so that no text can pass for another step."""
    match step:
        case Message():
            label, text = str(step.role), step.text
        case Reasoning():
            label, text = "assistant thinks", step.text
        case ToolCall():
            label, text = "tool call", f"{step.name} {json.dumps(step.arguments, ensure_ascii=False)}"
        case ToolResult():
            label, text = "tool ERROR" if failed else "tool result", step.text
    return f"[{number}] {label}: " + "\n  ".join(text.strip().splitlines())


def _by_importance(transcript: Transcript) -> Iterator[int]:
    """Step numbers by priority: the task, the ending, errors, what followed them, user messages, the rest."""
    steps = transcript.steps
    users = [n for n, step in enumerate(steps) if isinstance(step, Message) and step.role == "user"]
    backwards = range(len(steps) - 1, -1, -1)
    errors: dict[str, tuple[int, int]] = {}
    for exchange in exchanges(transcript):
        if exchange.failed and exchange.result_step is not None:
            kind = "".join(filter(str.isalpha, exchange.call.name + exchange.text[:200]))
            errors[kind] = exchange.result_step, exchange.call_step
    yield from users[:1]
    yield from backwards[:ENDING_STEPS]
    for pair in reversed(errors.values()):
        yield from pair
    for result, _ in reversed(errors.values()):
        yield from range(result + 1, min(result + 4, len(steps)))
    yield from reversed(users)
    yield from range(min(2, len(steps)))
    yield from backwards


def _with_gaps(kept: dict[int, str]) -> Iterator[str]:
    expected = 0
    for number in sorted(kept):
        if number > expected:
            yield f"({number - expected} steps left out)"
        yield kept[number]
        expected = number + 1
