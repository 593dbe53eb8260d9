"""What a call does, in the same terms for a named tool, a shell command and an SQL statement."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from memories.rules.traces import Exchange, shell
from memories.rules.traces.tools import is_bookkeeping, is_lookup, is_sql, name_words, sql_of

_SQL_CLIENTS = frozenset(
    {"psql", "mysql", "mariadb", "sqlite3", "duckdb", "sqlcmd", "clickhouse-client", "bq"}
)
_NOT_CODE = re.compile(r"'[^']*'|--[^\n]*|/\*.*?\*/", re.DOTALL)
_VERB = re.compile(r"\b(?:insert|update|delete|alter|create|drop|truncate|grant)\b(?!\s*\()", re.IGNORECASE)
_TABLE = re.compile(
    r"""\b(?:from|into|update|table(?: if(?: not)? exists)?|truncate(?! table))\s+["`]?([\w.]+)""", re.I
)
_CLAUSE = re.compile(
    r"\b(?:(?:left|right|full|cross) (?:outer )?join|join|where|group by|having|order by|limit|distinct|union"
    r"|intersect|except|not in|like|cascade|on conflict)\b",
    re.IGNORECASE,
)
_FLAG = re.compile(r"--?[A-Za-z][\w-]{0,30}(?=$|=)")
_MOST_CHARS = 4000


class Act(NamedTuple):
    tool: str
    """A tool's name, a program with its subcommand, or a statement's verb with the table that it changes."""
    changes: bool
    arguments: dict[str, Any]
    options: tuple[str, ...] = ()
    """A command's flags, or a statement's clauses."""


def acts_of(call: Exchange) -> list[Act]:
    """Return nothing for a call that only thinks or plans, and several acts for a line of commands."""
    name = call.call.name
    if shell.script_of(call.call) is not None and not sql_of(call.call):
        return [act for command in call.commands for act in _of_command(command)]
    if statements := sql_of(call.call):
        return [act for text in statements for act in _of_sql(text)]
    if is_bookkeeping(name) and not _hands_over(name):
        return []
    return [Act(name[:100], not is_lookup(name), call.call.arguments)]


def _hands_over(name: str) -> bool:
    return not {"transfer", "handoff", "escalate"}.isdisjoint(name_words(name))


def _of_command(command: shell.Command) -> Iterator[Act]:
    if command.program in _SQL_CLIENTS:
        for word in command.arguments:
            yield from _of_sql(text) if is_sql(text := word.strip("\"'")) else ()
    if command.program not in shell.GLUE or command.writes:
        flags = (found[0] for word in command.arguments if (found := _FLAG.match(word)))
        yield Act(command.action, not command.only_looks, {}, tuple(flags))


def _of_sql(text: str) -> Iterator[Act]:
    for statement in filter(str.strip, _NOT_CODE.sub("", text[:_MOST_CHARS]).split(";")):
        code = " ".join(statement.split())
        clauses = tuple(clause.upper() for clause in _CLAUSE.findall(code))
        if verb := _VERB.search(code):
            table = _TABLE.search(code, verb.start())
            yield Act(
                f"{verb[0].upper()} {table[1].lower()[:60] if table else ''}".strip(), True, {}, clauses
            )
        else:
            yield Act(
                "SELECT" if code[:4].upper() == "WITH" else code.split()[0].upper()[:20], False, {}, clauses
            )
