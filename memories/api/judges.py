from typing import Any

from ninja import Query, Router

from memories.api.base import Items, Paging, Request
from memories.judge.report_card import Grade, report_card

router = Router(tags=["Analytics"])


@router.get("/analytics/judges", response=Items[Grade])
def list_judge_grades(request: Request, paging: Query[Paging]) -> dict[str, Any]:
    """How often each judge agreed with reported and human verdicts, against a majority-class baseline."""
    grades = report_card(request.auth.bank)
    return {"items": grades[paging.offset : paging.offset + paging.limit], "count": len(grades)}
