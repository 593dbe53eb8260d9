"""Counts protobuf fields before parsing, since a two-byte field can take hundreds of bytes in memory."""

from functools import cache
from typing import Any

_VARINT, _SIZED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}
_LONGEST_VARINT_BITS = 70


def has_more_fields(data: bytes, descriptor: Any, limit: int) -> bool:
    """Whether there are over `limit` fields, nested ones included. Bad protobuf raises `ValueError`."""
    length = len(data)
    pending = [(0, length, descriptor)] if length > 2 * limit else []
    while pending:
        position, end, kind = pending.pop()
        inner = _messages_by_tag(kind)
        while position < end:
            if (limit := limit - 1) < 0:
                return True
            # Most varints are one byte, and calling `_varint` for each would double the time.
            if position < length and (tag := data[position]) < 0x80:
                position += 1
            else:
                tag, position = _varint(data, position)
            if tag & 7 == _SIZED:
                if position < length and (size := data[position]) < 0x80:
                    position += 1
                else:
                    size, position = _varint(data, position)
                if size and (message := inner.get(tag)):
                    pending.append((position, position + size, message))
                position += size
            elif tag & 7 == _VARINT:
                _, position = _varint(data, position)
            else:
                position += _FIXED_BYTES.get(tag & 7, 0)
    return False


@cache
def _messages_by_tag(descriptor: Any) -> dict[int, Any]:
    return {field.number << 3 | _SIZED: field.message_type for field in descriptor.fields}


def _varint(data: bytes, position: int) -> tuple[int, int]:
    value = shift = 0
    while position < len(data) and shift < _LONGEST_VARINT_BITS:
        byte = data[position]
        value |= (byte & 0x7F) << shift
        position += 1
        if byte < 0x80:
            return value, position
        shift += 7
    raise ValueError("A number does not end.")
