"""Questions about SQLite databases, graded by the rows that the agent's query gives."""

import json
import re
import sqlite3
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.agent.loop import Call, Problem, ToolError, written_call

SAMPLE_ROWS, SHOWN_ROWS = 2, 5
# A query is stopped after this many of SQLite's instructions, as a join without a condition may never end.
MOST_INSTRUCTIONS = 50_000_000
_QUERY = re.compile(r"(?:\bSELECT|\bWITH|^[Ss]elect)\s.*?(?=```|\n\n|\Z)", re.DOTALL | re.MULTILINE)

INSTRUCTIONS = """\
You answer questions about this SQLite database.

{schema}

Reply with one SQL query and nothing else. It must return the answer, and only the columns that are asked \
for. If it fails, you will be given the error, and can correct it."""


def problems(folder: Path) -> list[Problem]:
    rows = map(json.loads, (folder / "tasks.jsonl").read_text().splitlines())
    return [
        Problem(f"sql/{number}", row["question"], row["database"].lower(), row["group"], row)
        for number, row in enumerate(rows)
    ]


def stratum(problem: Problem) -> str:
    return problem.domain


class Database:
    """The first query that runs is the agent's answer."""

    def __init__(self, folder: Path, problem: Problem) -> None:
        self.connection, self.gold = _load(folder / f"{problem.row['database']}.sql"), problem.row["gold"]
        self.instructions = INSTRUCTIONS.format(schema=self._schema())
        self.tools: dict[str, Callable[..., Any]] = {"run_sql": self.run_sql}
        self.stop = [";"]
        self.rows: list[tuple[Any, ...]] | None = None

    @property
    def is_over(self) -> bool:
        return self.rows is not None

    def call_in(self, reply: str) -> Call | None:
        if "run_sql(" in reply:
            return written_call(reply, self.tools)
        found = _QUERY.search(reply)
        return Call("run_sql", {"query": " ".join(re.sub("--.*", "", found[0]).split())}) if found else None

    def is_solved(self) -> bool:
        return self.rows is not None and _unordered(self.rows) == _unordered(self._fetch(self.gold))

    def run_sql(self, query: str) -> list[tuple[Any, ...]]:
        try:
            self.rows = self._fetch(query)
        except sqlite3.Error as error:
            raise ToolError(str(error)) from None
        return self.rows[:SHOWN_ROWS]

    def _fetch(self, query: str) -> list[tuple[Any, ...]]:
        self.connection.set_progress_handler(lambda: True, MOST_INSTRUCTIONS)
        return self.connection.execute(query).fetchall()

    def _schema(self) -> str:
        parts = []
        for name, statement in self._fetch("SELECT name, sql FROM sqlite_master WHERE type = 'table'"):
            parts.append(statement.replace(" COLLATE NOCASE", "").replace('"', ""))
            parts += [f"-- {row}" for row in self._fetch(f'SELECT * FROM "{name}" LIMIT {SAMPLE_ROWS}')]
        return "\n".join(parts)


def _load(script: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:")
    connection.executescript(f"{script.read_text()}; PRAGMA query_only = on")
    return connection


def _unordered(rows: list[tuple[Any, ...]]) -> Counter[tuple[str, ...]]:
    """The rows without their order, or that of their columns."""
    return Counter(tuple(sorted(map(str, row))) for row in rows)
