"""How the calls of a failed run differ from those of a successful run of the same task."""

import json
import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import product
from typing import Any, Literal, NamedTuple

from memories.rules.failures.acts import acts_of
from memories.rules.traces import Exchange, exchanges, shell
from memories.rules.traces.tools import is_bookkeeping, is_editor, leaves, sql_of
from memories.transcript import Transcript

State = Literal["same", "changed", "missing", "extra"]

MOST_CALLS, WORDS_TO_PAIR_BY = 300, 40
# Two runs never word a note or a summary alike, so a longer text is not compared unless it is code.
MOST_WORDS = 8
_SIGNS_OF_CODE = re.compile(r"[={}]|\w\(")


@dataclass(frozen=True, eq=False)
class Call:
    exchange: Exchange

    @property
    def tool(self) -> str:
        return self.exchange.tool

    @property
    def step(self) -> int:
        return self.exchange.call_step

    @cached_property
    def would_change(self) -> bool:
        return any(act.changes for act in acts_of(self.exchange))

    @property
    def changes(self) -> bool:
        return self.would_change and not self.exchange.failed

    @cached_property
    def arguments(self) -> dict[str, str]:
        call = self.exchange.call
        if (script := shell.script_of(call)) is not None:  # its other arguments describe it
            return {
                name: script
                for name, value in call.arguments.items()
                if value == script or isinstance(value, list)
            }
        code = sql_of(call)
        return {
            name: json.dumps(_unordered(value), sort_keys=True)
            for name, value in call.arguments.items()
            if is_editor(call.name) or value in code or not _is_prose(value)
        }

    @cached_property
    def words(self) -> set[str]:
        return set(" ".join(leaves(self.exchange.call.arguments)).split()[:WORDS_TO_PAIR_BY])


class Row(NamedTuple):
    """A line of the two columns. A call has no neighbour if its counterpart came at another point."""

    state: State
    here: Call | None
    there: Call | None


class Difference(NamedTuple):
    state: State
    call: Call
    """The failed run's, unless it is missing there."""
    other: Call | None = None
    """Its counterpart in the successful run."""
    arguments: tuple[str, ...] = ()
    """Those that differ, for a changed call."""

    @property
    def here(self) -> Call | None:
        return None if self.state == "missing" else self.call

    @property
    def there(self) -> Call | None:
        return self.call if self.state == "missing" else self.other

    @property
    def changes(self) -> bool:
        return any(call and call.changes for call in (self.here, self.there))


class Contrast(NamedTuple):
    rows: list[Row]
    differences: list[Difference]
    """Those in calls that change something come first, and lookups last."""
    parted: int | None
    """The failed run's step at which the calls first differ."""

    @property
    def distance(self) -> tuple[int, int]:
        return sum(difference.changes for difference in self.differences), len(self.differences)


def contrast(failed: Transcript, succeeded: Transcript) -> Contrast:
    here, there = _calls(failed), _calls(succeeded)
    partner = _pairs(here, there)
    differences = {call: _difference(call, partner.get(call)) for call in here}
    differences |= {other: differences[call] for call, other in partner.items()}
    differences |= {call: Difference("missing", call) for call in there if call not in differences}
    aligned = _aligned(here, there, partner)
    about = [differences[next(filter(None, pair))] for pair in aligned]
    rows = [Row(difference.state, *pair) for difference, pair in zip(about, aligned, strict=True)]
    real = [difference for difference in dict.fromkeys(about) if difference.state != "same"]
    real.sort(key=lambda difference: (not difference.changes, not difference.call.would_change))
    first = next((number for number, row in enumerate(rows) if row.state != "same"), None)
    if first is None:
        return Contrast(rows, [], None)
    parted = next((row.here.step for row in rows[first:] if row.here), max(0, len(failed.steps) - 1))
    return Contrast(rows, real, parted)


def _calls(transcript: Transcript) -> list[Call]:
    calls = exchanges(transcript)[:MOST_CALLS]
    return [Call(call) for call in calls if acts_of(call) or not is_bookkeeping(call.call.name)]


def _is_prose(value: Any) -> bool:
    return isinstance(value, str) and len(value.split()) > MOST_WORDS and not _SIGNS_OF_CODE.search(value)


def _unordered(value: Any) -> Any:
    is_plain_list = isinstance(value, list) and all(isinstance(item, str | int) for item in value)
    return sorted(map(str, value)) if is_plain_list else value


def _pairs(here: list[Call], there: list[Call]) -> dict[Call, Call]:
    """Match calls of the same tool, the most alike first, in whatever order they were made."""

    def likeness(pair: tuple[Call, Call]) -> tuple[bool, bool, float]:
        one, other = pair
        overlap = len(one.words & other.words) / (len(one.words) + len(other.words) or 1)
        return one.exchange.failed == other.exchange.failed, one.arguments == other.arguments, overlap

    partner: dict[Call, Call] = {}
    taken = set()
    possible = (pair for pair in product(here, there) if pair[0].tool == pair[1].tool)
    for one, other in sorted(possible, key=likeness, reverse=True):
        if one not in partner and other not in taken:
            partner[one] = other
            taken.add(other)
    return partner


def _difference(call: Call, other: Call | None) -> Difference:
    if not other:
        return Difference("extra", call)
    names = tuple(
        name
        for name in call.arguments | other.arguments
        if call.arguments.get(name) != other.arguments.get(name)
    )
    is_same = not names and call.exchange.failed == other.exchange.failed
    return Difference("same" if is_same else "changed", call, other, names)


def _aligned(
    here: list[Call], there: list[Call], partner: dict[Call, Call]
) -> list[tuple[Call | None, Call | None]]:
    matcher = SequenceMatcher(None, [partner.get(call, call) for call in here], there, autojunk=False)
    rows: list[tuple[Call | None, Call | None]] = []
    for tag, start, end, other_start, other_end in matcher.get_opcodes():
        ours, theirs = here[start:end], there[other_start:other_end]
        if tag == "equal":
            rows += zip(ours, theirs, strict=True)
        else:
            rows += [*((call, None) for call in ours), *((None, call) for call in theirs)]
    return rows
