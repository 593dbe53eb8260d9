from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from reasoningbank.cli.options import bank_option, operator_of
from reasoningbank.cli.working import progress_bar, work_off
from reasoningbank.runtime.startup import needs_database

if TYPE_CHECKING:
    from memories.access.actors import Actor
    from memories.transfer.importing import ImportOptions, Result


@click.command("import")
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
@bank_option
@click.option("--domain", default="", help="For the records that name none.")
@click.option("--encoding", default="", help="Such as windows-1254. By default, a table's is guessed.")
@click.option("--json", "as_json", is_flag=True, help="Print each run or memory as a line of JSON.")
@click.option("--wait", is_flag=True, help="Return when the runs are digested, and help with that.")
@needs_database
def import_files(paths: tuple[Path, ...], bank: str, as_json: bool, wait: bool, **options: str) -> None:
    """Bring in runs and memories from files or folders, gzipped or not."""
    from memories.embedding import spaces
    from memories.formats.folders import walk
    from memories.formats.records import Note, Refused
    from memories.models import Memory
    from memories.schemas.inputs import parse
    from memories.schemas.outputs import MemoryOut, show_run
    from memories.transfer.importing import ImportOptions

    actor, files = operator_of(bank), list(walk(paths))
    if not files:
        raise click.ClickException(f"There are no files in {', '.join(map(str, paths))}.")
    spaces.prepare()
    tally: Counter[str] = Counter()
    for result in _import(actor, files, parse(ImportOptions, options)):
        if isinstance(result, Refused):
            tally["refused"] += 1
            click.echo(f"{result.place}: {result.reason}", err=True)
            continue
        if isinstance(result, Note):
            click.echo(result.text, err=True)
            continue
        row = result.row
        tally["unchanged" if not result.changed else "memories" if isinstance(row, Memory) else "runs"] += 1
        if as_json:
            click.echo((MemoryOut.of(row) if isinstance(row, Memory) else show_run(row)).model_dump_json())
    click.echo(_summary(tally), err=True)
    if wait:
        work_off(actor.bank)
    elif tally["runs"]:
        click.echo("The server's workers digest the runs; `reasoningbank status` shows how far.", err=True)
    if tally["refused"]:
        raise SystemExit(1)


def _import(actor: "Actor", files: list[Path], options: "ImportOptions") -> Iterator["Result"]:
    from memories.formats.records import Refused
    from memories.transfer.importing import import_file

    with progress_bar() as progress:
        bar, done = progress.add_task("Importing", total=sum(file.stat().st_size for file in files)), 0
        for file in files:
            try:
                data = file.open("rb")
            except OSError as error:
                yield Refused(str(file), str(error.strerror))
                continue
            with data:
                for result in import_file(actor, str(file), data, options):
                    progress.update(bar, completed=done + (data.tell() if data.seekable() else 0))
                    yield result
            done += file.stat().st_size


def _summary(tally: Counter[str]) -> str:
    return (
        f"Runs taken: {tally['runs']:,}. Memories taken: {tally['memories']:,}. "
        f"Already there: {tally['unchanged']:,}. Refused: {tally['refused']:,}."
    )
