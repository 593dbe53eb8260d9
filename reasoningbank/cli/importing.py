from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from reasoningbank.cli.options import bank_option, operator_of
from reasoningbank.cli.working import progress_bar, work_off
from reasoningbank.runtime.startup import needs_database

if TYPE_CHECKING:
    from rich.progress import Progress

    from memories.access.actors import Actor
    from memories.formats.records import Refused
    from memories.transfer.importing import File
    from memories.transfer.reports import ImportOptions, Result


@click.command("import")
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
@bank_option
@click.option("--domain", default="", help="For the records that name none.")
@click.option("--encoding", default="", help="Such as windows-1254. By default, a table's is guessed.")
@click.option(
    "--update", is_flag=True, help="Revise each lesson whose key is known, if its file has changed."
)
@click.option("--retire-missing", is_flag=True, help="With --update: retire the lessons that PATH has lost.")
@click.option("--always", is_flag=True, help="Make the lessons standing rules.")
@click.option(
    "--source", default="", metavar="NAME", help="What PATH is known by. By default, its last part."
)
@click.option("--dry-run", is_flag=True, help="Change nothing, and print what would change.")
@click.option("--json", "as_json", is_flag=True, help="Print each run or memory as a line of JSON.")
@click.option("--wait", is_flag=True, help="Return when the runs are digested, and help with that.")
@needs_database
def import_files(paths: tuple[Path, ...], bank: str, as_json: bool, wait: bool, **given: object) -> None:
    """Bring in runs and memories from files or folders, gzipped or not."""
    from memories.embedding import spaces
    from memories.formats.folders import walk
    from memories.schemas.inputs import parse
    from memories.transfer.reports import ImportOptions

    actor, options, files = operator_of(bank), parse(ImportOptions, given), list(walk(paths))
    if not files and not options.retire_missing:
        raise click.ClickException(f"There are no files in {', '.join(map(str, paths))}.")
    if (options.source or options.retire_missing) and len(paths) > 1:
        raise click.ClickException("--source and --retire-missing take one folder or file at a time.")
    spaces.prepare()
    tally: Counter[str] = Counter()
    with progress_bar() as progress:
        progress.add_task("Importing", total=sum(file.stat().st_size for file in files))
        for path in paths:
            own = [file for file in files if file.is_relative_to(path)]
            files = [file for file in files if not file.is_relative_to(path)]
            is_namesake = sum(other.name == path.name for other in paths) > 1
            named = options.model_copy(update={"source": str(path)}) if is_namesake else options
            for result in _import(actor, path, own, named, progress):
                tally[_tell(result, as_json=as_json, dry_run=options.dry_run)] += 1
    click.echo(_summary(tally, options), err=True)
    if wait and not options.dry_run:
        work_off(actor.bank)
    elif tally["runs"] and not options.dry_run:
        click.echo("The server's workers digest the runs; `reasoningbank status` shows how far.", err=True)
    if tally["refused"]:
        raise SystemExit(1)


def _import(
    actor: "Actor", path: Path, files: list[Path], options: "ImportOptions", progress: "Progress"
) -> Iterator["Result"]:
    from memories.formats.records import Refused
    from memories.transfer import importing

    opened = _opened(path, files, progress)
    if path.is_dir():
        yield from importing.import_files(actor, path.resolve().name, opened, options)
        return
    for file in opened:
        yield from (
            [file]
            if isinstance(file, Refused)
            else importing.import_file(actor, file.place, file.data, options)
        )


def _opened(path: Path, files: list[Path], progress: "Progress") -> Iterator["File | Refused"]:
    from memories.formats.records import Refused
    from memories.transfer.importing import File

    for file in files:
        try:
            data = file.open("rb")
        except OSError as error:
            yield Refused(str(file), str(error.strerror))
            continue
        with data, progress.wrap_file(data, task_id=progress.task_ids[0]) as watched:
            yield File(str(file), file.relative_to(path).as_posix(), watched)


def _tell(result: "Result", *, as_json: bool, dry_run: bool) -> str:
    """Print what there is to say of a result, and return what it counts as."""
    from memories.formats.records import Note, Refused
    from memories.models import Memory
    from memories.schemas.outputs import MemoryOut, show_run
    from memories.transfer.reports import Change

    match result:
        case Refused():
            click.echo(f"{result.place}: {result.reason}", err=True)
            return "refused"
        case Note():
            click.echo(result.text, err=True)
            return "notes"
        case Change():
            if dry_run or result.action != "added":
                click.echo(result.model_dump_json() if dry_run and as_json else str(result), err=not dry_run)
            return result.action
    row = result.row
    if as_json and not dry_run:
        click.echo((MemoryOut.of(row) if isinstance(row, Memory) else show_run(row)).model_dump_json())
    return "unchanged" if not result.changed else "memories" if isinstance(row, Memory) else "runs"


def _summary(tally: Counter[str], options: "ImportOptions") -> str:
    taken = (
        f"Runs taken: {tally['runs']:,}. Memories taken: {tally['memories']:,}. "
        f"Already there: {tally['unchanged']:,}. Refused: {tally['refused']:,}."
    )
    if options.update:
        taken += f" Revised: {tally['revised'] + tally['restored']:,}. Retired: {tally['retired']:,}."
    return f"This was a dry run, and nothing was changed. {taken}" if options.dry_run else taken
