"""Reading a run only once, although many rules ask for the same reading of it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import ParamSpec, TypeVar, cast

from memories.transcript import Transcript

P = ParamSpec("P")
T = TypeVar("T")

_known: ContextVar[dict[object, tuple[object, object]] | None] = ContextVar("known", default=None)


@contextmanager
def remembering() -> Iterator[None]:
    """In this block, `remembered` functions keep their results. It must change no step, and no result."""
    outer = _known.set({})
    try:
        yield
    finally:
        _known.reset(outer)


def remembered(read: Callable[P, T]) -> Callable[P, T]:
    """Copies of a transcript share their steps, so those are its key. Other arguments must be hashable."""

    @wraps(read)
    def once(*args: P.args, **named: P.kwargs) -> T:
        if (known := _known.get()) is None:
            return read(*args, **named)
        key = (read, *map(_key, args), *named.items())
        if key not in known:
            known[key] = args, read(*args, **named)  # a step's id is its own while it is kept
        return cast(T, known[key][1])

    return once


def _key(argument: object) -> object:
    return tuple(map(id, argument.steps)) if isinstance(argument, Transcript) else argument
