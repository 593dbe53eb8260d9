"""Each LLM judge's record in a bank, from its verdicts on runs that the caller or a person also decided."""

from django.db.models import QuerySet

from memories.models import Bank, Judge, Trajectory, Verdict
from memories.rules.judging.standing import Standing, TrackRecord

LATEST_VERDICTS = 200


def on_record(bank: Bank, model: str) -> QuerySet[Verdict]:
    return Verdict.of(bank).filter(model=model).exclude(truth="").order_by("-created_at")[:LATEST_VERDICTS]


def record_of(bank: Bank, model: str) -> TrackRecord:
    return TrackRecord.of(on_record(bank, model).values_list("outcome", "truth"))


def standing_behind(run: Trajectory) -> Standing | None:
    """Return the standing with which the run's verdict was last weighed, if that verdict is an LLM's."""
    if run.verdict_source != Judge.LLM:
        return None
    verdicts = run.verdicts.filter(source=Judge.LLM).order_by("created_at")
    return Standing(verdicts.values_list("standing", flat=True).last() or Standing.UNTESTED)


def weight_of(run: Trajectory) -> float:
    standing = standing_behind(run)
    return standing.weight if standing else 1
