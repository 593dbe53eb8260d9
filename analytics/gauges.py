"""A bank's monitoring metrics. All are read from Postgres, so every web process agrees."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta

from django.db.models import Count, Min, Q, Sum
from django.utils import timezone

from analytics.success_rates import add_up
from memories.llm.spend import pauses, start_of_today
from memories.models import (
    Bank,
    Contradiction,
    LlmCall,
    Memory,
    Retrieval,
    Status,
    Trajectory,
)
from memories.models.evidence import ANSWERED
from memories.pipeline.queues import KINDS, backlog
from memories.runs.counts import count_runs
from memories.schemas.filters import Period

RECENT = timedelta(minutes=5)


@dataclass(frozen=True)
class Gauge:
    name: str
    meaning: str
    values: dict[str, float] = field(default_factory=dict)
    """Keyed by the label's value. A gauge without a label has the one key ""."""
    label: str = ""


def gauges(bank: Bank) -> list[Gauge]:
    return [*_runs(bank), *_retrievals(bank), *_memories(bank), *_work(bank), *_llm(bank)]


def _runs(bank: Bank) -> Iterator[Gauge]:
    runs = add_up(count_runs(bank, Period()))
    outcomes: dict[str, float] = {
        "success": runs.successes,
        "failure": runs.failures,
        "aborted": runs.aborted,
        "unknown": runs.unknown,
    }
    recent = Trajectory.of(bank).filter(created_at__gte=timezone.now() - RECENT).count()
    yield Gauge("runs", "Stored runs. A heuristic verdict counts as unknown.", outcomes, "outcome")
    yield Gauge("recent_runs", "Runs received in the last five minutes.", {"": recent})


def _retrievals(bank: Bank) -> Iterator[Gauge]:
    """Count only recent retrievals, because the retrievals table is the largest."""
    recent = Retrieval.of(bank).filter(created_at__gte=timezone.now() - RECENT)
    answered = recent.filter(ANSWERED).count()
    results: dict[str, float] = {"answered": answered, "empty": max(recent.count() - answered, 0)}
    yield Gauge("recent_retrievals", "Retrievals in the last five minutes.", results, "result")


def _memories(bank: Bank) -> Iterator[Gauge]:
    counts = Counter(dict(Memory.of(bank).values_list("status").annotate(Count("id"))))
    harmful = Memory.of(bank).filter(status=Memory.Status.ACTIVE, harmful=True).count()
    pairs = Contradiction.awaiting(bank).count()
    yield Gauge(
        "memories", "Stored memories.", {name: counts[name] for name in Memory.Status.values}, "status"
    )
    yield Gauge("harmful_memories", "Active memories that are flagged as harmful.", {"": harmful})
    yield Gauge("open_contradictions", "Pairs that wait for a reviewer.", {"": pairs})


def _work(bank: Bank) -> Iterator[Gauge]:
    waiting = Gauge("waiting_jobs", "Jobs that are queued or in progress.", label="kind")
    failed = Gauge("failed_jobs", "Jobs that have used up their attempts.", label="kind")
    overdue = Gauge("overdue_seconds", "How long the oldest due job has waited for a worker.", label="kind")
    now = timezone.now()
    for name, kind in KINDS.items():
        found = (
            kind.model.of(bank)
            .exclude(status=Status.DONE)
            .aggregate(
                waiting=Count("id", filter=kind.waiting),
                failed=Count("id", filter=Q(status=Status.FAILED)),
                due=Min("due_at", filter=kind.waiting & Q(due_at__lte=now)),
            )
        )
        waiting.values[name], failed.values[name] = found["waiting"], found["failed"]
        overdue.values[name] = (now - (found["due"] or now)).total_seconds()
    yield from (waiting, failed, overdue)
    yield Gauge("stalled", "1 when runs are due and none has finished lately.", {"": backlog(bank).stalled})


def _llm(bank: Bank) -> Iterator[Gauge]:
    today = LlmCall.of(bank).filter(created_at__gte=start_of_today())
    tokens = today.aggregate(input=Sum("input_tokens", default=0), output=Sum("output_tokens", default=0))
    calls = today.aggregate(taken=Count("id", filter=Q(outage="")), outage=Count("id", filter=~Q(outage="")))
    yield Gauge("llm_tokens_today", "LLM tokens since midnight UTC.", tokens, "direction")
    yield Gauge("llm_calls_today", "LLM calls since midnight UTC.", calls, "result")
    yield Gauge("llm_paused", "1 while a spent budget or an outage holds up calls.", {"": bool(pauses(bank))})
