from collections.abc import Iterable, Iterator
from pathlib import Path

from memories.errors import Invalid


def walk(paths: Iterable[str | Path]) -> Iterator[Path]:
    """Yield each file once, in the order given. Folders are walked in sorted order, without hidden files.

    A missing path or an unreadable folder raises `Invalid` from this call, before any file is yielded.
    """
    seen: set[Path] = set()
    return iter([file for path in paths for file in _files(Path(path), seen)])


def _files(path: Path, seen: set[Path]) -> Iterator[Path]:
    try:
        path.stat()
        real = path.resolve()
        if real in seen:
            return
        seen.add(real)
        if not path.is_dir():
            yield path
            return
        for child in sorted(path.iterdir()):
            if not child.name.startswith(".") and (child.is_dir() or child.is_file()):
                yield from _files(child, seen)
    except OSError as error:
        raise Invalid(f"{path}: {error.strerror}") from None
