from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from memories.formats.source import Source

Kind = Literal["trajectory", "memory", "lesson", "export"]


@dataclass(frozen=True)
class Record:
    """An unvalidated body for `POST /trajectories` or `POST /memories`, found at `place` ("file:line").

    A reader may put a `Transcript` under `transcript`, in place of `messages`. A `lesson` is a memory that is
    kept in a file, and known again by its key: see `memories.transfer.syncing`.
    """

    kind: Kind
    body: dict[str, Any]
    place: str


@dataclass(frozen=True)
class Refused:
    place: str
    reason: str


@dataclass(frozen=True)
class Note:
    """What a person should know of how a file was taken, although nothing was refused."""

    text: str


@dataclass(frozen=True)
class Limits:
    """The limits for one record."""

    max_bytes: int
    max_depth: int


@dataclass(frozen=True)
class Reader:
    """A file format. `detect` looks only at the source's name and head; `read` consumes its text."""

    name: str
    detect: Callable[[Source], bool]
    read: Callable[[Source, Limits], Iterator[Record | Refused | Note]]


@dataclass(frozen=True)
class DocumentReader:
    """A format whose unit is one JSON value: a whole file, a line of JSON Lines or an item of an array.

    `detect` gets the parsed value, of any type, and never raises. `read` gets the value and its place, and
    may raise `Invalid`, which refuses the rest of that value.
    """

    name: str
    detect: Callable[[Any], bool]
    read: Callable[[Any, str], Iterator[Record | Refused]]
