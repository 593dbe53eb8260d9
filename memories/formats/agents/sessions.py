"""Session logs: JSON Lines in which the whole file is one run."""

from collections.abc import Callable, Iterator
from typing import Protocol

from memories.errors import Invalid
from memories.formats import jsonl
from memories.formats.agents.run import Run
from memories.formats.records import DocumentReader, Limits, Reader, Record, Refused
from memories.formats.source import Source
from memories.formats.strict_json import Object, as_object, objects


class Session(Protocol):
    run: Run

    def take(self, entry: Object) -> None:
        """Add one line to the run, or raise `Invalid`."""

    def finish(self) -> None:
        """Fill in what needs the whole file, such as the task."""


def session_reader(name: str, detect: Callable[[Source], bool], start: Callable[[], Session]) -> Reader:
    return Reader(name, detect, lambda source, limits: _read(start(), source, limits))


def array_reader(
    name: str, is_entry: Callable[[Object], bool], start: Callable[[], Session]
) -> DocumentReader:
    """A reader for a log whose lines were gathered into one array, as by `jq -s`."""

    def detect(value: object) -> bool:
        return isinstance(value, list) and any(
            isinstance(item, dict) and is_entry(item) for item in value[:50]
        )

    def read(entries: object, place: str) -> Iterator[Record]:
        session = start()
        for entry, _ in objects(entries, "lines"):
            session.take(entry)
        session.finish()
        yield session.run.record(place)

    return DocumentReader(name, detect, read)


def _read(session: Session, source: Source, limits: Limits) -> Iterator[Record | Refused]:
    """Read the file as one run. A bad line is refused, and the other lines still make the run."""
    for line in jsonl.values(source, limits):
        if isinstance(line, Refused):
            yield line
            continue
        try:
            session.take(as_object(line.value, "the line"))
        except Invalid as error:
            yield Refused(line.place, str(error))
        if session.run.size > limits.max_bytes:
            yield Refused(source.name, f"the session is longer than the limit of {limits.max_bytes:,} bytes")
            return
    try:
        session.finish()
        yield session.run.record(source.name)
    except Invalid as error:
        yield Refused(source.name, str(error))
