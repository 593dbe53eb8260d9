"""A file's bytes as streamed text, whatever its compression, encoding and line endings."""

import codecs
import gzip
import io
import json
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

import chardet

HEAD_BYTES = 64 * 1024
GZIP_MAGIC = b"\x1f\x8b"
# What spreadsheets save: Unicode, or a code page of Windows.
_SAVED_AS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in range(1250, 1258)),
    *("cp874", "cp932", "cp949", "gb18030", "big5"),
)

# Bytes that do not decode become a character that no valid text holds, so that one line is refused and
# not the whole file. `surrogateescape` does this for UTF-8, but not for UTF-16.
UNDECODABLE = "\udcff"
_MARK = "reasoningbank.mark"
codecs.register_error(_MARK, lambda error: (UNDECODABLE, getattr(error, "end")))  # noqa: B009


class _Stream(io.RawIOBase):
    """A byte stream with a `head` to peek at. A read error ends the stream and is kept in `damage`."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self.damage = ""
        self._read = read
        head = bytearray()
        while len(head) < HEAD_BYTES and (chunk := self._next(HEAD_BYTES - len(head))):
            head += chunk
        self.head = bytes(head)
        self._unread = io.BytesIO(self.head)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._unread.read(len(buffer)) or self._next(len(buffer))
        buffer[: len(chunk)] = chunk
        return len(chunk)

    def _next(self, size: int) -> bytes:
        if self.damage:
            return b""
        try:
            return self._read(size)
        except EOFError:
            self.damage = "the gzip data is cut off: copy or download the file again"
        except (gzip.BadGzipFile, zlib.error) as error:
            self.damage = f"the gzip data is damaged ({error})"
        except OSError as error:
            self.damage = f"reading failed ({error.strerror or error})"
        return b""


@dataclass(frozen=True)
class Source:
    """An open file. `text` starts at its beginning, and `head` is a copy of the first part of it."""

    name: str
    encoding: str
    encoding_is_given: bool
    head: str
    text: io.TextIOWrapper
    _layers: tuple[_Stream, ...]

    @property
    def damage(self) -> str:
        """Why `text` ends early, or "". The answer is final only once `text` has been read to its end."""
        return next((layer.damage for layer in self._layers if layer.damage), "")

    def guessing(self) -> "Source":
        """This file, in the encoding that its whole text suggests, if it was given none. Call this first."""
        if self.encoding_is_given:
            return self
        data = bytes(self.text.buffer.read())
        guess = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_SAVED_AS)
        encoding = guess["encoding"] or self.encoding
        return replace(self, encoding=encoding, text=io.TextIOWrapper(io.BytesIO(data), encoding, _MARK))


def open_source(name: str, data: BinaryIO, given: str = "") -> Source:
    """Detect the compression and encoding of `data`, which need not be seekable and is left open."""
    layers = [_Stream(data.read)]
    if layers[0].head.startswith(GZIP_MAGIC):
        # Unlike `read`, `read1` returns all the data before the end of a truncated file.
        layers.append(_Stream(gzip.GzipFile(fileobj=io.BufferedReader(layers[0]), mode="rb").read1))
    stream = layers[-1]
    encoding = given or json.detect_encoding(stream.head)
    return Source(
        name=name,
        encoding=given or "-".join(encoding.upper().split("-")[:2]),
        encoding_is_given=bool(given),
        head=io.TextIOWrapper(io.BytesIO(stream.head), encoding, _MARK).read(),
        text=io.TextIOWrapper(io.BufferedReader(stream), encoding, _MARK),
        _layers=tuple(layers),
    )
