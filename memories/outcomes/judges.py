"""Each LLM judge's record in a bank, from its verdicts on runs that the caller or a person also decided."""

from django.db.models import QuerySet

from memories.models import Bank, Judge, Result, Trajectory, Verdict
from memories.rules.judging.standing import Standing, TrackRecord

# Each outcome has its own window, or a run of successes would push the failures out.
LATEST_OF_EACH = 100


def on_record(bank: Bank, model: str, truth: str) -> QuerySet[Verdict]:
    labelled = Verdict.of(bank).filter(model=model, truth=truth).exclude(truth="")
    return labelled.order_by("-created_at")[:LATEST_OF_EACH]


def record_of(bank: Bank, model: str) -> TrackRecord:
    successes, failures = (
        on_record(bank, model, truth).values_list("outcome", "truth")
        for truth in (Result.SUCCESS, Result.FAILURE)
    )
    return TrackRecord.of(successes.union(failures, all=True))


def standing_behind(run: Trajectory) -> Standing | None:
    """Return the standing with which the run's verdict was last weighed, if that verdict is an LLM's."""
    if run.verdict_source != Judge.LLM:
        return None
    verdicts = run.verdicts.filter(source=Judge.LLM).order_by("created_at")
    return Standing(verdicts.values_list("standing", flat=True).last() or Standing.UNTESTED)


def weight_of(run: Trajectory) -> float:
    standing = standing_behind(run)
    return standing.weight if standing else 1
