"""mini-swe-agent's `.traj.json` files. A command is a tool call, or a fenced block in the reply."""

import re
from collections.abc import Iterator

from memories.formats.agents.run import Run
from memories.formats.agents.templates import framed_task
from memories.formats.content import content_text, said
from memories.formats.exchanges import messages_in
from memories.formats.lenient_json import decoded, dig, text_at
from memories.formats.messages import read_message
from memories.formats.records import DocumentReader, Record
from memories.formats.strict_json import Object, objects
from memories.formats.usage import read_usage
from memories.transcript import Message, Step, ToolCall, ToolResult

_FENCE = re.compile(r"```(?:bash|mswea_bash_command)[ \t\r]*\n")
_RETURN_CODE = re.compile(r"<returncode>(-?\d{1,10})</returncode>")
_TIMED_OUT = "The last command <command>"


def _detect(value: object) -> bool:
    named = text_at(value, "trajectory_format").startswith("mini-swe-agent")
    return named or (isinstance(dig(value, "messages"), list) and bool(dig(value, "info", "model_stats")))


def _read(document: Object, place: str) -> Iterator[Record]:
    config = dig(document, "info", "config")
    run = Run(
        "mini-swe-agent",
        agent="mini-swe-agent",
        model=text_at(config, "model", "model_name"),
        version=text_at(document, "info", "mini_version"),
        totals=read_usage(dig(document, "info", "model_stats")),
        task_id=text_at(document, "instance_id"),
        metadata={"exit_status": text_at(document, "info", "exit_status")},
    )
    messages = list(objects(document.get("messages"), "messages"))
    for number, (message, where) in enumerate(messages, start=1):
        # Version 1 writes its final output, such as the patch, as a user message.
        is_parting = (
            number == len(messages) > 2 and run.metadata["exit_status"] and message.get("role") == "user"
        )
        if message.get("role") == "exit" or is_parting:
            run.add(said("system", content_text(message.get("content"), f"{where}.content")))
        else:
            run.add(_steps(message, where, run.steps[-1] if run.steps else None))
        response = dig(message, "extra", "response")
        run.session = run.session or text_at(response, "id")
        run.spent(dig(response, "usage") or message.get("usage"))
        run.saw(dig(response, "created"), dig(message, "extra", "timestamp"), message.get("timestamp"))
    run.task = framed_task(run.steps, text_at(config, "agent", "instance_template"))
    yield run.record(place)


def _steps(message: Object, where: str, previous: Step | None) -> Iterator[Step]:
    items = messages_in(message) if message.get("object") == "response" else [message]
    steps = [step for item, _ in objects(items, where) for step in read_message(item, where)]
    has_calls = any(isinstance(step, ToolCall) for step in steps)
    for step in steps:
        if isinstance(step, ToolResult):
            yield step.model_copy(update={"is_error": _failed(message, step.text)})
        elif not isinstance(step, Message) or has_calls:
            yield step
        elif step.role == "assistant":
            yield from _reply(step.text)
        elif isinstance(previous, ToolCall) and (failed := _failed(message, step.text)) is not None:
            yield ToolResult(text=step.text, is_error=failed)
        else:
            yield step


def _reply(text: str) -> list[Step]:
    """Split a reply into text and a command. The agent runs a command only if the reply has exactly one."""
    before, *blocks = _FENCE.split(text)
    command, closed, after = blocks[0].partition("\n```") if len(blocks) == 1 else ("", "", "")
    if not closed:
        return said("assistant", text)
    call = ToolCall(name="bash", arguments={"command": command.strip()})
    return [*said("assistant", (before + after).strip()), call]


def _failed(message: Object, text: str) -> bool | None:
    for code in (dig(message, "extra", "returncode"), dig(decoded(text), "returncode")):
        if type(code) is int:
            return code != 0
    if text.startswith(_TIMED_OUT):
        return True
    found = _RETURN_CODE.search(text)
    return int(found[1]) != 0 if found else None


READER = DocumentReader("mini-swe-agent trajectories", _detect, _read)
