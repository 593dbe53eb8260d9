"""Setting up the database at start-up, safely beside other processes that do the same."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import psycopg
from django import db
from django.core.management import call_command
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from psycopg import sql

from memories.errors import Unavailable
from reasoningbank.database.base import SESSION, is_pooled

SET_UP_LOCK = int.from_bytes(b"rbschema")
SET_DEFAULT = sql.SQL("ALTER ROLE CURRENT_USER IN DATABASE {} SET {} = {}")
LEAST_PGVECTOR = (0, 8)
PGVECTOR = """
    SELECT coalesce(installed_version, default_version) FROM pg_available_extensions WHERE name = 'vector'
"""


def bring_up_to_date() -> None:
    with connect() as probe:
        require_pgvector(probe)
    executor = MigrationExecutor(db.connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        with set_up_lock():
            _migrate()
    with connect() as probe:
        if is_pooled(probe):
            _tune_role(probe)
    from memories.lessons.upgrade import upgrade_banks

    upgrade_banks()


def require_pgvector(connection: psycopg.Connection) -> str:
    """Return the installed or available pgvector version. Raises Unavailable if it is missing or too old."""
    if not (found := connection.execute(PGVECTOR).fetchone()):
        raise Unavailable("The database server lacks pgvector: install version 0.8 or later.")
    version: str = found[0]
    if tuple(map(int, version.split(".")[:2])) < LEAST_PGVECTOR:
        raise Unavailable(
            f"pgvector {version} is too old: install 0.8 or later on the database server, "
            "and run ALTER EXTENSION vector UPDATE if the database has it already."
        )
    return version


@contextmanager
def set_up_lock() -> Iterator[None]:
    """An advisory lock that lets one process at a time set up this database.

    It is a transaction's, since behind a pooler a session's lock would stay with some other client.
    """
    with connect() as guard, guard.transaction():
        guard.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        while guard.execute("SELECT pg_try_advisory_xact_lock(%s)", [SET_UP_LOCK]).fetchone() != (True,):
            time.sleep(0.1)
        yield


def applied_migrations(connection: psycopg.Connection) -> list[tuple[str, str]]:
    if connection.execute("SELECT to_regclass('django_migrations')").fetchone() == (None,):
        return []
    return connection.execute("SELECT app, name FROM django_migrations").fetchall()


def unknown_migrations(applied: Iterable[tuple[str, str]]) -> set[tuple[str, str]]:
    """The applied migrations that this release lacks, which a later release must have applied."""
    ours = MigrationLoader(None).disk_migrations
    return set(applied).difference(ours, *(migration.replaces for migration in ours.values()))


def disconnect() -> None:
    """Close this process's connections and its pool. The next query opens new ones."""
    db.connection.close()
    db.connection.close_pool()  # type: ignore[attr-defined]


def connect() -> psycopg.Connection:
    """Connect directly, since the pool would report a wrong host or password only as a timeout."""
    connection = psycopg.connect(**db.connection.get_connection_params(), autocommit=True)
    connection.prepare_threshold = None  # it may go through a pooler
    return connection


def _tune_role(connection: psycopg.Connection) -> None:
    """Make SESSION our role's defaults in this database, for the sessions that a pooler opens later."""
    with connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock(%s)", [~SET_UP_LOCK])
        connection.execute("SELECT '[1]'::vector")  # until pgvector is loaded, its settings need a superuser
        [(database,)] = connection.execute("SELECT current_database()")
        for name, value in SESSION.items():
            connection.execute(SET_DEFAULT.format(sql.Identifier(database), sql.Identifier(name), value))


def _migrate() -> None:
    try:
        call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
    except db.ProgrammingError as error:
        if not isinstance(error.__cause__, psycopg.errors.InsufficientPrivilege):
            raise
        cause = error.__cause__.diag.message_primary
        raise Unavailable(f"The database user may not set up the schema: {cause}.") from error
