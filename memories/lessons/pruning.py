"""Retiring memories that harm, have gone stale or are never used."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import reduce
from operator import or_
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from memories.access.actors import Actor
from memories.lessons.status import activate, retire
from memories.models import PRUNABLE, Bank, Memory, Retrieval, Revision

STAGE = "consolidation"
HARMFUL = "Harmful: on at least 10 tasks, runs that used it did clearly worse than others."


def prunable(bank: Bank) -> QuerySet[Memory]:
    """Return the memories that may be pruned. A person's memory protects the one it was merged into."""
    return Memory.everything_in(bank).filter(PRUNABLE).exclude(duplicates__origin=Memory.Origin.PERSON)


def due_for_pruning(bank: Bank) -> Iterator[tuple[UUID, str]]:
    rules = bank.settings.pruning
    if not rules.enabled:
        return
    for reason, condition in _failings(bank).items():
        for memory_id in prunable(bank).filter(condition).values_list("id", flat=True):
            yield memory_id, reason
    for memory_id in _unused(bank):
        yield (
            memory_id,
            f"Unused: not served in {rules.unused_days} days and {rules.unused_retrievals} retrievals.",
        )


def prune(actor: Actor, memory_id: UUID, reason: str) -> bool:
    """Retire the memory, unless a person has vouched for it meanwhile. Needs the bank's write lock."""
    if memory := prunable(actor.bank).filter(id=memory_id).first():
        retire(actor, memory, reason)
    return memory is not None


def reprieve(actor: Actor, *, since: datetime) -> int:
    """Restore and count memories pruned since `since` that would now be kept. Needs the bank's write lock."""
    bank = actor.bank
    pruned = Revision.of(bank).filter(action="retired", author=STAGE, key=None, created_at__gte=since)
    retired = Memory.everything_in(bank).filter(id__in=pruned.values("memory"), status=Memory.Status.RETIRED)
    cleared = retired.filter(retired_reason__regex="^(Harmful|Stale|Unused): ").exclude(
        reduce(or_, _failings(bank).values())
    )
    restored = 0
    for memory in cleared:
        chances_since = _chances_since(bank, memory.domain)
        if not (
            memory.retired_reason.startswith("Unused") and chances_since and memory.created_at < chances_since
        ):
            activate(actor, memory, "reopened")
            restored += 1
    return restored


def _failings(bank: Bank) -> dict[str, Q]:
    """Map each reason for pruning on bad outcomes to its filter."""
    rules = bank.settings.pruning
    old = timezone.now() - timedelta(days=rules.stale_days)
    stale = f"Stale: over {rules.stale_days} days old, with confidence under {rules.stale_confidence}."
    return {
        HARMFUL: Q(failures__gt=0, harmful=True),
        stale: Q(failures__gt=0, created_at__lt=old, confidence__lt=rules.stale_confidence),
    }


def _chances_since(bank: Bank, domain: str) -> datetime | None:
    """Return the time since which the domain has had `unused_retrievals` retrievals, or None if it has not.

    A memory older than that has had enough chances to be served.
    """
    receipts = (
        Retrieval.of(bank).exclude(arm=Retrieval.Arm.HOLDOUT).filter(domain=domain).order_by("-created_at")
    )
    return receipts.values_list("created_at", flat=True)[
        bank.settings.pruning.unused_retrievals - 1 :
    ].first()


def _unused(bank: Bank) -> Iterator[UUID]:
    rules = bank.settings.pruning
    old = timezone.now() - timedelta(days=rules.unused_days)
    lone = (
        prunable(bank).filter(source_count__lte=1, served=False, created_at__lt=old).exclude(kind="example")
    )
    receipts = Retrieval.of(bank).exclude(arm=Retrieval.Arm.HOLDOUT)
    for domain in lone.values_list("domain", flat=True).distinct():
        if enough_since := _chances_since(bank, domain):
            for memory in lone.filter(domain=domain, created_at__lt=enough_since).only("last_used_at"):
                if memory.last_used_at or receipts.filter(memory_ids__contains=[memory.id]).exists():
                    Memory.objects.filter(id=memory.id).update(served=True)
                else:
                    yield memory.id
