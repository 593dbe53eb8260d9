import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """Yield an owner-only file that replaces `path` once it is complete."""
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
        return
    partial = path.resolve().with_name(f"{path.name}.partial")
    try:
        with open(partial, "wb", opener=functools.partial(os.open, mode=0o600)) as file:
            yield file
        partial.replace(path.resolve())
    finally:
        partial.unlink(missing_ok=True)
