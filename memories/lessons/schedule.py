"""When a bank is consolidated (on demand, as it grows, and daily), and when a domain is mined."""

from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from memories.access import audit
from memories.access.actors import Actor
from memories.db import jobs
from memories.db.locks import writing
from memories.db.sql import fetch
from memories.errors import Busy
from memories.models import UNFINISHED, Bank, Consolidation, Memory, Mining, Status, Trajectory

NEW_MEMORIES = 20

IS_REQUESTED = """
    SELECT 1 FROM memories_mining
    WHERE bank_id = %(bank)s AND domain = %(domain)s AND stale AND status <> 'failed'
"""


def request_consolidation(actor: Actor, trigger: str = Consolidation.Trigger.DEMAND) -> Consolidation:
    """Return a queued consolidation. It has not started, so it will see every memory that exists now."""
    with writing(actor.bank):
        waiting = Consolidation.of(actor.bank).filter(status=Status.QUEUED, trigger=trigger).first()
        jobs.nudge()
        run = waiting or Consolidation.objects.create(**actor.stamp, trigger=trigger)
        if trigger == Consolidation.Trigger.DEMAND:
            audit.record(actor, "consolidation.requested", run)
    return run


def unexamined(bank: Bank) -> QuerySet[Memory]:
    return Memory.of(bank).filter(status=Memory.Status.ACTIVE, examined=False).order_by("created_at")


def consolidate_if_grown(bank: Bank) -> None:
    if unexamined(bank)[:NEW_MEMORIES].count() == NEW_MEMORIES:
        request_consolidation(Actor.system(bank, "schedule"), Consolidation.Trigger.GROWTH)


def request_daily_consolidations() -> None:
    since = timezone.now() - timedelta(days=1)
    recent = Consolidation.objects.filter(trigger=Consolidation.Trigger.DAILY, created_at__gt=since)
    for bank in Bank.objects.filter(created_at__lte=since).exclude(id__in=recent.values("bank")):
        with suppress(Busy):
            request_consolidation(Actor.system(bank, "schedule"), Consolidation.Trigger.DAILY)


def runnable_consolidations() -> QuerySet[Consolidation]:
    """Return each bank's oldest unfinished consolidation, so that a bank runs one at a time."""
    older = Consolidation.objects.filter(
        UNFINISHED, bank=OuterRef("bank"), created_at__lt=OuterRef("created_at")
    )
    return Consolidation.objects.filter(~Exists(older)).order_by("due_at")


def request_mining(bank_id: UUID, domain: str) -> None:
    """Have the domain mined again. A worker that is at it goes on, or steady traffic would starve it."""
    if fetch(IS_REQUESTED, {"bank": bank_id, "domain": domain}):
        return
    Mining.objects.get_or_create(bank_id=bank_id, domain=domain)
    mining = Mining.objects.filter(bank=bank_id, domain=domain)
    mining.update(stale=True)
    mining.filter(status__in=[Status.DONE, Status.FAILED]).update(status=Status.QUEUED, attempts=0, error="")
    jobs.nudge()


def read_in_background(bank: Bank) -> None:
    """Have workers read the runs that came without readings, from an export or an earlier release."""
    for domain in Trajectory.of(bank).values_list("domain", flat=True).distinct():
        request_mining(bank.id, domain)
    Mining.of(bank).update(unread=True)
