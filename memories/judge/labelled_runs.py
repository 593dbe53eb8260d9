"""The runs that judges learn from and are measured on: those decided by the caller or by a person."""

import random
from typing import cast
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import MD5

from memories.db.rows import select
from memories.db.sql import as_json, fetch
from memories.models import Bank, Judge, Recording, Result, Trajectory
from memories.rules.echoes import without_echoes
from memories.rules.judging import VERSION, Example, Features, describe
from memories.rules.remembering import remembering

SOURCES = (Judge.REPORTED, Judge.HUMAN)
WINDOW = 800

UNEXPIRED = "trajectory_id = %(run)s AND NOT (SELECT expired FROM memories_trajectory WHERE id = %(run)s)"
STORE = f"""
    UPDATE memories_recording SET features = %(features)s
    WHERE {UNEXPIRED} AND features = %(read)s RETURNING 1
"""


def labelled(bank: Bank) -> QuerySet[Trajectory]:
    return Trajectory.of(bank).filter(
        verdict_source__in=SOURCES, outcome__in=[Result.SUCCESS, Result.FAILURE]
    )


def examples(runs: QuerySet[Trajectory]) -> dict[str, Example]:
    """Return the latest WINDOW runs as examples, by id. A run with no task id is grouped by task text."""
    latest = runs.order_by("-started_at").values_list(
        "id", "outcome", "task_id", MD5("task"), "recording__features"
    )
    rows = list(latest[:WINDOW])
    features = {run_id: stored for run_id, *_, stored in rows}
    # In a random order, workers that refit at the same time share this work.
    for run_id in random.sample(list(features), len(features)):
        if not _is_current(features[run_id]):
            features[run_id] = _describe_early(run_id)
    return {
        run_id.hex: Example(features[run_id], outcome == Result.SUCCESS, task_id or text)
        for run_id, outcome, task_id, text, _ in rows
        if features[run_id]
    }


def _is_current(features: Features | None) -> bool:
    return bool(features and features.get("version") == VERSION)


def _describe_early(run_id: UUID) -> Features | None:
    """Compute and store a run's missing or outdated features, so that a queued import's labels count."""
    for recording in select(Recording, UNEXPIRED, run=run_id):
        if _is_current(recording.features):
            return cast(Features, recording.features)
        with remembering():
            features = describe(without_echoes(recording.transcript))
        fetch(STORE, {"run": run_id, "features": as_json(features), "read": as_json(recording.features)})
        return features
    return None
