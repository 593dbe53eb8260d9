"""Typed access to untrusted JSON. `where` is the path that a refusal names, such as `messages[3]`."""

import json
import math
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from memories.errors import Invalid

Object = dict[str, Any]
T = TypeVar("T")

RAW_ARGUMENTS = "input"
MAX_ARGUMENT_DEPTH = 100


def describe(value: object) -> str:
    """Name a value's JSON type. Its content stays out of refusals, as nothing has redacted it yet."""
    names = {type(None): "null", bool: "a boolean", str: "a string", list: "a list", dict: "an object"}
    return names.get(type(value), "a number")


def as_object(value: object, where: str) -> Object:
    if not isinstance(value, dict):
        raise Invalid(f"{where} must be an object, not {describe(value)}")
    return value


def objects(value: object, where: str) -> Iterator[tuple[Object, str]]:
    """Yield each object of an optional list, with its JSON path."""
    if value is None:
        return
    if not isinstance(value, list):
        raise Invalid(f"{where} must be a list, not {describe(value)}")
    for index, item in enumerate(value):
        path = f"{where}[{index}]"
        yield as_object(item, path), path


def string(source: Object, key: str, where: str) -> str:
    """An optional string: empty when it is absent or null."""
    value = source.get(key)
    if value is not None and not isinstance(value, str):
        raise Invalid(f"{where}.{key} must be a string, not {describe(value)}")
    return value or ""


def required_string(source: Object, key: str, where: str) -> str:
    if value := string(source, key, where):
        return value
    raise Invalid(f"{where}.{key} is required")


def identifier(source: Object, key: str, where: str) -> str:
    """An optional id, as a string. Some clients send integers."""
    value = source.get(key)
    return str(value) if type(value) is int else string(source, key, where)


def flag(source: Object, key: str, where: str) -> bool | None:
    value = source.get(key)
    if value is not None and not isinstance(value, bool):
        raise Invalid(f"{where}.{key} must be true or false, not {describe(value)}")
    return value


def choice(source: Object, key: str, where: str, options: Mapping[str, T]) -> T:
    value = required_string(source, key, where).strip().lower()
    if value not in options:
        raise Invalid(f"{where}.{key} must be one of: {', '.join(options)}")
    return options[value]


def kind_of(source: Object) -> str:
    """The `type` of a message or a part, for detection: empty when it has no usable one."""
    kind = source.get("type")
    return kind if isinstance(kind, str) else ""


def json_text(value: object, where: str) -> str:
    try:
        return json.dumps(value, ensure_ascii=False)
    except RecursionError:
        raise Invalid(f"{where} is nested too deeply") from None


def read_arguments(value: object, where: str) -> Object:
    """A call's arguments, from an object or its JSON. Anything else is kept as text under `RAW_ARGUMENTS`."""
    if value is None or value == "":
        return {}
    try:
        parsed = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        parsed = None
    if isinstance(parsed, dict) and _is_storable(parsed, MAX_ARGUMENT_DEPTH):
        return parsed
    return {RAW_ARGUMENTS: value if isinstance(value, str) else json_text(value, where)}


def _is_storable(value: object, levels: int) -> bool:
    # Python's parser takes NaN, infinities and depths that a JSON column or pydantic's serializer refuses.
    if isinstance(value, dict | list):
        children = value.values() if isinstance(value, dict) else value
        return levels > 0 and all(_is_storable(child, levels - 1) for child in children)
    return not isinstance(value, float) or math.isfinite(value)
