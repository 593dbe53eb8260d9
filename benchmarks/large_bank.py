"""A bank of N memories and N runs, made once and kept: `python -m benchmarks.large_bank DATA_FOLDER N`.

Each size has a home of its own under `.cache/benchmarks/`, so that no table is shared between sizes. The
memories go through the product's own storing. The runs are 1,000 real ones, digested and then copied.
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

from benchmarks.corpus import Spliced, records, splice, vectors_of
from benchmarks.scratch import CACHE, installation
from memories.rules.text import digest
from reasoningbank.timing import Stopwatch

if TYPE_CHECKING:
    from memories.access.actors import Actor

BANK = "large"
BATCH = 1000
REAL_RUNS = 1000
MIGRATIONS = Path(__file__).resolve().parents[1] / "memories" / "migrations"

COPY_ROWS = """
    INSERT INTO {table} ({columns}) SELECT {columns} FROM (
        SELECT changed.*
        FROM {table} original, generate_series(1, %s) copy, jsonb_populate_record(original, {changes}) changed
    ) copies
"""
COLUMNS = """
    SELECT string_agg(quote_ident(column_name), ', ') FROM information_schema.columns
    WHERE table_name = %s AND is_generated = 'NEVER'
"""
_NEW_RUN = "md5({}::text || copy)::uuid"
COPIES = {
    "memories_trajectory": f"""jsonb_build_object('id', {_NEW_RUN.format("id")},
        'external_id', external_id || '/' || copy, 'task_id', task_id || '/' || copy,
        'started_at', now() - random() * interval '365 days')""",
    "memories_recording": f"""jsonb_build_object('trajectory_id', {_NEW_RUN.format("trajectory_id")},
        'data', '{{"steps": []}}'::jsonb, 'features', '{{}}'::jsonb)""",
    "memories_reading": f"jsonb_build_object('trajectory_id', {_NEW_RUN.format('trajectory_id')})",
    **{
        f"memories_{table}": f"""jsonb_build_object(
            'id', {_NEW_RUN.format("id")}, 'trajectory_id', {_NEW_RUN.format("trajectory_id")})"""
        for table in ("verdict", "finding", "retrieval")
    },
}
# One receipt a run, in an experiment that holds out a quarter of the tasks.
EXPERIMENT = """
    UPDATE memories_retrieval r SET task_id = t.task_id, created_at = t.started_at,
        arm = CASE WHEN md5(t.task_id) < '4' THEN 'holdout' ELSE 'memory' END,
        memory_ids = array(SELECT id FROM memories_memory WHERE md5(t.task_id) >= '4' LIMIT 2)
    FROM memories_trajectory t WHERE t.id = r.trajectory_id;
    UPDATE memories_trajectory SET aided = true WHERE md5(task_id) >= '4'
"""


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


def _fill(actor: "Actor", data_folder: Path, size: int) -> None:
    from django.db import connection

    from memories.embedding import spaces

    click.echo(f"Making the bank of {size:,}; it is kept for later benchmarks.", err=True)
    _add_runs(actor, data_folder, size)
    with connection.cursor() as cursor:
        cursor.execute("SELECT indexname FROM pg_indexes WHERE indexdef LIKE '%%USING hnsw%%'")
        for (index,) in cursor.fetchall():
            cursor.execute(f"DROP INDEX {index}")  # building one is quicker than growing it
        _add_memories(actor, splice(data_folder, size))
        cursor.execute("SET maintenance_work_mem = '1GB'")
        spaces.prepare()
        cursor.execute("VACUUM ANALYZE")


def _add_runs(actor: "Actor", data_folder: Path, size: int) -> None:
    from django.db import connection, transaction
    from django.utils import timezone

    from memories.ingest.runs import record_run
    from memories.models import Mining, Retrieval
    from memories.outcomes.task_means import store_means
    from memories.pipeline import workers
    from memories.schemas.inputs import NewRun

    for record in random.Random(0).sample(records(data_folder / "runs"), REAL_RUNS):
        run = NewRun(**record.body)
        asked = {"query": run.task[:200], "domain": run.domain, "task_id": run.task_id, "agent": run.agent}
        run.retrieval_ids = [Retrieval.objects.create(**actor.stamp, **asked).id]
        record_run(actor, run)
    while workers.work(seconds=60):
        pass
    with transaction.atomic(), connection.cursor() as cursor:
        for table, changes in COPIES.items():
            cursor.execute(COLUMNS, [table])
            statement = COPY_ROWS.format(table=table, columns=cursor.fetchone()[0], changes=changes)
            cursor.execute(statement, [size // REAL_RUNS - 1])
        cursor.execute(EXPERIMENT)
        store_means(Retrieval.of(actor.bank))
    Mining.objects.update(status="queued", due_at=timezone.now())
    workers.work(seconds=600)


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
            memory.examined = True
            drafts.append(memory)
        with writing(actor.bank):
            tasks = store_tasks(actor.bank, keys, vectors)
            Source.objects.bulk_create(
                Source(**actor.stamp, memory=memory, source_task=tasks[key])
                for (memory, _), key in zip(store_drafts(actor, drafts, vectors), keys, strict=True)
            )


@click.command()
@click.argument("data_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("size", type=click.IntRange(REAL_RUNS))
def main(data_folder: Path, size: int) -> None:
    with large_bank(data_folder, size):
        click.echo(f"The bank of {size:,} is ready.")


if __name__ == "__main__":
    main()
