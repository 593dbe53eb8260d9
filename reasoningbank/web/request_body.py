"""ASGI middleware that hands on each request body whole, decompressed and with its true length.

WSGI cannot read a chunked body, and a slow sender should not hold one of Django's threads.
"""

import zlib
from collections.abc import Iterator
from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import IO

from django.core.handlers.asgi import ASGIRequest

from memories.api.problems import outage_behind
from memories.errors import Refusal, TooLarge
from reasoningbank.web.messages import PIECE_BYTES, App, Message, Receive, Send, replay, respond
from reasoningbank.web.refusals import refused

MAX_GZIP_MEMBERS = 1000
FRAMING = (b"content-length", b"content-encoding", b"transfer-encoding")


class UnsupportedEncoding(Refusal):
    status = 415
    code = "unsupported_encoding"


def whole_bodies(app: App, *, limit: int) -> App:
    """Wrap `app`. A body of more than `limit` bytes, before or after decompression, is a 413."""

    async def wrapped(scope: Message, receive: Receive, send: Send) -> None:
        framing = {name: value for name, value in scope.get("headers", ()) if name in FRAMING}
        if scope["type"] != "http" or not framing:
            return await app(scope, receive, send)
        with SpooledTemporaryFile(PIECE_BYTES) as body:  # a larger body spills to disk
            try:
                await _read(receive, body, framing, limit)
            except Refusal as refusal:
                return await respond(send, refused(ASGIRequest(scope, BytesIO()), refusal))
            except ConnectionAbortedError:
                return None
            except OSError as error:
                if not (outage := outage_behind(error)):
                    raise
                return await respond(send, refused(ASGIRequest(scope, BytesIO()), outage))
            headers = [header for header in scope["headers"] if header[0] not in FRAMING]
            headers.append((b"content-length", b"%d" % body.tell()))
            return await app({**scope, "headers": headers}, replay(body, receive), send)

    return wrapped


class _Inflater:
    """Decompresses in bounded pieces, so that a small body cannot claim much memory."""

    def __init__(self) -> None:
        self._stream = zlib.decompressobj(wbits=16 + zlib.MAX_WBITS)
        self._members = 1

    def pieces(self, data: bytes) -> Iterator[bytes]:
        while data:
            if self._stream.eof:  # gzip allows several members in a row
                self._members += 1
                if self._members > MAX_GZIP_MEMBERS:
                    raise TooLarge(f"The gzip body has more than {MAX_GZIP_MEMBERS:,} members.")
                self._stream = zlib.decompressobj(wbits=16 + zlib.MAX_WBITS)
            try:
                yield self._stream.decompress(data, PIECE_BYTES)
            except zlib.error as error:
                raise Refusal("The body is not valid gzip, though Content-Encoding says so.") from error
            data = self._stream.unused_data if self._stream.eof else self._stream.unconsumed_tail

    def finish(self) -> None:
        if not self._stream.eof:
            raise Refusal("The gzip body ends too early.")


async def _read(receive: Receive, body: IO[bytes], framing: dict[bytes, bytes], limit: int) -> None:
    inflater = _inflater_for(framing.get(b"content-encoding", b""))
    _check_size(int(framing.get(b"content-length", 0)), limit)
    received, more = 0, True
    while more:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ConnectionAbortedError
        data, more = message.get("body", b""), message.get("more_body", False)
        received += len(data)
        _check_size(received, limit)
        for piece in inflater.pieces(data) if inflater else (data,):
            _check_size(body.tell() + len(piece), limit)
            body.write(piece)
    if inflater and received:
        inflater.finish()
    body.flush()


def _inflater_for(encoding: bytes) -> _Inflater | None:
    match encoding.strip().lower():
        case b"" | b"identity":
            return None
        case b"gzip" | b"x-gzip":
            return _Inflater()
    raise UnsupportedEncoding("Content-Encoding must be gzip, or left out.")


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(
            f"The body is larger than the limit of {limit:,} bytes (REASONINGBANK_MAX_BODY_BYTES)."
        )
