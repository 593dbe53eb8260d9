"""The ways in which the agent can vary a call: guessed blindly, or read from the text that it was given."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from reasoningbank.demo.tasks import Step


@dataclass(frozen=True)
class Tactic:
    """A variation on a tool call. With no field set, the call follows the manual."""

    first: str = ""  # a tool to call beforehand
    take: str = ""  # an argument to copy from that tool's result
    option: tuple[str, str] | None = None  # an argument to add, with its value as JSON
    rename: tuple[str, str] | None = None


BY_THE_MANUAL = Tactic()

# The agent's blind guesses. They are the same for every tool and error, so they give no trap away.
_GUESSES = (
    Tactic(first="sleep"),
    Tactic(first="renew_login"),
    Tactic(first="acquire_lock"),
    Tactic(first="get_session", take="csrf_token"),
    Tactic(first="get_revision", take="etag"),
    Tactic(option=("page_size", "100")),
    Tactic(option=("api_version", '"v2"')),
    Tactic(option=("force", "true")),
)

_JSON_SCALAR = r'true|false|0|[1-9]\d*|"[\w -]*"'
# How a lesson shows each kind of fix. A pattern runs from the `Failed:` line into the `Worked:` line.
_FIXES: dict[str, Callable[..., Tactic]] = {
    r"Worked: `(\w+)`, then the same call": lambda tool: Tactic(first=tool),
    r"Worked: .*\b(\w+)=<from (\w+)>": lambda name, tool: Tactic(first=tool, take=name),
    rf"Worked: .*\b(\w+)=({_JSON_SCALAR})[,)]": lambda name, value: Tactic(option=(name, value)),
    r"^\((\w+)=…\).*\nWorked: `\w+\((\w+)=…\)": lambda old, new: Tactic(rename=(old, new)),
}


def guesses(step: Step) -> list[Tactic]:
    renames = (Tactic(rename=(name, f"{name}_id")) for name in step.arguments if not name.endswith("_id"))
    return [*_GUESSES, *renames]


def advised(step: Step, notes: str) -> Iterator[Tactic]:
    """The tactics, right or wrong, that the recalled lessons advise if this step's tool fails."""
    for lesson in re.findall(rf"^Failed: `{step.tool}\b(.*\n.*)", notes, re.MULTILINE):
        yield from (
            tactic(*found.groups()) for fix, tactic in _FIXES.items() if (found := re.search(fix, lesson))
        )


def arguments_for(step: Step, tactic: Tactic, *, result: str) -> dict[str, object]:
    """The step's arguments as the tactic changes them. `result` is what `tactic.first` returned."""
    new_names = dict([tactic.rename] if tactic.rename else [])
    arguments = {new_names.get(name, name): value for name, value in step.arguments.items()}
    if tactic.option:
        arguments[tactic.option[0]] = json.loads(tactic.option[1])
    if found := tactic.take and re.search(rf'"{tactic.take}": "(.*?)"', result):
        arguments[tactic.take] = found[1]
    return arguments
