"""The calls that led to a run's result, without its dead ends, and what each gave to a later one."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from memories.rules.traces import Exchange
from memories.rules.traces.tools import is_bookkeeping, is_lookup, leaves, sql_of, writes_sql
from memories.transcript import ToolCall

# A shorter value, such as `1`, may be in a result by chance.
SHORTEST_VALUE = 3


class Move(NamedTuple):
    call: ToolCall
    gives: list[str]
    """The values that later calls took from its result."""
    rows: str
    """Which rows of a list those came from, since picking the right ones is often the task."""


def path_of(calls: Sequence[Exchange]) -> list[Move]:
    """Return the calls that changed something, and the lookups that those or the answer rest on."""
    worked = [call for call in calls if call.worked and not is_bookkeeping(call.call.name)]
    kept: list[Exchange] = []
    gives: dict[int, list[str]] = defaultdict(list)
    for index, call in reversed(list(enumerate(worked))):
        if gives[call.call_step] or not _is_dead_end(call, kept):
            kept.insert(0, call)
            for value in reversed(list(leaves(call.call.arguments))):
                if giver := _giver_of(value, worked[:index]):
                    gives[giver.call_step].insert(0, value)
    used = (list(dict.fromkeys(gives[call.call_step])) for call in kept)
    return [
        Move(call.call, values, _rows(values, call.text)) for call, values in zip(kept, used, strict=True)
    ]


def occurs(value: str, text: str) -> bool:
    """Whether the text has the value, in any case, and not as a part of a longer word."""
    return value.lower() in text.lower() and bool(whole(value).search(text))


def whole(value: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![A-Za-z0-9_]){re.escape(value)}(?![A-Za-z0-9_])", re.IGNORECASE)


def _giver_of(value: str, earlier: Sequence[Exchange]) -> Exchange | None:
    """Return the latest call whose result has the value, unless as a JSON key or as its own argument."""
    if len(value) < SHORTEST_VALUE:
        return None
    for call in reversed(earlier):
        found = value in call.text and occurs(value, call.text.replace(f'"{value}":', ""))
        if found and value not in leaves(call.call.arguments):
            return call
    return None


def _is_dead_end(call: Exchange, later: Sequence[Exchange]) -> bool:
    """Whether the call was made again, or is a lookup that nothing came of.

    A lookup whose result no call used may still have informed a decision. So it stays, unless its tool was
    asked again, or nothing but other lookups followed.
    """
    if any((call.call.name, call.call.arguments) == (c.call.name, c.call.arguments) for c in later):
        return True
    if not later or not _only_reads(call):
        return False
    lookups = [other.call.name for other in later if _only_reads(other)]
    return call.call.name in lookups or len(lookups) == len(later)


def _only_reads(call: Exchange) -> bool:
    if sql_of(call.call):
        return not writes_sql(call.call)
    if call.commands:
        return all(command.only_looks for command in call.commands)
    return is_lookup(call.call.name)


def _rows(used: list[str], result: str) -> str:
    try:
        rows = json.loads(result) if used else None
    except (ValueError, RecursionError):
        return ""
    if not isinstance(rows, list) or len(rows) < 2:
        return ""
    places = [number for number, row in enumerate(rows) if not set(used).isdisjoint(leaves(row))]
    if len(places) == len(rows):
        return "one from each row"
    if places == [0]:
        return "from the first row"
    return "from the last row" if places == [len(rows) - 1] else ""
