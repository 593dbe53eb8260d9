"""A bank with N runs behind it, made once and kept: `python -m benchmarks.large_bank DATA_FOLDER N`.

Each size has a home of its own under `.cache/benchmarks/`, so that no table is shared between sizes. It has N
memories too, up to 100,000, which go through the product's own storing. The runs are 1,000 real ones,
digested and then copied by `benchmarks.history`.
"""

import random
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click

from benchmarks import real_runs
from benchmarks.corpus import Spliced, splice, vectors_of
from benchmarks.real_runs import Run, read_runs
from benchmarks.scratch import CACHE, installation
from memories.rules.text import digest
from reasoningbank.timing import Stopwatch

if TYPE_CHECKING:
    from memories.access.actors import Actor

BANK, MODEL = "large", "model-a"
BATCH = 1000
REAL_RUNS, MOST_MEMORIES = 1000, 100_000
MIGRATIONS = Path(__file__).resolve().parents[1] / "memories" / "migrations"


@contextmanager
def large_bank(data_folder: Path, size: int) -> Iterator["Actor"]:
    """Django, set up on the kept bank. It is made anew when the migrations are no longer those it had."""
    home = CACHE / "benchmarks" / f"bank-{size}"
    stamp = home.with_suffix(".migrations")
    present = {digest(file.read_text()) for file in MIGRATIONS.glob("0*.py")}
    is_kept = stamp.exists() and set(stamp.read_text().split()) <= present
    if not is_kept:
        stamp.unlink(missing_ok=True)
        shutil.rmtree(home, ignore_errors=True)
    with installation(home):
        from memories.access.actors import Actor
        from memories.access.banks import create_bank, find_bank

        if not is_kept:
            _fill(Actor.operator(create_bank(BANK)), data_folder, size)
            stamp.write_text("\n".join(present))
        _clear_timed_receipts()
        yield Actor.operator(find_bank(BANK))


@contextmanager
def scratch_bank() -> Iterator["Actor"]:
    """A second bank beside the kept one, for what a benchmark writes."""
    from django.db import connection

    from memories.access.actors import Actor
    from memories.access.banks import create_bank
    from memories.access.removal import delete_bank

    bank = create_bank(f"scratch-{uuid.uuid4().hex[:8]}")
    try:
        yield Actor.operator(bank)
    finally:
        delete_bank(bank.name)
        connection.cursor().execute("VACUUM ANALYZE")


def stopwatch(url: str, actor: "Actor") -> Stopwatch:
    from memories.access.keys import create_key

    return Stopwatch(url, create_key(actor, role="agent")[1])


def _clear_timed_receipts() -> None:
    """Those that earlier benchmarks left would make the bank larger than its name says."""
    from django.db import connection

    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM memories_retrieval WHERE trajectory_id IS NULL")
        if cursor.rowcount:
            cursor.execute("VACUUM ANALYZE memories_retrieval")


def seen_and_unseen(data_folder: Path) -> tuple[list[Run], list[Run]]:
    """Those that the bank is made from, and those that it has not seen."""
    runs = [
        run | {"model": (MODEL, "model-b")[number % 2]} for number, run in enumerate(read_runs(data_folder))
    ]
    return runs[:REAL_RUNS], runs[REAL_RUNS:]


def _fill(actor: "Actor", data_folder: Path, size: int) -> None:
    from django.db import connection
    from django.utils import timezone

    from benchmarks.history import add_history
    from memories.embedding import spaces
    from memories.models import Mining
    from memories.pipeline import workers

    click.echo(f"Making the bank of {size:,}; it is kept for later benchmarks.", err=True)
    real_runs.digest(actor, seen_and_unseen(data_folder)[0])
    with connection.cursor() as cursor:
        cursor.execute("SELECT indexname FROM pg_indexes WHERE indexdef LIKE '%%USING hnsw%%'")
        for (index,) in cursor.fetchall():
            cursor.execute(f"DROP INDEX {index}")  # building one is quicker than growing it
        _add_memories(actor, splice(data_folder, min(size, MOST_MEMORIES)))
        cursor.execute("SET maintenance_work_mem = '1GB'")
        spaces.prepare()
        add_history(actor.bank, size - REAL_RUNS)
        Mining.objects.update(status="queued", due_at=timezone.now())
        workers.work(seconds=600)
        cursor.execute("VACUUM ANALYZE")


def _add_memories(actor: "Actor", lessons: list[Spliced]) -> None:
    from django.utils import timezone

    from memories.db.locks import writing
    from memories.embedding.store import Vectors
    from memories.lessons.adding import draft, store_drafts
    from memories.lessons.source_tasks import store_tasks, task_key
    from memories.models import Source
    from memories.schemas.inputs import Lesson

    vectors = Vectors()
    vectors.update(vectors_of(list(dict.fromkeys(lesson.task for lesson in lessons))))
    vectors.update(vectors_of([f"{lesson.title}\n{lesson.content}" for lesson in lessons]))
    chance = random.Random(0)
    for start in range(0, len(lessons), BATCH):
        batch = lessons[start : start + BATCH]
        keys = [task_key(lesson.domain, lesson.task) for lesson in batch]
        drafts = []
        for lesson in batch:
            wording = Lesson.model_construct(title=lesson.title, content=lesson.content)
            memory = draft(actor, wording, origin="agent", domain=lesson.domain)
            memory.created_at = memory.supported_at = timezone.now() - timedelta(days=chance.uniform(0, 365))
            memory.examined, memory.source_count = True, 1
            drafts.append(memory)
        with writing(actor.bank):
            tasks = store_tasks(actor.bank, keys, vectors)
            Source.objects.bulk_create(
                Source(**actor.stamp, memory=memory, source_task=tasks[key])
                for (memory, _), key in zip(store_drafts(actor, drafts, vectors), keys, strict=True)
            )


@click.command()
@click.argument("data_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("size", type=click.IntRange(2 * REAL_RUNS))
def main(data_folder: Path, size: int) -> None:
    with large_bank(data_folder, size):
        click.echo(f"The bank of {size:,} is ready.")


if __name__ == "__main__":
    main()
