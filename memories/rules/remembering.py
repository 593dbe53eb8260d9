"""Reading a run only once, although many rules ask for the same reading of it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, cast

from memories.transcript import Step, Transcript

T = TypeVar("T")

_known: ContextVar[dict[object, tuple[list[Step], Any]] | None] = ContextVar("known", default=None)


@contextmanager
def remembering() -> Iterator[None]:
    """In this block, `remembered` functions keep their results. It must change no step, and no result."""
    outer = _known.set({})
    try:
        yield
    finally:
        _known.reset(outer)


def remembered(read: Callable[[Transcript], T]) -> Callable[[Transcript], T]:
    """Copies of a transcript share their steps, so those are the key."""

    @wraps(read)
    def once(transcript: Transcript) -> T:
        if (known := _known.get()) is None:
            return read(transcript)
        key = (read, *map(id, transcript.steps))
        if key not in known:
            known[key] = list(transcript.steps), read(transcript)  # a step's id is its own while it is kept
        return cast(T, known[key][1])

    return once
