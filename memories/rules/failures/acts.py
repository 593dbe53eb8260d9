"""What a call does, in the same terms for a named tool, a shell command and an SQL statement."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from memories.rules.text import wordset
from memories.rules.traces import Exchange, shell
from memories.rules.traces.tools import is_bookkeeping, is_lookup, is_sql, name_words, sql_of

_SQL_CLIENTS = frozenset(
    {"psql", "mysql", "mariadb", "sqlite3", "duckdb", "sqlcmd", "clickhouse-client", "bq"}
)
_NOT_CODE = re.compile(r"'[^']*'|--[^\n]*|/\*.*?\*/", re.DOTALL)
_ABOUT_SQL = wordset("sql query statement db database postgres postgresql mysql sqlite bigquery snowflake")
_READING = wordset("SELECT SHOW DESCRIBE DESC EXPLAIN PRAGMA")
_WRITING = wordset("INSERT UPDATE DELETE MERGE ALTER CREATE DROP TRUNCATE GRANT")
# After WITH, the statement's own verb follows a closing bracket.
_VERB = re.compile(r"^(?!with\b)\w+|(?<=\) )(?:select|insert|update|delete|merge)\b", re.IGNORECASE)
_TABLE = re.compile(r"\b(?:from|into|update|table(?: if(?: not)? exists)?|truncate(?! table)) ([^ (]+)", re.I)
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
    # A sentence may begin like a statement, so the tool or its argument must be named for SQL.
    named = {word for each in (name, *call.call.arguments) for word in name_words(each)}
    if not _ABOUT_SQL.isdisjoint(named) and (
        acts := [a for text in sql_of(call.call) for a in _of_sql(text)]
    ):
        return acts
    if shell.script_of(call.call) is not None:
        return [act for command in call.commands for act in _of_command(command)]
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
        found = _VERB.search(code)
        if found and (verb := found[0].upper()) in _READING | _WRITING:
            table = _TABLE.search(code, found.start()) if verb in _WRITING else None
            name = table[1].rpartition(".")[2].strip('"`[]').lower()[:60] if table else ""
            yield Act(f"{verb} {name}".strip(), verb in _WRITING, {}, clauses)
