"""The formats that a bank can be exported in."""

from collections.abc import Callable, Iterator
from tempfile import TemporaryFile
from typing import Literal, NamedTuple

from django.http import FileResponse

from memories.access import audit
from memories.access.actors import Actor
from memories.models import Bank
from memories.transfer.documents import csv_lines, markdown_lines
from memories.transfer.skills import skills_archive
from memories.transfer.whole_bank import export_lines

FormName = Literal["jsonl", "csv", "markdown", "skill"]


class Form(NamedTuple):
    write: Callable[[Bank], Iterator[bytes]]
    suffix: str
    media_type: str


FORMS: dict[str, Form] = {
    "jsonl": Form(export_lines, ".jsonl", "application/x-ndjson"),
    "csv": Form(csv_lines, ".csv", "text/csv; charset=utf-8"),
    "markdown": Form(markdown_lines, ".md", "text/markdown; charset=utf-8"),
    "skill": Form(skills_archive, "-skills.zip", "application/zip"),
}


def export(actor: Actor, form: str) -> Iterator[bytes]:
    actor.bank.require_whole()
    audit.record(actor, "bank.exported", actor.bank, format=form)
    return FORMS[form].write(actor.bank)


def download(actor: Actor, form: str) -> FileResponse:
    """Export via a temporary file, so that a slow client holds no transaction and gets no partial file."""
    file = TemporaryFile()  # noqa: SIM115 - the response closes it
    file.writelines(export(actor, form))
    file.seek(0)
    _, suffix, media_type = FORMS[form]
    return FileResponse(file, as_attachment=True, filename=actor.bank.name + suffix, content_type=media_type)
