"""The runs that judges learn from and are measured on: those decided by the caller or by a person."""

from typing import cast
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import MD5

from memories.models import Bank, Judge, Recording, Result, Trajectory
from memories.rules.echoes import without_echoes
from memories.rules.judging import VERSION, Example, Features, describe

SOURCES = (Judge.REPORTED, Judge.HUMAN)
WINDOW = 800


def labelled(bank: Bank) -> QuerySet[Trajectory]:
    return Trajectory.of(bank).filter(
        verdict_source__in=SOURCES, outcome__in=[Result.SUCCESS, Result.FAILURE]
    )


def examples(runs: QuerySet[Trajectory]) -> dict[str, Example]:
    """Return the latest WINDOW runs as examples, by id. A run with no task id is grouped by task text."""
    rows = runs.order_by("-started_at").values_list(
        "id", "outcome", "task_id", MD5("task"), "recording__features"
    )
    found = {}
    for run_id, outcome, task_id, text, stored in rows[:WINDOW]:
        current = stored and stored.get("version") == VERSION
        if features := cast(Features, stored) if current else _describe_early(run_id):
            found[run_id.hex] = Example(features, outcome == Result.SUCCESS, task_id or text)
    return found


def _describe_early(run_id: UUID) -> Features | None:
    """Compute and store a run's missing or outdated features, so that a queued import's labels count."""
    stored = Recording.objects.filter(pk=run_id, trajectory__expired=False)
    recording = stored.only("data", "is_continued", "features").first()
    if not recording:
        return None
    features = describe(without_echoes(recording.transcript))
    stored.filter(features=recording.features).update(features=features)
    return features
