"""Exporting into a folder that may be in git, and may hold an earlier export and files of its owner's."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memories.errors import Invalid
from memories.formats.files import read_file
from memories.formats.folders import walk
from memories.formats.records import Record
from memories.models import Bank, Filing, Memory
from memories.schemas.inputs import parse
from memories.transfer.lesson_files import FiledLesson, exported, known_by
from memories.transfer.skills import OVERFLOW, skill_files
from memories.transfer.syncing import key_at


def write_skills(bank: Bank, folder: Path) -> list[Path]:
    """Return the skills' folders."""
    files = {folder / path: text for path, text in skill_files(bank)}
    skills = [path.parent for path in files if path.name == "SKILL.md"]
    for skill in skills:
        (skill / OVERFLOW).unlink(missing_ok=True)
    for path, text in files.items():
        _write(path, text)
    return skills


def write_lessons(bank: Bank, folder: Path) -> Iterator[str]:
    """Write each active lesson, where its file is if it has one. Yield what a person should know.

    The file of a lesson that is no longer active is removed. One with an edit that would be lost is left
    alone, as is any other file.
    """
    folder.mkdir(parents=True, exist_ok=True)
    collection = folder.resolve().name
    present = dict(_lessons_in(folder, collection))
    known = known_by(bank, present, collection)
    edited = {key for key, (_, said) in present.items() if key in known and known[key][1] not in ("", said)}
    written = 0
    for file in exported(bank, collection, unless=edited):
        _write(present.pop(file.lesson.key, (folder / file.path,))[0], file.text)
        written += 1
    for key, (path, _) in present.items():
        if key in edited:
            yield f"{path} was left: it has an edit that was not imported. Import it, or delete the file."
        elif key not in known:
            yield f"{path} was left: the bank does not have its lesson."
        elif (status := known[key][0].status) != Memory.Status.ACTIVE:
            path.unlink()
            Filing.of(bank).filter(collection=collection, lesson_key=key).delete()
            yield f"{path} was removed: its lesson is {status}."
    yield f"Lessons written to {folder}: {written:,}."


def _lessons_in(folder: Path, collection: str) -> Iterator[tuple[str, tuple[Path, str]]]:
    """By key, each lesson file's path and fingerprint."""
    for path in (path for path in walk([folder]) if path.suffix == ".md"):
        with path.open("rb") as data, suppress(Invalid):
            record = next(read_file(str(path), data))
            if isinstance(record, Record) and record.kind == "lesson" and "anchor" not in record.body:
                key = key_at(collection, path.relative_to(folder).as_posix())
                lesson = parse(FiledLesson, {"key": key, **record.body})
                yield lesson.key, (path, lesson.fingerprint)


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="")
