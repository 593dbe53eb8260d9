"""Importing an uploaded file. Unlike a local file, it is subject to the request size limits."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from django.conf import settings

from memories.access.actors import Actor
from memories.errors import TooLarge
from memories.formats.json_limits import most_values
from memories.formats.records import Refused
from memories.formats.source import GZIP_MAGIC
from memories.transfer.importing import import_file
from memories.transfer.reports import ImportOptions, Result

MAX_REFUSALS_IN_A_ROW = 5000
PIECE_BYTES = 1024 * 1024
ADVICE = "Split it, or use `reasoningbank import`."


def take_upload(actor: Actor, name: str, file: BinaryIO, options: ImportOptions) -> Iterator[Result]:
    """Like `import_file`, but first raises `TooLarge` if the file is over the limits."""
    _check_size(file)
    in_a_row = 0
    for item in import_file(actor, name, file, options):
        yield item
        in_a_row = in_a_row + 1 if isinstance(item, Refused) else 0
        if in_a_row == MAX_REFUSALS_IN_A_ROW:
            yield Refused(name, f"the rest was not read, after {in_a_row:,} refusals in a row")
            return


def _check_size(file: BinaryIO) -> None:
    limit = settings.MAX_BODY_BYTES
    size = lines = 0
    for piece in _unpacked(file):
        size += len(piece)
        lines += max(piece.count(b"\n"), piece.count(b"\r"))
        if size > limit:
            raise TooLarge(f"file: Unpacked, it is larger than the limit of {limit:,} bytes. {ADVICE}")
        if lines > most_values(limit):
            raise TooLarge(f"file: It has more than {most_values(limit):,} lines. {ADVICE}")
    file.seek(0)


def _unpacked(file: BinaryIO) -> Iterator[bytes]:
    packed = file.read(len(GZIP_MAGIC)) == GZIP_MAGIC
    file.seek(0)
    read = gzip.GzipFile(fileobj=file, mode="rb").read1 if packed else file.read
    with suppress(EOFError, gzip.BadGzipFile, zlib.error):  # the import itself reports damage
        while piece := read(PIECE_BYTES):
            yield piece
