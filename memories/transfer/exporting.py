"""The formats that a bank can be exported in."""

from collections.abc import Callable, Iterable, Iterator
from io import BytesIO
from tempfile import TemporaryFile
from typing import Literal, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.http import FileResponse

from memories.access import audit
from memories.access.actors import Actor
from memories.models import Bank
from memories.transfer.documents import csv_lines, markdown_lines
from memories.transfer.lesson_files import active_files, note_export
from memories.transfer.skills import skill_files
from memories.transfer.whole_bank import export_lines

FormName = Literal["jsonl", "csv", "markdown", "skill", "lessons"]


class Form(NamedTuple):
    write: Callable[[Bank], Iterator[bytes]]
    suffix: str
    media_type: str


def _zipped(files: Iterable[tuple[str, str]]) -> Iterator[bytes]:
    """The files have no dates, so that the same files make the same zip."""
    archive = BytesIO()
    with ZipFile(archive, "w") as members:
        for path, text in files:
            member = ZipInfo(path)
            member.external_attr = 0o644 << 16
            members.writestr(member, text, ZIP_DEFLATED)
    yield archive.getvalue()


def _lesson_files(bank: Bank) -> Iterator[tuple[str, str]]:
    collection = f"{bank.name}-lessons"  # what the download is called
    for files in active_files(bank, collection):
        yield from ((file.path, file.text) for file in files)
        note_export(bank, collection, files, {})


FORMS: dict[str, Form] = {
    "jsonl": Form(export_lines, ".jsonl", "application/x-ndjson"),
    "csv": Form(csv_lines, ".csv", "text/csv; charset=utf-8"),
    "markdown": Form(markdown_lines, ".md", "text/markdown; charset=utf-8"),
    "skill": Form(lambda bank: _zipped(skill_files(bank)), "-skills.zip", "application/zip"),
    "lessons": Form(lambda bank: _zipped(_lesson_files(bank)), "-lessons.zip", "application/zip"),
}


def export(actor: Actor, form: str) -> Iterator[bytes]:
    begin_export(actor, form)
    return FORMS[form].write(actor.bank)


def begin_export(actor: Actor, form: str) -> None:
    actor.bank.require_whole()
    audit.record(actor, "bank.exported", actor.bank, format=form)


def download(actor: Actor, form: str) -> FileResponse:
    """Export via a temporary file, so that a slow client holds no transaction and gets no partial file."""
    file = TemporaryFile()  # noqa: SIM115 - the response closes it
    file.writelines(export(actor, form))
    file.seek(0)
    _, suffix, media_type = FORMS[form]
    return FileResponse(file, as_attachment=True, filename=actor.bank.name + suffix, content_type=media_type)
