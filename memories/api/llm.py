from datetime import date, timedelta
from typing import Annotated

from django.conf import settings
from django.db.models import Count, Sum
from django.db.models.functions import TruncDate
from ninja import Query, Router
from pydantic import Field

from memories import llm
from memories.api.base import Request
from memories.llm.spend import spent_today, start_of_today
from memories.models import LlmCall
from memories.schemas.outputs import Output

router = Router(tags=["Bank"])


class SpendOut(Output):
    day: date
    model: str
    purpose: str
    calls: int
    input_tokens: int
    output_tokens: int


class LlmUsageOut(Output):
    model: str | None
    daily_token_budget: int | None
    tokens_today: int = Field(description="Input and output, since midnight UTC.")
    paused: str | None = Field(description="Why learning waits, if it does.")
    items: list[SpendOut] = Field(description="By day, model and purpose; the latest day first.")


@router.get("/llm-usage", response=LlmUsageOut)
def get_llm_usage(request: Request, days: Annotated[int, Query(ge=1, le=366)] = 30) -> LlmUsageOut:
    """What the bank has spent on the LLM, failed calls included."""
    bank = request.auth.bank
    spend = (
        LlmCall.of(bank)
        .filter(created_at__gte=start_of_today() - timedelta(days=days - 1))
        .values("model", "purpose", day=TruncDate("created_at"))
        .annotate(calls=Count("id"), input_tokens=Sum("input_tokens"), output_tokens=Sum("output_tokens"))
        .order_by("-day", "model", "purpose")
    )
    pauses = llm.pauses(bank) if llm.enabled(bank) else []
    return LlmUsageOut(
        model=settings.LLM or None,
        daily_token_budget=bank.settings.daily_token_budget,
        tokens_today=spent_today(bank),
        paused=pauses[0].reason if pauses else None,
        items=[SpendOut.model_validate(row) for row in spend],
    )
