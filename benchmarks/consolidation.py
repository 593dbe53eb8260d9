"""Consolidating 20 new memories in a small and a large bank: `python -m benchmarks.consolidation DATA`."""

import time
from pathlib import Path

import click

from benchmarks.corpus import records
from benchmarks.large_bank import large_bank
from benchmarks.sizes import Timings, compare_sizes

NEW, ROUNDS = 20, 5


def measure(data_folder: Path, size: int) -> Timings:
    lessons = records(data_folder / "lessons" / "lessons.jsonl")
    seconds = []
    with large_bank(data_folder, size) as actor:
        from django.db import transaction

        from memories.lessons.adding import add_memories
        from memories.pipeline import workers
        from memories.schemas.inputs import NewMemory

        for start in range(0, NEW * ROUNDS, NEW):
            new = [NewMemory(**record.body | {"domain": "work.area1"}) for record in lessons[start:][:NEW]]
            with transaction.atomic():
                add_memories(actor, new)
                started = time.perf_counter()
                assert workers.work(seconds=600)
                seconds.append(time.perf_counter() - started)
                transaction.set_rollback(True)
    return {f"Consolidating {NEW}": seconds}


@click.command()
@click.argument("data_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data_folder: Path) -> None:
    compare_sizes(measure, data_folder)


if __name__ == "__main__":
    main()
