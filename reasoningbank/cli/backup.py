"""The `backup` and `restore` commands. Neither migrates first, so they work on either side of an upgrade."""

import os
import sys
from datetime import UTC, datetime
from pathlib import Path

import click

from reasoningbank.cli.files import whole_file
from reasoningbank.runtime.startup import runtime


@click.command()
@click.argument("path", type=click.Path(path_type=Path), required=False)
@click.option("-o", "--output", type=click.Path(path_type=Path), help="The same as PATH.")
def backup(path: Path | None, output: Path | None) -> None:
    """Save all banks, keys and accounts. The server can keep running.

    PATH is a file, a folder for a dated file, or - for standard output. It is the current folder by default.
    """
    if path and output:
        raise click.UsageError("Give PATH or --output, not both.")
    target = path or output or Path()
    with runtime(apps=False):
        from reasoningbank.backup.archive import write_backup

        if str(target) == "-":
            write_backup(sys.stdout.buffer)
            return
        if target.is_dir():
            target /= f"reasoningbank-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.zip"
        with whole_file(target) as file:
            write_backup(file)
            file.flush()
            if Path(file.name).is_file():
                os.fsync(file.fileno())
    click.echo(target)


@click.command()
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--force", is_flag=True, help="Replace all that the database holds.")
def restore(path: Path, force: bool) -> None:
    """Bring back a backup. Stop the server first."""
    with runtime(apps=False):
        import django
        from django.conf import settings

        from reasoningbank.backup import archive, restoring

        django.setup()
        with archive.open_backup(path) as saved:
            restoring.restore(saved, force=force)
        click.echo(f"Restored the backup of {saved.manifest.taken_at:%Y-%m-%d %H:%M} UTC.", err=True)
        if str(settings.SECRET_KEY) != saved.secret_key:
            click.echo(
                "REASONINGBANK_SECRET_KEY is not the backup's, so people must sign in again.", err=True
            )
