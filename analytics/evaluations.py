"""The figures of an evaluation: paired lift, effort, and the tasks that got better and worse."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from statistics import fmean
from uuid import UUID

from django.db.models import QuerySet
from pydantic import Field

from analytics.effort import Effort
from memories.models import Bank, Evaluation, Trial
from memories.rules.differences import MEASURES, paired, paired_success
from memories.schemas.outputs import Output


class AttemptOut(Output):
    success: bool
    tool_calls: int | None
    tool_errors: int | None
    tokens: int | None
    duration_ms: float | None


class TrialOut(Output):
    task_id: str
    task: str
    group: str
    with_memory: AttemptOut
    without_memory: AttemptOut


class Side(Output):
    """One arm's means. Null is for what no attempt told."""

    success_rate: float | None
    tool_calls: float | None
    tool_errors: float | None
    tokens: float | None
    duration_ms: float | None


class EvaluationOut(Effort):
    id: UUID
    created_at: datetime
    name: str
    domain: str
    agent: str
    planned: int
    tasks: int = Field(description="Tasks tried in both arms so far.")
    groups: int = Field(description="The same, counting a group as one. Every mean is over these.")
    lift: float | None = Field(description="The success rate with memory minus that without.")
    low: float | None
    high: float | None
    with_memory: Side
    without_memory: Side
    better: list[TrialOut] = Field(description="Tasks that succeeded only with memory.")
    worse: list[TrialOut] = Field(description="Tasks that succeeded only without it.")


def latest_evaluations(bank: Bank) -> QuerySet[Evaluation]:
    return Evaluation.of(bank).order_by("-created_at")


def show_evaluation(evaluation: Evaluation) -> EvaluationOut:
    trials = list(evaluation.trials.order_by("created_at"))
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.group or trial.id].append(trial)
    success = paired_success(_means(list(groups.values()), "success"))
    effort = {measure: paired(_means(list(groups.values()), measure)) for measure in MEASURES}
    gaps = {"success_rate": success, **effort}
    sides = {
        arm: {name: gap and getattr(gap, arm) for name, gap in gaps.items()}
        for arm in ("with_memory", "without_memory")
    }
    return EvaluationOut.of(
        evaluation,
        **effort,
        **sides,
        planned=max(evaluation.planned, len(trials)),
        tasks=len(trials),
        groups=len(groups),
        lift=success and success.difference,
        low=success and success.low,
        high=success and success.high,
        better=[trial for trial in trials if trial.with_memory["success"] > trial.without_memory["success"]],
        worse=[trial for trial in trials if trial.with_memory["success"] < trial.without_memory["success"]],
    )


def _means(groups: Sequence[Sequence[Trial]], measure: str) -> list[tuple[float, float]]:
    """Return each group's mean in both arms, over the trials that have the measure in both."""
    means = []
    for group in groups:
        pairs = [(trial.with_memory[measure], trial.without_memory[measure]) for trial in group]
        if known := [pair for pair in pairs if None not in pair]:
            means.append((fmean(one for one, _ in known), fmean(other for _, other in known)))
    return means
