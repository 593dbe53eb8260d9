"""Putting a backup in place of the database, in one transaction."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
from django.conf import settings

from memories.errors import Conflict
from reasoningbank.backup import tools
from reasoningbank.backup.archive import DUMP, Backup, Manifest
from reasoningbank.database import schema
from reasoningbank.home import make_folder, replace_secret_key

TABLES = "SELECT format('%I.%I', schemaname, tablename) FROM pg_tables WHERE schemaname = current_schema()"
OTHERS = """
    SELECT 1 FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid()
      AND application_name = current_setting('application_name')
"""


def restore(backup: Backup, *, force: bool) -> None:
    """Restore the backup atomically, then migrate it if it is from an earlier release."""
    with schema.connect() as connection:
        _check_fit(backup.manifest, connection)
        if connection.execute(OTHERS).fetchone():
            raise Conflict("A server, a worker or another command is using this database: stop it first.")
        with schema.set_up_lock():
            tables = [name for (name,) in connection.execute(TABLES)]
            if tables and not force:
                raise Conflict("This database is not empty. Add --force to replace all that it holds.")
            _load(backup, tools.folder_for(tools.server_major(connection)), in_place_of=tables)
            replace_secret_key(settings.HOME, backup.secret_key)
    schema.bring_up_to_date()


def _check_fit(manifest: Manifest, connection: psycopg.Connection) -> None:
    schema.require_pgvector(connection)
    if schema.unknown_migrations(manifest.migrations):
        raise Conflict(f"This backup is from a later release ({manifest.release}): upgrade first.")
    if manifest.postgres > tools.server_major(connection):
        raise Conflict(f"This backup needs Postgres {manifest.postgres} or later.")
    if connection.execute("SELECT current_schema()").fetchone() != (manifest.database_schema,):
        raise Conflict(f"This backup needs {manifest.database_schema} to be first on the search path.")


def _load(backup: Backup, programs: Path, *, in_place_of: list[str]) -> None:
    """Pipe pg_restore into psql. COMMIT is sent only on success, or psql would commit a partial dump."""
    opening = ["BEGIN", "CREATE EXTENSION IF NOT EXISTS vector"]
    opening += [f"DROP TABLE {table} CASCADE" for table in in_place_of]
    reading = ["--clean", "--if-exists", "--no-owner", "--no-privileges", "--file=-"]
    reading.append(f"--schema={backup.manifest.database_schema}")
    writing = ["--no-psqlrc", "--no-password", "--quiet", "--set=ON_ERROR_STOP=1", tools.database_option()]
    with (
        TemporaryDirectory(prefix="restore-", dir=make_folder(settings.HOME)) as scratch,
        tools.running(programs / "psql", *writing, feed=True) as psql,
    ):
        psql.write("".join(f"{statement};\n" for statement in opening).encode())
        with tools.running(
            programs / "pg_restore", *reading, backup.archive.extract(DUMP, scratch)
        ) as script:
            shutil.copyfileobj(script, psql)
        psql.write(b"\nANALYZE;\nCOMMIT;\n")
