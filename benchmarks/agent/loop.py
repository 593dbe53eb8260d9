"""The agent: a model that calls tools until it has done, and is told of each error.

The model writes a call as a line of text, such as `find_email(name="Ada")`. Every server can carry that, and
a small model does better with it than with a long JSON schema for each tool.
"""

import ast
import inspect
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from pydantic import ValidationError, validate_call
from reasoningbank_client import Run

from benchmarks.agent.model import Json, Model, Said

MOST_TURNS, MOST_ERRORS = 8, 3
_ERROR = "Error: "
_UNQUOTED = re.compile(r"=(<[^<>]*>)")
_CALL = re.compile(r"""\b[a-z_]+\((?:"[^"]*"|'[^']*'|\([^()]*\)|[^"'()])*\)""")


class ToolError(Exception):
    """A tool's refusal, which the model is told."""


@dataclass(frozen=True)
class Problem:
    id: str
    text: str
    domain: str
    group: str
    """Rewordings of one problem share it."""
    row: Json = field(compare=False)


class Call(NamedTuple):
    tool: str
    arguments: Json


class Workplace(Protocol):
    """The surroundings of one attempt at a problem."""

    instructions: str
    tools: dict[str, Callable[..., Any]]
    stop: list[str]
    """Text that ends a reply."""

    @property
    def is_over(self) -> bool:
        """Whether a tool's result was the answer, so that the model has no more to say."""

    def call_in(self, reply: str) -> Call | None: ...
    def is_solved(self) -> bool: ...


def work(model: Model, problem: Problem, place: Workplace, memory: str = "") -> Run:
    """Do the problem. The run's `result` is the size of its first prompt, in tokens."""
    # Memory goes after the instructions, so that the server's cache of the prompt's start holds.
    chat = opening(place, f"{memory}\n\n{problem.text}".strip())
    messages, replies, calls, errors = list(chat), list[Said](), list[Call](), 0
    while len(replies) < MOST_TURNS and errors < MOST_ERRORS and not place.is_over:
        replies.append(said := model.reply(chat, stop=place.stop))
        call = place.call_in(said.text)
        if not call or call in calls:  # at temperature 0, a model that repeats itself goes on doing so
            messages.append({"role": "assistant", "content": said.text})
            break
        calls.append(call)
        messages += carry_out(place, call, len(calls))
        result = messages[-1]["content"]
        errors += result.startswith(_ERROR)
        chat.append({"role": "assistant", "content": said.text.strip()})
        chat.append({"role": "user", "content": result if result.startswith(_ERROR) else _compact(result)})
    return Run(
        messages=messages,
        outcome="success" if place.is_solved() else "failure",
        usage={
            "input_tokens": sum(said.input_tokens for said in replies),
            "output_tokens": sum(said.output_tokens for said in replies),
        },
        duration_ms=1000 * sum(said.seconds for said in replies),
        result=replies[0].input_tokens,
    )


def opening(place: Workplace, request: str) -> list[Json]:
    return [{"role": "system", "content": place.instructions}, {"role": "user", "content": request}]


def carry_out(place: Workplace, call: Call, number: int) -> list[Json]:
    """Return the call and its result as OpenAI's messages."""
    try:
        if call.tool not in place.tools:
            raise ToolError(f"there is no tool named {call.tool}")
        checked = validate_call(place.tools[call.tool], config={"coerce_numbers_to_str": True})
        result = json.dumps(checked(**call.arguments), separators=(",", ":"))
    except ValidationError as error:
        result = _ERROR + "; ".join(f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors())
    except ToolError as error:
        result = f"{_ERROR}{error}"
    function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
    return [
        {
            "role": "assistant",
            "tool_calls": [{"id": f"call{number}", "type": "function", "function": function}],
        },
        {"role": "tool", "tool_call_id": f"call{number}", "content": result},
    ]


def _compact(result: str) -> str:
    """Show a list of records as a table, which takes half the tokens."""
    match value := json.loads(result):
        case [dict() as first, *_]:
            return "Result:\n" + "\n".join(
                ", ".join(row) for row in (first, *(row.values() for row in value))
            )
    return f"Result: {value}"


def described(tools: dict[str, Callable[..., Any]]) -> str:
    return "\n".join(
        f"{name}({', '.join(inspect.signature(tool).parameters)}): {' '.join(str(tool.__doc__).split())}"
        for name, tool in tools.items()
    )


def written_call(reply: str, tools: dict[str, Callable[..., Any]]) -> Call | None:
    """Read the first call in a reply. An argument that is no literal is taken as its text, and so refused."""
    if not (found := _CALL.search(reply)):
        return None
    try:
        node = ast.parse(_UNQUOTED.sub(r'="\1"', found[0]), mode="eval").body
    except SyntaxError:
        node = None
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)):
        return Call(found[0].partition("(")[0], {})
    names = inspect.signature(tools[node.func.id]).parameters if node.func.id in tools else ()
    given = [*zip(names, node.args, strict=False), *((str(word.arg), word.value) for word in node.keywords)]
    values = {
        name: item.value if isinstance(item, ast.Constant) else ast.unparse(item) for name, item in given
    }
    return Call(node.func.id, {name: value for name, value in values.items() if value is not None})
