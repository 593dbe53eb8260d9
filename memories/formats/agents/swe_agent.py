"""SWE-agent's `.traj` files. `trajectory` is what happened; `history` can also hold a demonstration."""

from collections.abc import Iterator
from itertools import takewhile

from memories.formats.agents.run import Run
from memories.formats.agents.templates import framed_task
from memories.formats.content import said
from memories.formats.lenient_json import decoded, dig, text_at
from memories.formats.messages import read_message
from memories.formats.openai_chat import read_calls
from memories.formats.records import DocumentReader, Record
from memories.formats.strict_json import Object, objects, string
from memories.formats.usage import read_usage
from memories.transcript import Step, ToolCall, ToolResult


def _detect(value: object) -> bool:
    return isinstance(dig(value, "trajectory"), list) and bool(
        dig(value, "history") or dig(value, "environment")
    )


def _read(document: Object, place: str) -> Iterator[Record]:
    config = decoded(document.get("replay_config"))
    run = Run(
        "swe-agent",
        agent="swe-agent",
        model=text_at(config, "agent", "model", "name"),
        version=text_at(document, "info", "swe_agent_version"),
        totals=read_usage(dig(document, "info", "model_stats")),
        task_id=text_at(config, "problem_statement", "id"),
        metadata={"exit_status": text_at(document, "info", "exit_status")},
    )
    history = [item for item in objects(document.get("history"), "history") if not item[0].get("is_demo")]
    for message, where in takewhile(lambda item: item[0].get("role") != "assistant", history):
        run.add(read_message(message, where))
    template = text_at(config, "agent", "templates", "instance_template")
    run.task = text_at(config, "problem_statement", "text") or framed_task(run.steps, template)
    native = {
        text_at(message, "action").strip(): call
        for message, where in history
        for call in read_calls(message, where)
    }
    for step, where in objects(document["trajectory"], "trajectory"):
        run.add(_steps(step, where, native))
    yield run.record(place)


def _steps(step: Object, where: str, native: dict[str, ToolCall]) -> Iterator[Step]:
    """Yield a turn's steps. Its action becomes the model's own tool call, if any, or else a `bash` call."""
    yield from said("assistant", string(step, "thought", where))
    if action := string(step, "action", where).strip():
        call = native.get(action) or ToolCall(name="bash", arguments={"command": action})
        yield ToolCall(name=call.name, arguments=call.arguments)
        yield ToolResult(text=string(step, "observation", where))
    else:
        yield from said("system", string(step, "observation", where))


READER = DocumentReader("SWE-agent trajectories", _detect, _read)
