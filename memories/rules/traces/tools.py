import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from memories.rules.text import wordset
from memories.transcript import ToolCall

_LOOKUPS = wordset(
    "get list find search read fetch lookup look query view show describe check retrieve inspect browse "
    "grep glob ls count calculate compute"
)
_BOOKKEEPING = wordset(
    "think thinking thought reflect todo todos todowrite todoread plan scratchpad finish done wait sleep "
    "calculate calculator transfer handoff escalate respond ask completion answer"
)
_EDITING = wordset(
    "edit editor write multiedit replace patch insert create apply str file files notebook to in based tool"
)
_SQL = re.compile(
    r"\s*(?:select\s.*\bfrom\b|with\s+(?:recursive\s+)?\w+\s+as\b|insert\s+into|update\s+\S+\s+set|delete\s+from"
    r"|(?:alter|create|drop|truncate)\s+(?:\w+\s+)?(?:table|index|view|schema|database|extension)|show\s+tables"
    r"|(?-i:(?:SELECT|TRUNCATE|GRANT|SET|PRAGMA|DESC(?:RIBE)?|SHOW|EXPLAIN)\s))",
    re.IGNORECASE | re.DOTALL,
)
_WRITING_SQL = re.compile(
    r"(?:^|[;()])\s*(?:insert|update|delete|alter|create|drop|truncate|grant|set)\s", re.IGNORECASE
)


def name_words(name: str) -> list[str]:
    """The words of a name, without its namespace: `mcp__github__listIssues` gives `list`, `issues`."""
    return list(_words(name[-300:]))


@lru_cache(maxsize=1024)
def _words(name: str) -> tuple[str, ...]:
    own = re.split(r"__|[./]", name)[-1]
    return tuple(word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", own))


def is_lookup(name: str) -> bool:
    return not _LOOKUPS.isdisjoint(name_words(name)[:2])


def is_bookkeeping(name: str) -> bool:
    """Whether the tool only thinks, plans or ends the turn. `transfer_money` and `change_plan` do not."""
    words = set(name_words(name))
    if "transfer" in words:
        return "to" in words and not words.isdisjoint({"human", "agent", "agents"})
    if "plan" in words:
        return words <= {"plan", "update", "exit", "enter", "mode"}
    return not words.isdisjoint(_BOOKKEEPING)


def is_pause(name: str) -> bool:
    return not {"wait", "sleep"}.isdisjoint(name_words(name))


def is_editor(name: str) -> bool:
    words = name_words(name)
    return bool(words) and _EDITING.issuperset(words)


def is_file_tool(name: str) -> bool:
    file_words = _EDITING | _LOOKUPS | {"dir", "directory", "open"}
    return file_words.issuperset(name_words(name)) and name != "search"


def is_sql(text: str) -> bool:
    return bool(_SQL.match(text))


def sql_of(call: ToolCall) -> list[str]:
    """The call's arguments that are SQL statements."""
    return list(filter(is_sql, leaves(call.arguments)))


def writes_sql(call: ToolCall) -> bool:
    """Whether the call runs SQL that writes, as even a tool named `query` can."""
    return any(map(_WRITING_SQL.search, sql_of(call)))


def leaves(value: Any, depth: int = 5) -> Iterator[str]:
    """The strings and numbers inside an argument."""
    if isinstance(value, dict | list):
        for item in (value.values() if isinstance(value, dict) else value) if depth else ():
            yield from leaves(item, depth - 1)
    elif value is not None:
        yield str(value)
