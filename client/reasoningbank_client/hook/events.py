"""What the hook does on each kind of event."""

from __future__ import annotations

import json
import os

from .agents import AGENTS, CLAUDE_CODE, END, PROMPT, START, STOP, SUBAGENT, TOOL, Agent
from .repository import domain_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .transcript import Object

SECONDS = 1.6  # leaves room, within two seconds, to start and to end


def answer(raw: bytes, agent_name: str) -> None:
    agent = AGENTS[agent_name] if agent_name else CLAUDE_CODE
    event = json.loads(raw.decode(errors="replace").removeprefix("\ufeff"))
    kind = agent.events.get(event.get("hook_event_name"))
    if kind and agent.is_caller(event) and (output := _output(agent, kind, event)):
        os.write(1, json.dumps(output).encode() + b"\n")


def _output(agent: Agent, kind: str, event: Object) -> Object | None:
    name, note = event["hook_event_name"], ""
    if kind == START:
        note = _domain_note(domain_of(event.get("cwd") or ".")) if agent is CLAUDE_CODE else ""
        if event.get("source") != "compact":
            return _context(name, note)
    if event.get("is_interrupt") or (event.get("agent_id") and kind not in (TOOL, SUBAGENT)):
        return None
    if agent is CLAUDE_CODE and name == "PostToolUse" and os.path.isfile(event.get("transcript_path") or ""):  # noqa: PTH113
        return None  # the transcript will have it

    from .files import note_problem
    from .server import ServerError, configured
    from .session import Session

    server = configured(seconds=float(os.environ.get("REASONINGBANK_HOOK_SECONDS") or SECONDS))
    if not server:
        return _context(name, note)
    session = Session(agent, event, server)
    acts = {
        START: session.recall_again,
        SUBAGENT: session.recall_again,
        PROMPT: session.take_prompt,
        TOOL: session.take_call,
        STOP: session.stop,
        END: session.end,
    }
    try:
        return _context(name, f"{note}\n{acts[kind]() or ''}".strip())
    except ServerError as error:
        note_problem(str(error))
        if error.status not in (401, 403) or session.marks.get("warned"):
            return _context(name, note)
        session.marks.set("warned")
        return {"systemMessage": "ReasoningBank refused the key. Run `reasoningbank-hook status`."}


def _domain_note(domain: str) -> str:
    """A lesson that the agent adds through MCP with no domain would reach every repository."""
    return (
        f"<reasoningbank>\nIn the reasoningbank tools, this repository's domain is {json.dumps(domain)}. "
        "Lessons added under it are shown in later conversations here. Runs are reported automatically.\n"
        "</reasoningbank>"
    )


def _context(name: str, text: str) -> Object | None:
    return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}} if text else None
