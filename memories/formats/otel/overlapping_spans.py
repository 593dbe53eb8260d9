"""Merges overlapping spans into one list of steps.

A tool call shows up in the model's reply, in its own span, and in the prompt of every later model call.
Any of these may be missing, and their ids may be absent or disagree.
"""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import TypeAlias

from memories.transcript import Message, Reasoning, Step, ToolCall, ToolResult

_Key: TypeAlias = tuple[str, ...]


@dataclass(eq=False)
class Call:
    step: ToolCall
    result: ToolResult | None = None
    ran: bool = False


class MergedSteps:
    """Takes prompts, replies and tool calls in time order, and adds each step to `steps` once."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._said: Counter[_Key] = Counter()
        self._calls: dict[_Key, list[Call]] = defaultdict(list)
        self._ids: set[str] = set()
        self._asked: list[Call] = []

    def prompt(self, history: list[Step]) -> None:
        """Add a prompt's new steps. A message is new if it occurs more often here than in `steps`."""
        seen: Counter[_Key] = Counter()
        waiting: list[tuple[str, Call]] = []
        for step in history:
            if isinstance(step, ToolCall):
                key = _by_id(step) if self._calls.get(_by_id(step)) else _by_content(step)
                known = self._calls[key]
                waiting.append((step.id, known[seen[key]] if seen[key] < len(known) else self._add(step)))
                seen[key] += 1
            elif isinstance(step, ToolResult):
                self._recall(step, waiting)
            else:
                seen[key := _words(step)] += 1
                if seen[key] > self._said[key]:
                    self._say(step)

    def reply(self, steps: list[Step]) -> None:
        for step in steps:
            if isinstance(step, ToolCall):
                if not any(self._is_repeat(step, call) for call in self._calls[_by_id(step)][-1:]):
                    self._asked.append(self._add(step))
            elif isinstance(step, ToolResult):
                self._recall(step, [])
            else:
                self._say(step)

    def start_tool(self, step: ToolCall) -> Call:
        """The call that a tool's span carries out: one that a model asked for, or else a new one."""
        self._asked = [call for call in self._asked[-100:] if not (call.ran or call.result)]
        named = [call for call in self._asked if call.step.name == step.name]
        same_id = [call for call in self._calls[_by_id(step)][-1:] if not call.ran]
        same_arguments = [call for call in named if call.step.arguments == step.arguments]
        call = next(iter(same_id or same_arguments or named), None) or self._add(step)
        call.step.arguments = call.step.arguments or step.arguments
        call.ran = True
        return call

    def answer(self, call: Call, result: ToolResult) -> None:
        if call.result:
            call.result.text = call.result.text or result.text
            call.result.is_error = call.result.is_error or result.is_error
        else:
            call.result = result.model_copy(update={"call_id": call.step.id})
            self.steps.append(call.result)

    def _recall(self, result: ToolResult, waiting: list[tuple[str, Call]]) -> None:
        """Attach a result to the call with its id, or else to the prompt's first unanswered call."""
        named = [call for call_id, call in waiting if call_id == result.call_id]
        found = named or self._calls[("id", result.call_id)][-1:] or [call for _, call in waiting]
        if found:
            waiting[:] = [entry for entry in waiting if entry[1] is not found[0]]
            self.answer(found[0], result)

    def _add(self, step: ToolCall) -> Call:
        """Add a call with a unique id. A sub-agent's calls can come between a call and its result."""
        call_id = step.id if step.id and step.id not in self._ids else f"otel_{len(self.steps)}"
        self._ids.add(call_id)
        call = Call(step.model_copy(update={"id": call_id}))
        self._calls[_by_content(step)].append(call)
        if step.id:
            self._calls[_by_id(step)].append(call)
        self.steps.append(call.step)
        return call

    def _say(self, step: Message | Reasoning) -> None:
        self._said[_words(step)] += 1
        self.steps.append(step)

    @staticmethod
    def _is_repeat(step: ToolCall, call: Call) -> bool:
        """Whether `step` repeats an unanswered call, as when two instrumentations report one reply."""
        return not call.result and _by_content(call.step) == _by_content(step)


def _by_id(call: ToolCall) -> _Key:
    return "id", call.id


def _by_content(call: ToolCall) -> _Key:
    return "content", call.name, json.dumps(call.arguments, sort_keys=True)


def _words(step: Message | Reasoning) -> _Key:
    return step.role if isinstance(step, Message) else step.kind, step.text.strip()
