from typing import Any

from ninja import Query, Router
from pydantic import Field

from memories.api.base import Items, Paging, Request
from memories.judge.report_card import Grade, LlmJudge, llm_judge, report_card

router = Router(tags=["Analytics"])


class Grades(Items[Grade]):
    llm: LlmJudge | None = Field(description="How far the present LLM's verdicts count; null without one.")


@router.get("/analytics/judges", response=Grades)
def list_judge_grades(request: Request, paging: Query[Paging]) -> dict[str, Any]:
    """How often each judge agreed with reported and human verdicts, against a majority-class baseline."""
    grades = report_card(request.auth.bank)
    page = grades[paging.offset : paging.offset + paging.limit]
    return {"items": page, "count": len(grades), "llm": llm_judge(request.auth.bank)}
