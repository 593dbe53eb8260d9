"""Exporting into a folder that may be in git, and may hold an earlier export and files of its owner's."""

from collections.abc import Iterator
from contextlib import suppress
from operator import attrgetter
from pathlib import Path

from memories.errors import Invalid
from memories.formats.files import read_file
from memories.formats.folders import walk
from memories.formats.records import Record
from memories.models import Bank, Filing, Memory
from memories.transfer.lesson_files import FiledLesson, active_files, known_by, note_export, read_lesson
from memories.transfer.skills import OVERFLOW, skill_files
from memories.transfer.syncing import key_at

_text = attrgetter("title", "content")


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
    paths, lessons = _lessons_in(bank, folder, collection)
    known = known_by(bank, lessons, collection)
    edited = {key for key, seen in known.items() if seen.marks and seen.edits(lessons[key])}
    unknown = {_text(lesson): key for key, lesson in lessons.items() if key not in known}
    count = 0
    for files in active_files(bank, collection):
        written = []
        for file in (file for file in files if file.lesson.key not in edited):
            # A file without a key, which came in under another source's name, is known by its text.
            own = paths.pop(file.lesson.key, None) or paths.pop(unknown.get(_text(file.lesson), ""), None)
            if not own and (folder / file.path).exists():
                yield f"{folder / file.path} was left: it does not read as its lesson. Mend it, or delete it."
                continue
            _write(own or folder / file.path, file.text)
            written.append(file)
        note_export(bank, collection, written, lessons)
        count += len(written)
    for key, path in paths.items():
        if key in edited:
            yield f"{path} was left: it has an edit that was not imported. Import it, or delete the file."
        elif key not in known:
            yield f"{path} was left: the bank does not have its lesson."
        elif (status := getattr(known[key].memory, "status", "deleted")) != Memory.Status.ACTIVE:
            path.unlink()
            Filing.of(bank).filter(collection=collection, lesson_key=key, memory__isnull=False).delete()
            yield f"{path} was removed: its lesson is {status}."
    yield f"Lessons written to {folder}: {count:,}."


def _lessons_in(bank: Bank, folder: Path, collection: str) -> tuple[dict[str, Path], dict[str, FiledLesson]]:
    """By key, the folder's lesson files and what they say."""
    paths, lessons = {}, {}
    for path in (path for path in walk([folder]) if path.suffix == ".md"):
        with path.open("rb") as data, suppress(Invalid):
            record = next(read_file(str(path), data))
            if isinstance(record, Record) and record.kind == "lesson" and "anchor" not in record.body:
                key = key_at(collection, path.relative_to(folder).as_posix())
                lesson = read_lesson(bank, {"key": key, **record.body})
                paths[lesson.key], lessons[lesson.key] = path, lesson
    return paths, lessons


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="")
