"""What a year of traffic adds to each run's cost: `python -m benchmarks.year DATA_FOLDER`."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from benchmarks.corpus import queries
from benchmarks.large_bank import large_bank, seen_and_unseen, stopwatch
from benchmarks.real_runs import Run
from benchmarks.scratch import installation, serving
from benchmarks.sizes import A_YEAR, SIZES, Timings, compare_sizes

if TYPE_CHECKING:
    from memories.access.actors import Actor

RUNS, WARMING = 200, 40
BUSIEST = {"title": "Check the payment method", "content": "Look it up in the user's profile first."}


def learning(data_folder: Path, size: int) -> Timings:
    """In a transaction that is rolled back, so that every turn finds the same bank."""
    with large_bank(data_folder, size) if size else installation() as found:
        from django.db import transaction

        from memories.access.actors import Actor
        from memories.access.banks import create_bank

        with transaction.atomic():
            timings = _learn(
                found or Actor.operator(create_bank("empty")), seen_and_unseen(data_folder)[1][:RUNS]
            )
            transaction.set_rollback(True)
    return {name: seconds[WARMING:] for name, seconds in timings.items()}


def _learn(actor: "Actor", runs: list[Run]) -> Timings:
    """Each run was shown the busiest lesson, and its outcome is then corrected."""
    from benchmarks.history import busiest_lesson
    from memories.db import jobs
    from memories.ingest.runs import record_run
    from memories.lessons.adding import add_memories
    from memories.models import Memory, Retrieval, Trajectory
    from memories.pipeline.run import screen
    from memories.runs.reports import report_on_memory, report_on_receipt, report_on_run
    from memories.schemas.inputs import NewMemory, NewOutcome, NewRun, Report

    has_lessons = Memory.of(actor.bank).exists()
    lesson = (
        busiest_lesson(actor.bank) if has_lessons else add_memories(actor, [NewMemory(**BUSIEST)])[0].memory
    )
    timings: Timings = {}

    def timed(name: str, work: Callable[..., object], *arguments: object) -> None:
        started = time.perf_counter()
        work(*arguments)
        timings.setdefault(name, []).append(time.perf_counter() - started)

    def digest() -> None:
        waiting = Trajectory.of(actor.bank).filter(stage="screen").order_by("bulk", "due_at")
        jobs.perform(jobs.claim(waiting), screen)

    for run in runs:
        asked = {
            "domain": run["domain"],
            "task_id": run["task_id"],
            "memory_ids": [lesson.id],
            "arm": "memory",
        }
        own, bare = (Retrieval.objects.create(**actor.stamp, **asked) for _ in range(2))
        timed("Storing a run", record_run, actor, NewRun(**run, retrieval_ids=[own.id]))
        timed("Digesting it", digest)
        timed("An outcome for a receipt", report_on_receipt, actor, bare.id, Report(outcome="success"))
        timed("An outcome for a memory", report_on_memory, actor, lesson.id, NewOutcome(outcome="failure"))
        own.refresh_from_db()
        other = Report(outcome="failure" if run["outcome"] == "success" else "success")
        timed("A corrected verdict", report_on_run, actor, own.trajectory_id, other)
    return timings


def retrieving(data_folder: Path, size: int) -> Timings:
    tasks, asked = seen_and_unseen(data_folder)[1][:RUNS], queries(data_folder)[:RUNS]
    with large_bank(data_folder, size) as actor, serving() as url:
        watch = stopwatch(url, actor)
        bodies = [{"query": run["task"][:1000], "domain": run["domain"]} for run in tasks]
        for _ in range(2):  # the first pass warms the caches
            timings = {
                "Retrieval with examples": [watch.post("/retrieve", body) for body in bodies],
                "The same, without": [watch.post("/retrieve", body | {"examples": 0}) for body in bodies],
                "Retrieval from all domains": watch.retrievals(asked),
            }
    return timings


@click.command()
@click.argument("data_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--size", default=A_YEAR, show_default=True, help="How many runs are behind the large bank.")
@click.option("--rounds", default=3, show_default=True, help="How many turns each bank takes.")
def main(data_folder: Path, size: int, rounds: int) -> None:
    compare_sizes(learning, data_folder, rounds=rounds, sizes=(0, size))
    compare_sizes(retrieving, data_folder, rounds=rounds, sizes=(SIZES[0], size))


if __name__ == "__main__":
    main()
