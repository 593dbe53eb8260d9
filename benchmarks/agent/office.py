"""Requests about a calendar and a task board, graded by the tables' final state."""

import csv
import json
import re
from collections import Counter
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from benchmarks.agent.loop import Call, Problem, ToolError, described, written_call
from benchmarks.agent.model import Json

NOW = "2023-11-30 00:00:00"
MOST_EVENTS = 5
LISTS, BOARDS = ("Backlog", "In Progress", "In Review", "Completed"), ("Back end", "Front end", "Design")

INSTRUCTIONS = f"""\
You manage the user's calendar and task board. Today is Thursday, and the time is {NOW}.
Meetings are between 09:00 and 18:00.
The board's lists are {", ".join(LISTS)}. Its boards are {", ".join(BOARDS)}.

You have these tools:
{{tools}}

Work in steps. In each reply, write one tool call and nothing else, such as: find_email(name="ada")
You will then be given its result. You do not know any id or email address until a result shows it, so look \
those up first. Do not ask for confirmation. When the request has been carried out, reply: Done."""


def problems(folder: Path) -> list[Problem]:
    rows = map(json.loads, (folder / "tasks.jsonl").read_text().splitlines())
    return [
        Problem(
            f"office/{number}", row["request"], "office", json.dumps([row["template"], row["writes"]]), row
        )
        for number, row in enumerate(rows)
    ]


def stratum(problem: Problem) -> str:
    return str(problem.row["template"])


class Office:
    is_over = False

    def __init__(self, folder: Path, problem: Problem) -> None:
        self.folder, self.problem = folder, problem
        self.people = (folder / "people.txt").read_text().split()
        self.tables = {
            name: list(csv.DictReader((folder / f"{name}.csv").read_text().splitlines()))
            for name in ("event", "task")
        }
        tools: list[Callable[..., Any]] = [
            self.find_email,
            *(self.search_events, self.create_event, self.update_event, self.delete_event),
            *(self.search_tasks, self.create_task, self.update_task, self.delete_task),
        ]
        self.tools = {tool.__name__: tool for tool in tools}
        self.instructions, self.stop = INSTRUCTIONS.format(tools=described(self.tools)), ["\n"]

    def call_in(self, reply: str) -> Call | None:
        return written_call(reply, self.tools)

    def is_solved(self) -> bool:
        wanted, row = Office(self.folder, self.problem), self.problem.row
        for write in row["writes"]:
            getattr(wanted, f"{write['verb']}_{row['table']}")(**write["arguments"])
        return self._state() == wanted._state()

    def find_email(self, name: str) -> str:
        """Find a colleague's email address by their name."""
        words = re.findall(r"\w+", name.lower().partition("@")[0])
        found = (person for person in self.people if set(words) <= set(person.partition("@")[0].split(".")))
        if not words or not (address := next(found, None)):
            raise ToolError(f"no colleague is named '{name}'")
        return address

    def search_events(self, query: str = "", time_min: str = "", time_max: str = "") -> list[Json]:
        """List the 5 earliest events that start between two times (YYYY-MM-DD HH:MM:SS), and have the
        query in their name or their participant's address. Each argument is optional."""
        start, end = _moment(time_min or "0001-01-01"), _moment(time_max or "9999-01-01")
        if ":" not in time_max:  # a date alone means all of that day
            end = f"{end[:10]} 23:59:59"
        found = (
            event
            for event in self.tables["event"]
            if start <= event["event_start"] <= end
            and query.lower() in f"{event['event_name']}\n{event['participant_email']}".lower()
        )
        return sorted(found, key=lambda event: event["event_start"])[:MOST_EVENTS]

    def create_event(self, event_name: str, participant_email: str, event_start: str, duration: int) -> str:
        """Create an event. event_start is YYYY-MM-DD HH:MM:SS, and duration is in minutes."""
        return self._create(
            "event",
            event_name=event_name,
            participant_email=participant_email,
            event_start=event_start,
            duration=str(duration),
        )

    def update_event(
        self,
        event_id: str,
        field: Literal["event_name", "participant_email", "event_start", "duration"],
        new_value: str,
    ) -> str:
        """Change one field of an event: event_name, participant_email, event_start or duration."""
        self._find("event", event_id)[field] = self._checked(field, new_value)
        return "updated"

    def delete_event(self, event_id: str) -> str:
        """Delete, or cancel, an event."""
        self.tables["event"].remove(self._find("event", event_id))
        return "deleted"

    def search_tasks(self, assigned_to_email: str, list_name: str = "", due_before: str = "") -> list[Json]:
        """List a colleague's tasks, the earliest due first. Optionally, only those in one list, or due
        before a date (YYYY-MM-DD)."""
        wanted = {"assigned_to_email": assigned_to_email} | ({"list_name": list_name} if list_name else {})
        wanted = {field: self._checked(field, value) for field, value in wanted.items()}
        end = self._checked("due_date", due_before or "9999-01-01")
        found = (
            task for task in self.tables["task"] if wanted.items() <= task.items() and task["due_date"] < end
        )
        return [
            {field: task[field] for field in ("task_id", "task_name", "list_name", "due_date")}
            for task in sorted(found, key=lambda task: task["due_date"])
        ]

    def create_task(
        self, task_name: str, assigned_to_email: str, list_name: str, due_date: str, board: str
    ) -> str:
        """Create a task. due_date is YYYY-MM-DD."""
        return self._create(
            "task",
            task_name=task_name,
            assigned_to_email=assigned_to_email,
            list_name=list_name,
            due_date=due_date,
            board=board,
        )

    def update_task(
        self,
        task_id: str,
        field: Literal["task_name", "assigned_to_email", "list_name", "due_date", "board"],
        new_value: str,
    ) -> str:
        """Change one field of a task: task_name, assigned_to_email, list_name, due_date or board."""
        self._find("task", task_id)[field] = self._checked(field, new_value)
        return "updated"

    def delete_task(self, task_id: str) -> str:
        """Delete a task."""
        self.tables["task"].remove(self._find("task", task_id))
        return "deleted"

    def _create(self, table: str, **fields: str) -> str:
        rows, key = self.tables[table], f"{table}_id"
        row_id = f"{max(int(row[key]) for row in rows) + 1:08}"
        rows.append({key: row_id} | {field: self._checked(field, value) for field, value in fields.items()})
        return f"created {row_id}"

    def _find(self, table: str, row_id: str) -> Json:
        for row in self.tables[table]:
            if row[f"{table}_id"] == row_id:
                return row
        raise ToolError(f"{table} '{row_id}' not found. Search for it to get its {table}_id.")

    def _checked(self, field: str, value: str) -> str:
        """Return the value as the table stores it, or refuse it."""
        if field.endswith("_email") and value.lower() not in self.people:
            raise ToolError(f"unknown address '{value}'. Use find_email to get a colleague's address.")
        if choices := {"list_name": LISTS, "board": BOARDS}.get(field):
            if not (choice := next((name for name in choices if name.lower() == value.lower()), None)):
                raise ToolError(f"{field} must be one of {', '.join(choices)}")
            return choice
        if field == "due_date":
            return _moment(value)[:10]
        return _moment(value) if field == "event_start" else value

    def _state(self) -> Counter[frozenset[tuple[str, str]]]:
        rows = (row for table in self.tables.values() for row in table)
        return Counter(frozenset((field, str(value).lower()) for field, value in row.items()) for row in rows)


def _moment(text: str) -> str:
    try:
        return datetime.fromisoformat(text).replace(tzinfo=None).isoformat(" ")
    except ValueError:
        raise ToolError(f"invalid time '{text}'. Write it as YYYY-MM-DD HH:MM:SS.") from None
