"""A scripted agent. It starts every task knowing nothing, and cannot make sense of an error by itself.

All that it gets from the bank is the text that `recall` returns, so it cannot tell a held-out task from one
about which the bank knows nothing.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import Any, Literal

from reasoningbank.demo.service import Arguments, Reply
from reasoningbank.demo.tactics import BY_THE_MANUAL, Tactic, advised, arguments_for, guesses
from reasoningbank.demo.tasks import Step, Task

CALL_BUDGET = 8

Recall = Callable[[str, Literal["task", "error"]], str]
Tools = Callable[[str, Arguments], Reply]


@dataclass
class Conversation:
    """One task's record, as OpenAI chat messages."""

    tools: Tools
    messages: list[dict[str, Any]] = field(default_factory=list)
    calls: int = 0
    notes: str = ""
    failed_tools: list[str] = field(default_factory=list)

    def say(self, role: str, text: str) -> None:
        self.messages.append({"role": role, "content": text})

    def note(self, prompt: str) -> None:
        if prompt:
            self.notes += f"{prompt}\n"
            self.say("system", prompt)

    def call(self, tool: str, arguments: Arguments) -> Reply:
        self.calls += 1
        reply, call_id = self.tools(tool, arguments), f"call_{self.calls}"
        function = {"name": tool, "arguments": json.dumps(arguments)}
        self.messages += [
            {"role": "assistant", "tool_calls": [{"id": call_id, "type": "function", "function": function}]},
            {"role": "tool", "tool_call_id": call_id, "content": reply.text},
        ]
        if not reply.ok:
            self.failed_tools.append(tool)
        return reply


def work(task: Task, *, tools: Tools, recall: Recall, chance: Random) -> Conversation:
    talk = Conversation(tools)
    talk.note(recall(task.text, "task"))
    talk.say("user", task.text)
    stuck = next((step for step in task.steps if not _get_through(step, talk, recall, chance)), None)
    talk.say("assistant", f"I could not finish: I did not get past `{stuck.tool}`." if stuck else "Done.")
    return talk


def _get_through(step: Step, talk: Conversation, recall: Recall, chance: Random) -> bool:
    """Whether the step succeeds within CALL_BUDGET. Tries recalled advice, the plain call, then guesses."""
    blind = [] if step.tool.startswith("find_") else guesses(step)
    chance.shuffle(blind)
    tried: list[Tactic] = []
    while True:
        left = CALL_BUDGET - talk.calls
        options = (*advised(step, talk.notes), BY_THE_MANUAL, *blind)
        tactic = next((one for one in options if one not in tried and 1 + bool(one.first) <= left), None)
        if not tactic:
            return False
        result = talk.call(tactic.first, {}).text if tactic.first else ""
        reply = talk.call(step.tool, arguments_for(step, tactic, result=result))
        if reply.ok:
            return True
        if not tried:
            talk.note(recall(reply.text, "error"))
        tried.append(tactic)
