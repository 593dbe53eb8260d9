"""The LLM's reading of a new pattern: its cause, and a wording for its guardrail. Neither is served."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from django.db.models import QuerySet

from memories import llm
from memories.db import jobs
from memories.failures.twins import Twin, nearest_twin
from memories.llm.trimming import cut, fit_run
from memories.models import DECIDED, Pattern, Result, Trajectory
from memories.rules.echoes import without_echoes
from memories.rules.failures.contrast import Difference
from memories.rules.safety import hazard_in_text
from memories.schemas.fields import Content, Title

RUNS_READ, RUNS_TRIED, DIFFERENCES_SHOWN, CALL_TOKENS = 3, 12, 3, 60

Case = tuple[Trajectory, Twin | None]


class Diagnosis(llm.Reply):
    cause: Content
    title: Title
    content: Content


def waiting_patterns() -> QuerySet[Pattern]:
    return Pattern.objects.order_by("due_at")


def diagnose(pattern: Pattern) -> None:
    cases = _cases(pattern) if llm.enabled(pattern.bank) else []
    read = {run.id: run.digest for case in cases for run in _runs_of(case)}
    diagnosis = _asked(pattern, cases) if cases else {}
    with jobs.under_lease(pattern):
        now = Trajectory.objects.filter(id__in=read, expired=False)
        if dict(now.values_list("id", "digest")) == read:
            jobs.finish(pattern, diagnosis=diagnosis, diagnosed_from=list(read))
        else:
            jobs.advance(pattern)


def _cases(pattern: Pattern) -> list[Case]:
    """Return failed runs of different tasks that show the pattern. Those with a twin come first."""
    failed = Trajectory.objects.filter(DECIDED, outcome=Result.FAILURE, sightings__pattern=pattern)
    latest = failed.select_related("recording").order_by("-started_at", "id")[:RUNS_TRIED]
    cases = [(run, nearest_twin(run)) for run in {run.task_id or run.task: run for run in latest}.values()]
    return sorted(cases, key=lambda case: case[1] is None)[:RUNS_READ]


def _runs_of(case: Case) -> list[Trajectory]:
    run, twin = case
    return [run, twin.run] if twin else [run]


def _asked(pattern: Pattern, cases: Sequence[Case]) -> dict[str, object]:
    try:
        reply = llm.ask(
            pattern.bank, "diagnose", Diagnosis, pattern=pattern.text, runs=partial(_shown, cases)
        )
    except llm.BadReply:
        return {}  # the rules' wording stands
    is_risky = hazard_in_text(f"{reply.title}\n{reply.content}")
    return {"cause": reply.cause, "guardrail": {} if is_risky else reply.model_dump(exclude={"cause"})}


def _shown(cases: Sequence[Case], tokens: int) -> str:
    parts = []
    for number, (run, twin) in enumerate(cases, 1):
        share = tokens // len(cases) - DIFFERENCES_SHOWN * 2 * CALL_TOKENS
        parts.append(f"Failed run {number}:\n{fit_run(without_echoes(run.recording.transcript), share)}")
        if twin:
            lines = (line for difference in twin.contrast.differences for line in _lines(difference))
            parts.append(
                "\n".join(["Beside a successful run of that task:", *islice(lines, 2 * DIFFERENCES_SHOWN)])
            )
    return "\n\n".join(parts)


def _lines(difference: Difference) -> Iterator[str]:
    for side, call in (("failed", difference.here), ("successful", difference.there)):
        if call:
            arguments = json.dumps(call.exchange.call.arguments, ensure_ascii=False)
            yield cut(f"- Only the {side} run called {call.exchange.call.name} {arguments}", CALL_TOKENS)
