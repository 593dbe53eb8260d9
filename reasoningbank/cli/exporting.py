import gzip
import sys
from pathlib import Path

import click

from reasoningbank.cli.files import whole_file
from reasoningbank.cli.options import bank_option, operator_of
from reasoningbank.runtime.startup import needs_database

FORMATS = ["jsonl", "csv", "markdown", "skill", "lessons"]


@click.command()
@bank_option
@click.option("--format", "form", type=click.Choice(FORMATS), default="jsonl")
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), help="A file; for skills or lessons, a folder."
)
@needs_database
def export(bank: str, form: str, output: Path | None) -> None:
    """Export a bank. `jsonl` is complete, and `import` restores it."""
    from memories.transfer import exporting, folders
    from memories.transfer.skills import NO_SKILL

    actor = operator_of(bank)
    is_zip = output and output.suffix == ".zip"
    if form == "skill" and not is_zip:
        exporting.begin_export(actor, form)
        skills = folders.write_skills(actor.bank, output or Path("skills"))
        click.echo("\n".join(map(str, skills)) or NO_SKILL, err=not skills)
    elif form == "lessons" and not is_zip:
        exporting.begin_export(actor, form)
        for line in folders.write_lessons(actor.bank, output or Path("lessons")):
            click.echo(line, err=True)
    elif not output or str(output) == "-":
        sys.stdout.buffer.writelines(exporting.export(actor, form))
    else:
        with whole_file(output) as file:
            target = gzip.GzipFile(fileobj=file, mode="wb") if output.suffix == ".gz" else file
            with target:
                target.writelines(exporting.export(actor, form))
