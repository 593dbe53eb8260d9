"""A script that stands in for a strong agent. It knows a request's writes, and looks up what they need."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from reasoningbank_client import Run

from benchmarks.agent.loop import Call, Problem, carry_out, opening
from benchmarks.agent.model import Json
from benchmarks.agent.office import NOW, Office


def solve(problem: Problem, office: Office) -> Run:
    messages, table = opening(office, problem.text), problem.row["table"]
    writes = [(f"{write['verb']}_{table}", write["arguments"]) for write in problem.row["writes"]]
    for number, call in enumerate([*_lookups(problem, office), *writes]):
        messages += carry_out(office, Call(*call), number)
    messages.append({"role": "assistant", "content": "Done."})
    return Run(messages=messages, outcome="success" if office.is_solved() else "failure")


def _lookups(problem: Problem, office: Office) -> Iterator[tuple[str, Json]]:
    first_names = {person.partition(".")[0] for person in office.people}
    names = [word for word in re.findall(r"\w+", problem.text) if word in first_names]
    table, writes = problem.row["table"], [write["arguments"] for write in problem.row["writes"]]
    ids = {write.get(f"{table}_id") for write in writes}
    targets = [row for row in office.tables[table] if row[f"{table}_id"] in ids]
    if targets and table == "event":
        yield "search_events", _event_search(problem, targets, names)
    elif targets:
        owner = targets[0]["assigned_to_email"]
        yield "find_email", {"name": owner.partition(".")[0]}
        yield from (
            ("search_tasks", {"assigned_to_email": owner} | only) for only in _task_filters(problem, targets)
        )
    elif days := re.search(r"last (\d+) days", problem.text):
        yield "search_events", {"query": names[0], "time_min": _days_on(-int(days[1])), "time_max": NOW}
        yield "search_events", {"time_min": _days_on(1)}
    if address := next((value for value in writes[0].values() if value in office.people), None):
        yield "find_email", {"name": address.partition(".")[0]}


def _event_search(problem: Problem, events: list[Json], names: list[str]) -> Json:
    template, event = problem.row["template"], events[0]
    day = event["event_start"][:10]
    search = {"query": names[0]} if names else {}
    if "{event_name} meeting" in template:
        start = problem.text.lower().index(event["event_name"].lower())
        search = {"query": problem.text[start : start + len(event["event_name"])]}
    if "date}" not in template and "day}" not in template:
        return search | {"time_min": NOW}
    search |= {"time_min": f"{day} 00:00:00", "time_max": f"{day} 23:59:59"}
    if bound := re.search(r"(before|after) (\d+)(?::(\d+))?", problem.text):
        hour = int(bound[2]) + 12 * (int(bound[2]) < 9)
        moment = datetime.fromisoformat(day) + timedelta(hours=hour, minutes=int(bound[3] or 0))
        search |= (
            {"time_min": str(moment)}
            if bound[1] == "after"
            else {"time_max": str(moment - timedelta(seconds=1))}
        )
    return search


def _task_filters(problem: Problem, tasks: list[Json]) -> list[Json]:
    template = problem.row["template"]
    if "unfinished" in template:
        return [{"list_name": "In Progress"}, {"list_name": "In Review"}]
    return [
        {"list_name": tasks[0]["list_name"]} | ({"due_before": NOW[:10]} if "overdue" in template else {})
    ]


def _days_on(days: int) -> str:
    return str(datetime.fromisoformat(NOW) + timedelta(days=days))
