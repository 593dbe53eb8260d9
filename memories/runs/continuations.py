"""Storing a long conversation that is sent again after each turn, without writing all of it each time.

Its new steps are kept apart. They are joined to the rest, and read for search and mining, once they are a
good share of it or it has gone quiet. So all that is written stays in proportion to its length.
"""

from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import Max
from django.utils import timezone

from memories.db.locks import writing
from memories.errors import Busy
from memories.lessons.schedule import request_mining
from memories.models import Bank, Continuation, Recording, Trajectory
from memories.runs import readings

SHORTEST, LARGEST_SHARE = 40, 0.25
QUIET = timedelta(minutes=5)
JOINED_AT_ONCE = 50


def replace_recording(run: Trajectory, new: Recording, *, may_continue: bool) -> bool:
    """Store `new` as the run's recording. Return whether it adds steps to the old one, and changes none."""
    old = Recording.objects.get(pk=run.pk)
    known, steps, joined = old.whole()["steps"], new.data["steps"], len(old.data["steps"])
    goes_on = may_continue and len(steps) > len(known) and steps[: len(known)] == known
    new.trajectory, new._state.adding = run, False
    if goes_on and joined >= SHORTEST and len(steps) <= joined * (1 + LARGEST_SHARE):
        old.continuations.create(steps=steps[len(known) :])
        new.is_continued = True
        sent = ("is_continued", "metadata", "feedback", "solution", "lessons")
        new.save(update_fields=[name for name in sent if getattr(new, name) != getattr(old, name)])
    else:
        old.continuations.all().delete()
        new.save()
    return goes_on


def store_whole(recording: Recording, data: dict[str, Any]) -> None:
    recording.continuations.all().delete()
    recording.data, recording.is_continued = data, False
    recording.save(update_fields=["data", "is_continued"])


def join_quiet() -> None:
    conversations = Continuation.objects.values("recording").annotate(last=Max("created_at"))
    quiet = conversations.filter(last__lt=timezone.now() - QUIET).order_by("last")[:JOINED_AT_ONCE]
    with suppress(Busy):
        _join(quiet.values_list("recording", flat=True))


def join_all(bank: Bank) -> None:
    """Call this before searching or rewriting recordings in SQL."""
    _join(Continuation.objects.filter(recording__trajectory__bank=bank).values_list("recording", flat=True))


def _join(run_ids: Iterable[UUID]) -> None:
    for run in Trajectory.objects.filter(id__in=set(run_ids)).select_related("bank", "recording"):
        reading = readings.read(run)
        with writing(run.bank):
            unchanged = Recording.objects.filter(pk=run.pk, is_continued=True, trajectory__digest=run.digest)
            if now := unchanged.first():
                store_whole(now, now.whole())
                readings.store(run, reading)
                request_mining(run.bank_id, run.domain)
