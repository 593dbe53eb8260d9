"""The real runs: reading them, splitting them by task, and having a bank digest them."""

import random
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchmarks.corpus import records
from benchmarks.scratch import serving, wait_for_workers

if TYPE_CHECKING:
    from memories.access.actors import Actor

Run = dict[str, Any]


def read_runs(data_folder: Path) -> list[Run]:
    runs = [record.body for record in records(data_folder / "runs")]
    # Shuffled, or the first tenth would be one domain and the last tenth another.
    random.Random(0).shuffle(runs)
    return runs


def one_task(task_id: str) -> str:
    """Versions of one benchmark, such as `tau-airline` and `tau2-airline`, share their tasks."""
    return re.sub(r"^([a-z]+)\d+-", r"\1-", task_id)


def learning_tasks(task_ids: Iterable[str], seed: int) -> set[str]:
    """Draw 70% of the tasks, and return their ids."""
    task_of = {task_id: one_task(task_id) for task_id in task_ids}
    tasks = sorted(set(task_of.values()))
    known = set(random.Random(seed).sample(tasks, round(0.7 * len(tasks))))
    return {task_id for task_id, task in task_of.items() if task in known}


def digested(name: str, runs: Iterable[Run]) -> "Actor":
    from memories.access.actors import Actor
    from memories.access.banks import create_bank

    actor = Actor.operator(create_bank(name))
    digest(actor, runs)
    return actor


def digest(actor: "Actor", runs: Iterable[Run]) -> None:
    from memories.ingest.runs import record_run
    from memories.schemas.inputs import NewRun

    for run in runs:
        record_run(actor, NewRun(**run), bulk=True)
    with serving():
        wait_for_workers()
