"""A year of traffic, made by SQL from a bank's digested runs and its lessons.

Each of the runs is copied many times, with its verdicts, findings, sources, words for search and audit line.
Every copy has a receipt, in an experiment, and each memory that it showed has an outcome. Use is skewed:
a tenth of the runs meet the commonest error and are shown its lesson, the other lessons are shown by Zipf's
law, and half of the runs repeat one of the original tasks.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

from memories.db import tallies
from memories.db.locks import writing
from memories.models import Bank, Memory, Outcome, Retrieval
from memories.outcomes import figures
from memories.outcomes.task_means import store_means

COPIES = """
    CREATE TEMPORARY TABLE copies ON COMMIT DROP AS
    WITH kinds AS (
        SELECT array_agg(id ORDER BY external_id) FILTER (WHERE meets_it) AS hot,
            array_agg(id ORDER BY external_id) FILTER (WHERE NOT meets_it) AS others
        FROM (
            SELECT *, id IN (SELECT trajectory_id FROM memories_source WHERE memory_id = %(hot)s) AS meets_it
            FROM memories_trajectory
        ) runs
    ), lessons AS (
        SELECT row_number() OVER (ORDER BY digest) AS rank, id FROM memories_memory WHERE origin = 'agent'
    )
    SELECT n, gen_random_uuid() AS run, gen_random_uuid() AS receipt, t.id AS original, task,
        t.external_id || '/' || n AS name, md5(task) < '19' AND n %% 10 > 0 AS held_out,
        began - interval '365 days' * (1 - (n - 1.0) / %(runs)s) AS at,
        array_remove(ARRAY[lessons.id, CASE WHEN n %% 10 = 0 THEN %(hot)s::uuid END], NULL) AS shown
    FROM (
        SELECT n, floor(power((SELECT count(*) FROM lessons), random())) AS rank, CASE
            WHEN n %% 10 = 0 THEN hot[1 + n / 10 %% cardinality(hot)]
            ELSE others[1 + (n - n / 10) %% cardinality(others)]
        END AS id FROM kinds, generate_series(1, %(runs)s) n
    ) drawn JOIN lessons USING (rank) JOIN (
        SELECT id, external_id, task_id FROM memories_trajectory
    ) t ON t.id = drawn.id,
    (SELECT min(created_at) FROM memories_trajectory) first(began),
    LATERAL (SELECT task_id || CASE WHEN md5(n::text) < '8' THEN '' ELSE '/' || n END) named(task)
    ORDER BY n;
    ANALYZE copies
"""
COLUMNS = """
    SELECT column_name FROM information_schema.columns WHERE table_name = %s AND is_generated = 'NEVER'
"""
COPY = "INSERT INTO {table} ({columns}) SELECT {values} FROM copies JOIN {table} o ON {on} ORDER BY n"
_OF_THE_RUN = {"id": "gen_random_uuid()", "trajectory_id": "run", "created_at": "at"}
_ITS = "o.trajectory_id = original"
# For each table, which of its rows are copied, and what differs in the copy.
COPIED = {
    "memories_trajectory": (
        "o.id = original",
        {"id": "run", "external_id": "name", "task_id": "copies.task", "aided": "NOT held_out"}
        | dict.fromkeys(("created_at", "started_at", "finished_at", "due_at"), "at"),
    ),
    # Only the latest runs' features and facts are ever read, and a transcript only when its run is opened.
    "memories_recording": (
        _ITS,
        {"trajectory_id": "run", "data": "'{\"steps\": []}'", "insights": "'[]'"}
        | {"features": "CASE WHEN n > %(runs)s - 30000 THEN features ELSE '{}' END"},
    ),
    "memories_reading": (
        _ITS,
        {"trajectory_id": "run", "facts": "CASE WHEN n > %(runs)s - 100000 THEN facts ELSE '[]' END"},
    ),
    "memories_verdict": (_ITS, _OF_THE_RUN),
    "memories_finding": (_ITS, _OF_THE_RUN | {"run_task": "NULL", "fix": "NULL"}),
    "memories_source": (_ITS, _OF_THE_RUN),
    "memories_event": (
        "o.target_id = original",
        {"id": "gen_random_uuid()", "target_id": "run", "created_at": "at"},
    ),
    # A task that keeps coming back gains an example a month.
    "memories_memory": (
        f"{_ITS} AND n %% greatest(%(runs)s / 12, 1) < 1000",
        _OF_THE_RUN | {"digest": "'example ' || run", "supported_at": "at"},
    ),
}
USES = """
    INSERT INTO memories_retrieval (
        id, bank_id, created_at, author, query, trigger, domain, agent, task_id, external_id, subject,
        memory_ids, arm, experiment, trajectory_id, outcome, reported, baseline
    )
    SELECT receipt, bank_id, at, author, left(t.task, 200), 'task', domain, agent, copies.task, name, '',
        CASE WHEN held_out THEN '{}' ELSE shown END, CASE WHEN held_out THEN 'holdout' ELSE 'memory' END,
        0, run, outcome, false, 0.5
    FROM copies JOIN memories_trajectory t ON t.id = original ORDER BY n;

    INSERT INTO memories_outcome (
        id, bank_id, created_at, author, memory_id, trajectory_id, retrieval_id, trial, task, success,
        impact, verdict_confidence, baseline, description, context, occurred_at
    )
    SELECT gen_random_uuid(), bank_id, at, author, unnest(shown), run, receipt, 'external:' || name,
        'task:' || copies.task, outcome = 'success', 1, 1, 0.5, '', '', at
    FROM copies JOIN memories_trajectory t ON t.id = original WHERE NOT held_out ORDER BY n;

    UPDATE memories_memory m SET source_count = counted FROM (
        SELECT memory_id, count(*) AS counted FROM memories_source WHERE NOT withdrawn GROUP BY memory_id
    ) sources WHERE memory_id = m.id AND source_count <> counted
"""
INDEXES = """
    SELECT indexname, indexdef FROM pg_indexes
    WHERE tablename = ANY(%s) AND indexdef NOT LIKE 'CREATE UNIQUE %%'
"""


def busiest_lesson(bank: Bank) -> Memory:
    """The lesson of the error that the most runs met."""
    return Memory.of(bank).exclude(error="").filter(status="active").latest("source_count", "signature")


def add_history(bank: Bank, runs: int) -> None:
    asked = {"runs": runs, "hot": busiest_lesson(bank).id}
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(COPIES, asked)
        with _in_bulk([*COPIED, "memories_retrieval", "memories_outcome"]):
            for table, (on, changes) in COPIED.items():
                cursor.execute(COLUMNS, [table])
                values = {name: changes.get(name, f'o."{name}"') for (name,) in cursor.fetchall()}
                names = ", ".join(f'"{name}"' for name in values)
                cursor.execute(
                    COPY.format(table=table, columns=names, values=", ".join(values.values()), on=on), asked
                )
            cursor.execute(USES)
    connection.cursor().execute("ANALYZE")
    _keep_books(bank)


@contextmanager
def _in_bulk(tables: list[str]) -> Iterator[None]:
    """Without triggers or checks of foreign keys, and with indexes built afterwards, which is far quicker."""
    with connection.cursor() as cursor:
        cursor.execute(INDEXES, [tables])
        indexes = dict(cursor.fetchall())
        cursor.execute(f"DROP INDEX {', '.join(indexes)}; SET LOCAL session_replication_role = replica")
        yield
        cursor.execute("SET LOCAL session_replication_role = DEFAULT; SET LOCAL maintenance_work_mem = '1GB'")
        for definition in indexes.values():
            cursor.execute(definition)


def _keep_books(bank: Bank) -> None:
    """Make the tallies and figures as an upgrade would."""
    with writing(bank):
        store_means(Retrieval.of(bank))
        tallies.count_again(bank)
        figures.enter_all(bank.id)
        figures.age(Outcome.of(bank).values_list("memory", flat=True).distinct())
    tallies.fold()
