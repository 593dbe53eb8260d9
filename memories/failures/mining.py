"""Mining a domain's latest runs for patterns, and noting which runs show each."""

import time
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

import numpy as np
from django.db.models import BinaryField, Func, QuerySet
from django.utils import timezone
from pgvector import HalfVector

from memories import llm
from memories.db import jobs
from memories.embedding.embedders import Vector
from memories.embedding.spaces import serving
from memories.models import DECIDED, Bank, Mining, Pattern, Result, Sighting, Status, TaskVector, Trajectory
from memories.models.failures import LATEST_RUNS, SHOWN
from memories.rules import failures as rules
from memories.rules.failures.table import ABSENT, NOWHERE
from memories.runs import readings

READ_AT_ONCE = 100
# After a search, the domain rests this many times as long, so that mining takes little of a worker.
REST = 20


class Latest(NamedTuple):
    ids: list[UUID]
    times: list[datetime]
    table: rules.Table


def waiting_domains() -> QuerySet[Mining]:
    return Mining.objects.order_by("due_at")


def mine_domain(job: Mining) -> None:
    if job.unread and _read_some(job):
        return
    started = time.monotonic()
    with jobs.under_lease(job):
        Mining.objects.filter(id=job.id).update(stale=False)
    latest = latest_runs(job.bank, job.domain)
    found = rules.mine(latest.table)
    with jobs.under_lease(job):
        _store_sightings(job, _store(job, found, latest.table), latest)
        rest = timedelta(seconds=REST * (time.monotonic() - started))
        jobs.finish(job, due_at=timezone.now() + rest, attempts=0)
        Mining.objects.filter(id=job.id, stale=True).update(status=Status.QUEUED)


def _runs(bank: Bank, domain: str) -> QuerySet[Trajectory]:
    return Trajectory.of(bank).filter(domain=domain).order_by("-started_at", "id")


def _read_some(job: Mining) -> bool:
    """Read a batch of the runs that lack a reading, and go to the back of the queue. False if none does."""
    unread = _runs(job.bank, job.domain).filter(reading=None, expired=False).select_related("recording")
    read = {run: readings.read(run) for run in unread[:READ_AT_ONCE]}
    with jobs.under_lease(job):
        unchanged = set(unread.filter(id__in=[run.id for run in read]).values_list("id", "digest"))
        for run, reading in read.items():
            if (run.id, run.digest) in unchanged:
                readings.store(run, reading)
        if read:
            jobs.advance(job)
        else:
            Mining.objects.filter(id=job.id).update(unread=False)
    return bool(read)


def latest_runs(bank: Bank, domain: str) -> Latest:
    fields = ("id", "started_at", "outcome", "task_id", "source_task", "subject", "agent", "model", "version")
    runs = _runs(bank, domain).exclude(outcome=Result.ABORTED).annotate(counts=DECIDED)
    rows = runs.values_list(*fields, "counts", "reading__facts", named=True)[:LATEST_RUNS]
    read = [row for row in rows if row.reading__facts is not None]
    vector_of = _vectors({row.source_task for row in read})
    table = [
        rules.Run(
            facts={rules.Fact(*fact): step for *fact, step in row.reading__facts},
            failed=row.outcome == Result.FAILURE if row.counts else None,
            task=row.task_id or str(row.source_task or row.id),
            who=(row.agent, row.model, row.version),
            owner=row.subject,
            vector=vector_of.get(row.source_task),
        )
        for row in read
    ]
    return Latest([row.id for row in read], [row.started_at for row in read], rules.Table(table))


def _vectors(tasks: set[UUID]) -> dict[UUID, Vector]:
    packed = Func("embedding", function="halfvec_send", output_field=BinaryField())  # text is slow to parse
    rows = TaskVector.objects.filter(model=serving().id, owner__in=tasks).values_list("owner", packed)
    return {task: HalfVector.from_binary(vector).to_numpy().astype(np.float32) for task, vector in rows}


def _store(job: Mining, found: Sequence[rules.Pattern], table: rules.Table) -> list[Pattern]:
    """Return the patterns to show. Any other stays while a run has its fact, so that it is not new again."""
    stored = Pattern.of(job.bank).filter(domain=job.domain)
    known = {pattern.fact: pattern.id for pattern in stored}
    stored.update(found=False)
    for each in found:
        figures = {name: getattr(each.effect, name) for name in ("difference", "low", "high")}
        figures |= {"found": True, "basis": each.basis}
        if each.fact in known:
            stored.filter(id=known[each.fact]).update(**figures)
        else:
            status = Status.QUEUED if llm.enabled(job.bank) else Status.DONE
            stored.create(bank=job.bank, domain=job.domain, status=status, **each.fact._asdict(), **figures)
    gone = [pattern_id for fact, pattern_id in known.items() if not table.has(fact).any()]
    stored.filter(id__in=gone).exclude(SHOWN).delete()
    return list(stored.filter(SHOWN))


def _store_sightings(job: Mining, patterns: Sequence[Pattern], latest: Latest) -> None:
    wanted = set()
    for pattern in patterns:
        steps = latest.table.steps(pattern.fact)
        seen = np.flatnonzero(steps < ABSENT)
        wanted |= {
            (pattern.id, latest.ids[row], None if steps[row] == NOWHERE else int(steps[row])) for row in seen
        }
        if pattern.memory_id and pattern.guarded_at:
            since = np.array([moment >= pattern.guarded_at for moment in latest.times], dtype=bool)
            counts = {"runs_since": since.sum(), "seen_since": since[seen].sum()}
            Pattern.objects.filter(id=pattern.id).update(**counts)
    sightings = Sighting.objects.filter(pattern__bank=job.bank, pattern__domain=job.domain)
    rows = sightings.values_list("id", "pattern", "trajectory", "step")
    stored = {tuple(sighting): pk for pk, *sighting in rows}
    Sighting.objects.filter(id__in=[pk for sighting, pk in stored.items() if sighting not in wanted]).delete()
    new = wanted - stored.keys()
    # A run may have been deleted, or have expired, since it was read.
    present = set(
        _runs(job.bank, job.domain)
        .filter(id__in={run for _, run, _ in new}, expired=False)
        .values_list("id", flat=True)
    )
    Sighting.objects.bulk_create(
        Sighting(pattern_id=pattern, trajectory_id=run, step=step)
        for pattern, run, step in new
        if run in present
    )
