"""Long work on a bank, in short steps between which other writers get their turn.

Each step commits its progress with its changes. Whoever asks for the work does it, and gets its result. If
they are killed, a worker goes on once their lease has ended, and so does anyone who asks for the same again.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from django.db.models import QuerySet

from memories.db import jobs
from memories.db.locks import writing
from memories.errors import Unavailable
from memories.models import Procedure, Status

Phase = Callable[[Procedure], object]

POLL_SECONDS = 0.2


def begin(**fields: Any) -> Procedure:
    """Start a procedure, or take over the unfinished one that has this bank, kind and target."""
    identity = {name: fields[name] for name in ("bank", "kind", "target")}
    with writing(fields["bank"]):
        job, _ = Procedure.objects.select_for_update().get_or_create(**identity, defaults=fields)
        job.bank = fields["bank"]
        jobs.take(job)
    return job


def see_through(job: Procedure, phases: Sequence[Phase]) -> dict[str, Any]:
    """Return the result of a procedure from `begin`. If another caller takes it over, wait for them."""
    held: Procedure | None = job
    while job.status != Status.DONE:
        if held:
            with suppress(jobs.LeaseLost), jobs.holding(held):
                carry_out(held, phases)
        else:
            time.sleep(POLL_SECONDS)
        job.refresh_from_db(fields=["status", "result", "error"])
        if job.status == Status.FAILED:
            raise Unavailable(f"The {job.kind} has stopped, and goes on if you ask again: {job.error}")
        held = jobs.claim(Procedure.objects.filter(id=job.id))
    return dict(job.result)


def carry_out(job: Procedure, phases: Sequence[Phase]) -> None:
    """A phase that was cut short is called again, and must go on from its last step."""
    while job.phase < len(phases):
        phases[job.phase](job)
        with step(job):
            job.phase, job.cursor, job.attempts = job.phase + 1, "", 1
    with step(job):
        jobs.finish(job, target="", notes={})


@contextmanager
def step(job: Procedure) -> Iterator[None]:
    with writing(job.bank, hold_intake=True):
        jobs.renew(job)
        yield
        job.save(update_fields=["phase", "cursor", "result", "attempts"])


def one_step(phase: Phase) -> Phase:
    """Make a phase a single transaction, which is not repeated once it has committed."""

    def once(job: Procedure) -> None:
        if not job.cursor:
            with step(job):
                phase(job)
                job.cursor = "done"

    return once


def until_gone(
    job: Procedure, rows: QuerySet[Any], remove: Callable[[QuerySet[Any]], object], size: int
) -> None:
    """Pass `remove` a batch at each step. It must leave none of them among the `rows`."""
    while True:
        with step(job):
            if not (ids := set(rows.values_list("pk", flat=True)[:size])):
                return
            remove(rows.model.objects.filter(pk__in=ids))


def along(
    job: Procedure, rows: QuerySet[Any], field: str, work: Callable[[list[Any]], object], size: int
) -> None:
    """Pass `work` the next distinct values of a field at each step. A phase can do this only once."""
    values = rows.order_by(field).values_list(field, flat=True)
    while batch := list((values.filter(**{f"{field}__gt": job.cursor}) if job.cursor else values)[:size]):
        with step(job):
            work(list(dict.fromkeys(batch)))
            job.cursor = str(batch[-1])
