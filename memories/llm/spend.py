"""Recording LLM calls, and pausing them when a budget is spent or the provider is down."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db.models import F, Sum
from django.utils import timezone

from memories.db.jobs import OUTAGE_PAUSE
from memories.errors import Unavailable
from memories.llm.replies import Outage
from memories.models import Bank, LlmCall

LONGEST_PAUSE = timedelta(minutes=5)


class Pause(NamedTuple):
    reason: str
    bank_id: UUID | None = None  # None means all banks


def start_of_today() -> datetime:
    return timezone.now().astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)


def spent_today(bank: Bank) -> int:
    calls = LlmCall.of(bank).filter(created_at__gte=start_of_today())
    return int(calls.aggregate(spent=Sum(F("input_tokens") + F("output_tokens"), default=0))["spent"])


def pauses(only: Bank | None = None) -> list[Pause]:
    """Why the model may not be called now: each bank's spent budget, then any provider outage."""
    capped = Bank.objects.filter(overrides__has_key="daily_token_budget")
    found = [
        Pause(f"The bank's daily budget of {budget:,} LLM tokens is spent.", bank.id)
        for bank in (capped.filter(id=only.id) if only else capped)
        if (budget := bank.settings.daily_token_budget) is not None and spent_today(bank) >= budget
    ]
    last = _last_call()
    if last and last.paused_until and last.paused_until > timezone.now():
        found.append(Pause(last.outage))
    return found


def check(bank: Bank) -> None:
    if found := pauses(bank):
        raise Unavailable(found[0].reason)


def note_outage(call: LlmCall, outage: Outage) -> None:
    """Pause every worker's calls if the server sent Retry-After, or has failed two jobs in a row.

    One failing job pauses nothing, since its own request may be the cause.
    """
    last = _last_call()
    again = last and last.outage and (not call.trajectory_id or call.trajectory_id != last.trajectory_id)
    call.outage = str(outage)
    if outage.retry_after:
        seconds = min(outage.retry_after, LONGEST_PAUSE.total_seconds())
        call.paused_until = timezone.now() + timedelta(seconds=seconds)
    elif again:
        call.paused_until = timezone.now() + OUTAGE_PAUSE


def record(call: LlmCall, *, seconds: float) -> None:
    call.created_at, call.duration_ms = timezone.now(), round(seconds * 1000)
    call.save(force_insert=True)


def _last_call() -> LlmCall | None:
    return LlmCall.objects.order_by("-created_at").first()
