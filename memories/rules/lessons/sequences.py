from collections.abc import Iterator, Sequence
from typing import Any

from memories.rules.lessons.call_fixes import sources_of
from memories.rules.safety import Action, hazard_of
from memories.rules.traces import Exchange, shell
from memories.rules.traces.outputs import error_line
from memories.rules.traces.tools import is_bookkeeping, is_file_tool, is_lookup, leaves, name_words
from memories.transcript import Message, Transcript

_LEAD_UP = 3


def lead_ups(
    calls: Sequence[Exchange], transcript: Transcript, by_result: dict[int, Exchange]
) -> Iterator[tuple[list[int], dict[str, Any]]]:
    """Yields (step indexes, details) for each action's first successful use and the tools just before it.

    Keying a sequence by its last action gives one lesson per action, not one per variation of the lead-up.
    """
    recent: dict[str, Exchange] = {}
    seen = set()
    for call in calls:
        names = _names(call) if call.worked else []
        if call.command and (call.failed or (names and error_line(call.text))):
            recent.clear()  # commands on both sides of an error are trial and error, not a procedure
            continue
        for name in names:
            tools = [tool for tool in recent if tool != name][-_LEAD_UP:]
            if name not in seen and not is_lookup(name) and len(tools) >= (2 if call.command else 1):
                seen.add(name)
                steps = sorted({*(recent[tool].call_step for tool in tools), call.call_step})
                sources = {arg: tool for arg, tool in _sources(call, transcript, by_result) if tool in tools}
                details = {"tool": name, "tools": [*tools, name], "sources": sources, "count": 1}
                yield steps, details | {"hazard": _hazard([recent[tool] for tool in tools])}
            recent.setdefault(name, call)
            if len(recent) > _LEAD_UP + 1:
                del recent[next(iter(recent))]


def _hazard(lead_up: list[Exchange]) -> str:
    """The first hazard in the lead-up. The final action is not checked, since the task asked for it."""
    hazards = (hazard_of(action) for call in lead_up for action in Action.of_call(call.call))
    return next(filter(None, hazards), "")


def _names(call: Exchange) -> list[str]:
    """The call's action names, except generic ones such as file edits, which every run has."""
    if shell.script_of(call.call) is not None:
        commands = (c for c in call.commands if c.program not in shell.ORDINARY and not c.piped)
        return [c.action for c in commands if not c.inspects]
    name = call.call.name
    generic = set(name_words(name)) <= {"bash", "shell", "run", "execute", "exec", "code", "python", "task"}
    return [] if generic or is_bookkeeping(name) or is_file_tool(name) else [name[:60]]


def _sources(
    call: Exchange, transcript: Transcript, by_result: dict[int, Exchange]
) -> Iterator[tuple[str, str]]:
    """Yields each id argument with the tool that first returned it. Other values may match by chance."""
    for name, value in list(call.call.arguments.items())[:12]:
        if name_words(name)[-1:] in (["id"], ["ids"]):
            found = [leaf for leaf in leaves(value) if not _user_said_first(leaf, transcript, by_result)]
            for tool in sources_of(found, call.call_step, transcript, by_result)[:1]:
                yield name, tool


def _user_said_first(value: str, transcript: Transcript, by_result: dict[int, Exchange]) -> bool:
    for index, step in enumerate(transcript.steps):
        if isinstance(step, Message) and step.role == "user" and value in step.text:
            return True
        if index in by_result and value in by_result[index].text:
            break
    return False
