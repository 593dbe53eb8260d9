"""Erasing old text. The rows stay, so that lessons keep their sources and no figure changes."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from memories.access import audit
from memories.access.actors import Actor
from memories.db.locks import writing
from memories.formats.otel.limits import CLOSED
from memories.models import (
    UNFINISHED,
    Bank,
    Continuation,
    Label,
    Matts,
    Memory,
    Outcome,
    Recording,
    Retrieval,
    Source,
    SourceTask,
    Span,
    Status,
    Trace,
    Trajectory,
    Trial,
    Verdict,
    Word,
)
from memories.models.evidence import DESCRIBED
from memories.runs import readings
from memories.transcript import Transcript

BATCH = 200

# (a label for the audit log, the rows whose text has expired, a function that erases it)
Chore = tuple[str, QuerySet[Any], Callable[[QuerySet[Any]], object]]


def apply_retention(bank: Bank) -> None:
    """Erase the expired text, one transaction per batch so that other writers get their turn."""
    for kind, due, expire in _chores(bank):
        count = 0
        while ids := list(due.values_list("pk", flat=True)[:BATCH]):
            with writing(bank):
                expire(due.filter(pk__in=ids))
            count += len(ids)
        if count:
            audit.record(Actor.system(bank, "retention"), "retention.applied", kind=kind, count=count)


def _chores(bank: Bank) -> Iterator[Chore]:
    if days := bank.settings.retention.run_days:
        yield from _run_chores(bank, timezone.now() - timedelta(days=days))
    if days := bank.settings.retention.receipt_days:
        old = Retrieval.of(bank).filter(created_at__lt=timezone.now() - timedelta(days=days))
        yield "receipts", old.exclude(query=""), _blank("query")


def _run_chores(bank: Bank, cutoff: datetime) -> Iterator[Chore]:
    old = Q(bank=bank, created_at__lt=cutoff)
    # Skip runs awaiting screening, which is quick. Do not skip those awaiting the LLM: it may never come.
    runs = Trajectory.objects.filter(old).exclude(UNFINISHED & Q(stage=Trajectory.Stage.SCREEN))
    # A late verdict can bring feedback to a run that has expired.
    yield "runs", runs.filter(Q(expired=False) | ~Q(feedback="", solution="")), _expire_runs
    verdicts = Verdict.objects.filter(old, trajectory=None)
    yield "waiting verdicts", verdicts.exclude(feedback="", solution=""), _blank("feedback", "solution")
    yield "names of deleted runs", Label.objects.filter(old, is_lesson=False), QuerySet.delete
    yield "trials", Trial.objects.filter(old).exclude(task=""), _blank("task")
    yield "outcomes", Outcome.objects.filter(old, DESCRIBED), _blank("description", "context")
    yield "traces", Trace.objects.filter(old, run=None, status=Status.FAILED), lambda traces: traces.delete()
    kept = Trajectory.objects.filter(expired=False)
    groups = Matts.objects.filter(old, ~Exists(kept.filter(matts=OuterRef("pk"))))
    yield "MaTTS groups", groups.exclude(task=""), _blank("task")
    # A task keeps its vector, which retrieval needs. A task sent with a lesson also keeps its text.
    written = Source.objects.filter(source_task=OuterRef("pk"), trajectory=None)
    tasks = SourceTask.objects.filter(old, ~Exists(kept.filter(source_task=OuterRef("pk"))), ~Exists(written))
    yield "tasks", tasks.exclude(text=""), _blank("text")


def _expire_runs(runs: QuerySet[Trajectory]) -> None:
    Recording.objects.filter(trajectory__in=runs).update(
        data=Transcript().model_dump(),
        metadata={},
        feedback="",
        solution="",
        lessons=[],
        insights=[],
        is_continued=False,
    )
    Continuation.objects.filter(recording__trajectory__in=runs).delete()
    Verdict.objects.filter(trajectory__in=runs).update(reasoning="", feedback="", solution="")
    Memory.objects.filter(trajectory__in=runs).delete()
    readings.forget(runs.only("bank", "domain"))
    Word.objects.filter(trajectory__in=runs).delete()
    Trace.objects.filter(run__in=runs).update(
        status=Status.DONE, lease=None, pending=False, error="", cutoff=CLOSED
    )
    Span.objects.filter(trace__run__in=runs).delete()
    runs.update(
        expired=True,
        status=Status.DONE,
        lease=None,
        task="",
        feedback="",
        solution="",
        verdict_reasoning="",
        note="",
        error="",
    )


def _blank(*names: str) -> Callable[[QuerySet[Any]], int]:
    return lambda rows: rows.update(**dict.fromkeys(names, ""))
