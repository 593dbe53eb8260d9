"""What tasks cost with memory and without. These figures move sooner than the success rate does."""

from collections import defaultdict
from statistics import fmean

from django.db.models import F, Q
from pydantic import Field

from memories.models import Retrieval, Trajectory
from memories.models.evidence import DECIDED_IN_LIFT
from memories.models.runs import TOKENS
from memories.rules.differences import MEASURES, unpaired
from memories.rules.lift import FEWEST_TASKS
from memories.schemas.filters import unindexed
from memories.schemas.outputs import Output

MOST_RUNS = 3000


class Gap(Output):
    """A task's mean in each arm, and the difference with its 95% interval."""

    with_memory: float
    without_memory: float
    difference: float
    low: float | None
    high: float | None


class Effort(Output):
    tool_calls: Gap | None
    tool_errors: Gap | None
    tokens: Gap | None = Field(description="Null, like the others, while too few runs tell it.")
    duration_ms: Gap | None


def holdout_effort(experiment: Q, part: Q) -> Effort:
    """Compare the arms of the receipts that match. Tasks come in the order of a hash, so as a fair sample."""
    first = unindexed(F("task_hash")) if part else "task_hash"
    receipts = Retrieval.objects.filter(experiment, part, DECIDED_IN_LIFT).order_by(first, "arm", "trial")
    tasks = {
        run: task for *task, run in receipts.values_list("task_hash", "arm", "trial").distinct()[:MOST_RUNS]
    }
    runs = Trajectory.objects.filter(id__in=tasks)
    values: dict[tuple[str, str], dict[object, list[float]]] = defaultdict(lambda: defaultdict(list))
    for run_id, *measured in runs.values_list(
        "id", *(TOKENS if name == "tokens" else name for name in MEASURES)
    ):
        task, arm = tasks[run_id]
        for measure, value in zip(MEASURES, measured, strict=True):
            if value is not None:
                values[measure, arm][task].append(value)
    gaps = {}
    for measure in MEASURES:
        arms = [list(map(fmean, values[measure, arm].values())) for arm in Retrieval.Arm.values]
        gaps[measure] = unpaired(*arms) if min(map(len, arms)) >= FEWEST_TASKS else None
    return Effort.model_validate(gaps)
