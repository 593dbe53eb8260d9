"""An agent that is the configured LLM. It gets the service's manual, which mentions none of the traps."""

import json
from typing import Any, ClassVar

from memories import llm
from memories.models import Bank
from reasoningbank.demo.agent import CALL_BUDGET, Conversation, Recall, Tools
from reasoningbank.demo.service import Reply
from reasoningbank.demo.tasks import HELPERS, MANUAL, Task


class Move(llm.Reply):
    is_redacted: ClassVar[bool] = False  # it may have to pass on a token

    tool: str
    arguments: dict[str, Any] = {}


def work(bank: Bank, task: Task, *, tools: Tools, recall: Recall) -> Conversation:
    def known_tools(tool: str, arguments: dict[str, Any]) -> Reply:
        known = tool in MANUAL or tool in HELPERS
        return tools(tool, arguments) if known else Reply(False, "HTTP 404 Not Found: no such tool")

    talk = Conversation(known_tools)
    talk.note(recall(task.text, "task"))
    talk.say("user", task.text)
    while talk.calls < CALL_BUDGET and (move := _next_move(bank, talk)):
        reply = talk.call(move.tool, move.arguments)
        if not reply.ok and talk.failed_tools.count(move.tool) == 1:
            talk.note(recall(reply.text, "error"))
    talk.say("assistant", "I have stopped.")
    return talk


def _next_move(bank: Bank, talk: Conversation) -> Move | None:
    manual = [f"{tool}({', '.join(parameters)})" for tool, parameters in MANUAL.items()]
    manual += [f"{tool}(): {use}" for tool, use in HELPERS.items()]
    try:
        move = llm.ask(
            bank, "demo", Move, manual="\n".join(manual), steps="\n".join(map(_line, talk.messages))
        )
    except llm.BadReply:
        return None
    return None if move.tool == "done" else move


def _line(message: dict[str, Any]) -> str:
    for call in message.get("tool_calls", []):
        made = {"tool": call["function"]["name"], "arguments": json.loads(call["function"]["arguments"])}
        return f"You: {json.dumps(made)}"
    return {"user": "Task: ", "tool": "Result: "}.get(message["role"], "") + str(message["content"])
