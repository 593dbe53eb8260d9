"""Parsing JSON into a storable value, with errors that say how to fix the input."""

import json
import math
import re
from typing import Any

from memories.errors import Invalid
from memories.formats.json_limits import has_too_many_values, is_deeper, most_values
from memories.formats.records import Limits
from memories.formats.source import UNDECODABLE

# Joining files leaves byte-order marks inside, and DOS tools end a file with Ctrl-Z.
PADDING = " \t\n\ufeff\x1a"
_TRAILING_COMMA = re.compile(r",\s*[}\]]$")


def parse_json(text: str, unit: str, encoding: str, limits: Limits) -> Any:
    """Parse JSON or raise `Invalid`. `unit` is the error message's word for the text: "line" or "file"."""
    if len(text.removesuffix("\n").encode(errors="replace")) > limits.max_bytes:
        raise Invalid(f"the {unit} is longer than the limit of {limits.max_bytes:,} bytes")
    if text.endswith(UNDECODABLE):
        raise Invalid(_cut_off(unit))
    if (index := text.find(UNDECODABLE)) >= 0:
        raise Invalid(f"the text is not valid {encoding} at {_position(text, index)}: save the file as UTF-8")
    if has_too_many_values(text, most := most_values(limits.max_bytes)):
        raise Invalid(f"the {unit} holds more than the limit of {most:,} JSON values")
    too_deep = f"the JSON is nested more than {limits.max_depth} levels deep"
    unpadded = text.rstrip(PADDING).lstrip(PADDING.replace("\n", ""))
    try:
        value = json.loads(unpadded, parse_float=_finite, parse_constant=_finite)
    except json.JSONDecodeError as error:
        raise Invalid(_syntax_reason(error, unit)) from None
    except RecursionError:
        raise Invalid(too_deep) from None
    except ValueError:
        raise Invalid("a number has too many digits: write it as a string") from None
    if is_deeper(value, limits.max_depth):
        raise Invalid(too_deep)
    return value


def _finite(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise Invalid(f"{text[:20]} is not a number that JSON can hold: write null instead")
    return number


def _cut_off(unit: str) -> str:
    return f"the {unit} is cut off: its JSON does not end"


def _position(text: str, index: int) -> str:
    line, column = text.count("\n", 0, index) + 1, index - text.rfind("\n", 0, index)
    return f"line {line}, column {column}" if line > 1 else f"column {column}"


def _syntax_reason(error: json.JSONDecodeError, unit: str) -> str:
    position = _position(error.doc, error.pos)
    if error.msg.startswith("Unterminated string") or error.pos >= len(error.doc):
        return _cut_off(unit)
    if error.pos == 0:
        return f"the {unit} is not JSON: it must start with {{"
    if "trailing comma" in error.msg or _TRAILING_COMMA.search(error.doc[: error.pos + 1][-200:]):
        return f"not valid JSON: remove the trailing comma near {position}"
    if error.msg == "Extra data":
        return f"not valid JSON: more follows at {position}, but a {unit} holds one object"
    return f"not valid JSON: {error.msg.removesuffix(' at')} at {position}"
