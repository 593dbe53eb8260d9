"""The files in a folder, or in a zip of Markdown files."""

import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from memories.errors import Invalid, TooLarge
from memories.formats.source import GZIP_MAGIC

_LITTER = re.compile(r"(?:^|/)(?:__MACOSX/|\.git|\.DS_Store)")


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


def unzip_markdown(data: BinaryIO, *, max_bytes: int) -> dict[str, bytes]:
    """A zip's files by their paths, if it holds Markdown. Otherwise nothing, and `data` is as it was."""
    if not data.seekable():
        return {}
    is_zip = data.read(4) == b"PK\x03\x04"
    data.seek(0)
    try:
        return _unzipped(ZipFile(data), max_bytes) if is_zip else {}
    except (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError):
        return {}  # damaged or encrypted, which whoever unpacks it is told
    finally:
        data.seek(0)


def _unzipped(archive: ZipFile, max_bytes: int) -> dict[str, bytes]:
    members = [each for each in archive.infolist() if not each.is_dir() and not _LITTER.search(each.filename)]
    # Other methods of compression cannot be stopped at a limit.
    is_plain = all(each.compress_type in (ZIP_STORED, ZIP_DEFLATED) for each in members)
    if not is_plain or not any(each.filename.lower().endswith((".md", ".mdc")) for each in members):
        return {}
    if sum(each.file_size for each in members) > max_bytes:
        raise TooLarge(
            f"file: Unpacked, it is larger than the limit of {max_bytes:,} bytes. Unpack it first."
        )
    members.sort(key=lambda each: each.filename)
    files = {each.filename: archive.open(each).read(each.file_size + 1) for each in members}
    return {} if any(content.startswith(GZIP_MAGIC) for content in files.values()) else files  # nor can these
