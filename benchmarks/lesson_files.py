"""Lessons after a trip through files: `python -m benchmarks.lesson_files DATA_FOLDER`."""

import tempfile
from pathlib import Path

import click

from benchmarks.corpus import queries
from benchmarks.scratch import installation, running


def _command(*arguments: str) -> None:
    with running(*arguments) as process:
        assert process.wait() == 0, arguments


def _served(bank: str, asked: list[str]) -> list[list[tuple[str, str]]]:
    from memories.access.actors import Actor
    from memories.access.banks import find_bank
    from memories.retrieve.stage import retrieve
    from memories.schemas.inputs import Query

    actor = Actor.operator(find_bank(bank))
    answers = (retrieve(actor, Query(query=query)) for query in asked)
    return [[(item.memory.title, item.memory.content) for item in answer.served] for answer in answers]


def _exported(bank: str, folder: Path) -> dict[Path, bytes]:
    _command("export", "--bank", bank, "--format", "lessons", "-o", str(folder))
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.md")}


@click.command()
@click.argument("data_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data_folder: Path) -> None:
    asked = queries(data_folder)
    with installation(), tempfile.TemporaryDirectory() as scratch:
        first, again, copied = (Path(scratch, name) for name in ("first", "again", "copied"))
        for bank in ("one", "other"):
            _command("bank", "create", bank)
        _command("import", str(data_folder / "lessons" / "lessons.jsonl"), "--bank", "one")
        files = _exported("one", first)
        _command("import", str(first), "--bank", "other")
        pairs = list(zip(_served("one", asked), _served("other", asked), strict=True))
        alike, in_order = sum(set(a) == set(b) for a, b in pairs), sum(a == b for a, b in pairs)
        click.echo(
            f"Of {len(asked)} queries, {alike} get the same lessons, and {in_order} in the same order."
        )
        for bank, folder in (("one", again), ("other", copied)):
            differing = files.items() ^ _exported(bank, folder).items()
            click.echo(
                f"Files that differ when {bank} is exported after use: {len(differing)} of {len(files)}."
            )


if __name__ == "__main__":
    main()
