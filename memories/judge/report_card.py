"""How often each judge agrees with the caller and with people, over the latest 5,000 labelled runs."""

from dataclasses import asdict
from typing import Literal

from django.conf import settings
from django.db import connection
from pydantic import BaseModel, Field

from memories import llm
from memories.models import Bank
from memories.outcomes.judges import record_of
from memories.rules.judging.standing import Standing


class Grade(BaseModel):
    judge: Literal["heuristic", "llm"]
    domain: str | None = Field(description="Null for all domains together.")
    runs: int = Field(description="Runs that it judged, and that have a reported or human outcome.")
    decided: int = Field(description="Of those, the runs that it called a success or a failure.")
    agreed: int
    coverage: float = Field(description="decided / runs")
    agreement: float | None = Field(description="agreed / decided")
    majority: float = Field(description="How often guessing each domain's commoner outcome is right.")
    majority_on_decided: float | None = Field(description="The same guess, on the runs that it decided.")


_GRADES = """
WITH opinions AS (
    SELECT judge, run.domain, run.outcome AS truth, said FROM (
        SELECT id, domain, outcome FROM memories_trajectory
        WHERE bank_id = %(bank)s AND verdict_source IN ('reported', 'human')
        ORDER BY started_at DESC LIMIT 5000
    ) run, LATERAL (
        SELECT DISTINCT ON (source) source AS judge, outcome AS said FROM memories_verdict
        WHERE trajectory_id = run.id AND source IN ('heuristic', 'llm') ORDER BY source, created_at DESC
    ) verdict
), compared AS (
    SELECT judge, domain, said <> 'unknown' AS decided, said = truth AS agreed,
        (truth = 'success') = (avg((truth = 'success')::int) OVER (PARTITION BY judge, domain) >= 0.5)
            AS guessed
    FROM opinions
)
SELECT judge, domain, count(*) AS runs, sum(decided::int) AS decided, sum(agreed::int) AS agreed,
    avg(decided::int) AS coverage, avg(agreed::int) FILTER (WHERE decided) AS agreement,
    avg(guessed::int) AS majority, avg(guessed::int) FILTER (WHERE decided) AS majority_on_decided
FROM compared
GROUP BY judge, ROLLUP (domain)
ORDER BY judge, domain NULLS FIRST
"""


class LlmJudge(BaseModel):
    model: str
    standing: Standing
    successes: int = Field(description="Labelled successes that it decided, among its latest verdicts.")
    successes_missed: int = Field(description="Of those, how many it called a failure.")
    failures: int
    failures_missed: int = Field(description="Of those, how many it called a success.")


def llm_judge(bank: Bank) -> LlmJudge | None:
    """Return the record of the model that judges this bank's runs, if one does."""
    if not llm.enabled(bank):
        return None
    record = record_of(bank, settings.LLM)
    return LlmJudge(model=settings.LLM, standing=record.standing, **asdict(record))


def report_card(bank: Bank) -> list[Grade]:
    """Return each judge's grades: first for all domains together, then for each domain."""
    with connection.cursor() as cursor:
        cursor.execute(_GRADES, {"bank": bank.pk})
        names = [column.name for column in cursor.description]
        return [Grade.model_validate(dict(zip(names, row, strict=True))) for row in cursor.fetchall()]
