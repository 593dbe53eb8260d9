import gzip
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from reasoningbank.cli.files import whole_file
from reasoningbank.cli.options import bank_option, operator_of
from reasoningbank.runtime.startup import needs_database

if TYPE_CHECKING:
    from memories.access.actors import Actor


@click.command()
@bank_option
@click.option("--format", "form", type=click.Choice(["jsonl", "csv", "markdown", "skill"]), default="jsonl")
@click.option("-o", "--output", type=click.Path(path_type=Path), help="A file; for skills, a folder.")
@needs_database
def export(bank: str, form: str, output: Path | None) -> None:
    """Export a bank. `jsonl` is complete, and `import` restores it."""
    from memories.transfer import exporting

    actor = operator_of(bank)
    if form == "skill" and not (output and output.suffix == ".zip"):
        _write_skills(actor, output or Path("skills"))
    elif not output or str(output) == "-":
        sys.stdout.buffer.writelines(exporting.export(actor, form))
    else:
        with whole_file(output) as file:
            target = gzip.GzipFile(fileobj=file, mode="wb") if output.suffix == ".gz" else file
            with target:
                target.writelines(exporting.export(actor, form))


def _write_skills(actor: "Actor", folder: Path) -> None:
    from memories.access import audit
    from memories.transfer.skills import OVERFLOW, skill_files

    audit.record(actor, "bank.exported", actor.bank, format="skill")
    files = {folder / path: text for path, text in skill_files(actor.bank)}
    skills = [path.parent for path in files if path.name == "SKILL.md"]
    for skill in skills:
        (skill / OVERFLOW).unlink(missing_ok=True)
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    click.echo(
        "\n".join(map(str, skills)) or "No lesson is trusted yet, so there is no skill.", err=not skills
    )
