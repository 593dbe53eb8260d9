"""The backup file: a zip of a manifest, the secret key and a dump in pg_dump's own format."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from pydantic import BaseModel

from memories.errors import Invalid, NotFound
from reasoningbank.backup import tools
from reasoningbank.database import schema

MANIFEST, SECRET_KEY, DUMP = "manifest.json", "secret-key", "database.dump"


class Manifest(BaseModel):
    format: Literal[1] = 1
    release: str
    taken_at: datetime
    postgres: int
    database_schema: str
    migrations: list[tuple[str, str]]


class Backup(NamedTuple):
    manifest: Manifest
    secret_key: str
    archive: ZipFile


def describe_database() -> Manifest:
    with schema.connect() as connection:
        if not (applied := schema.applied_migrations(connection)):
            raise NotFound("There is nothing to back up: check REASONINGBANK_HOME or the database's URL.")
        return Manifest(
            release=version("reasoningbank"),
            taken_at=datetime.now(UTC),
            postgres=tools.server_major(connection),
            database_schema=connection.execute("SELECT current_schema()").fetchall()[0][0],
            migrations=sorted(applied),
        )


def write_backup(file: BinaryIO) -> None:
    """Write a consistent snapshot, without blocking readers or writers."""
    manifest = describe_database()
    pg_dump = tools.folder_for(manifest.postgres) / "pg_dump"
    options = ("--format=custom", "--no-password", f'--schema="{manifest.database_schema}"')
    with ZipFile(file, "w") as archive:
        archive.writestr(SECRET_KEY, str(settings.SECRET_KEY))
        with (
            tools.running(pg_dump, *options, tools.database_option()) as dump,
            archive.open(DUMP, "w", force_zip64=True) as member,
        ):
            shutil.copyfileobj(dump, member)
        # The manifest goes last, so that the output of a failed dump is never a valid backup.
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))


@contextmanager
def open_backup(path: Path) -> Iterator[Backup]:
    """Open a backup and verify its checksums. Raises Invalid if it is damaged."""
    with path.open("rb") as file:
        try:
            archive = ZipFile(file)
            archive.getinfo(DUMP)
            if archive.testzip():
                raise BadZipFile
            manifest = Manifest.model_validate_json(archive.read(MANIFEST))
            secret_key = archive.read(SECRET_KEY).decode()
        except (BadZipFile, KeyError, ValueError, EOFError):
            raise Invalid(
                f"{path} is damaged, or is not a backup that this release reads. An export goes to `import`."
            ) from None
        yield Backup(manifest, secret_key, archive)
