"""Runs and memories in the shape of our API's request bodies, possibly with extra keys."""

from collections.abc import Iterator
from difflib import get_close_matches

from memories.formats.exchanges import system_prompt
from memories.formats.lenient_json import outcome_of, text_at
from memories.formats.records import DocumentReader, Record
from memories.formats.strict_json import Object
from memories.formats.usage import read_usage

MEMORY_FIELDS = (
    "title",
    "content",
    "kind",
    "description",
    "context",
    "tags",
    "domain",
    "agent",
    "source_task",
    "always",
)
RUN_FIELDS = (
    *("messages", "log", "transcript", "task", "task_id", "external_id", "subject_id", "domain", "agent"),
    *("outcome", "feedback", "retrieval_ids", "matts_id", "lessons", "started_at", "duration_ms", "metadata"),
    *("aborted", "solution"),
)
# Other programs' logs use these names too, so a value that does not fit is no error, and neither is `mode`.
LENIENT_FIELDS = ("model", "version", "refs", "usage")
_RECORDS = {"messages": list, "log": str, "transcript": dict}


def _is_run(body: Object) -> bool:
    only_ours = body.keys() <= {*RUN_FIELDS, *LENIENT_FIELDS}
    return any(key in body and (only_ours or isinstance(body[key], kind)) for key, kind in _RECORDS.items())


def _is_memory(body: Object) -> bool:
    given = {key.lower() for key in body} & {"title", "content"}
    return len(given) == 2 or (bool(given) and body.keys() <= set(MEMORY_FIELDS))


def _detect(value: object) -> bool:
    return isinstance(value, dict) and (_is_run(value) or _is_memory(value))


def _read(body: Object, place: str) -> Iterator[Record]:
    if _is_run(body):
        yield Record("trajectory", _run(body), place)
    else:
        yield Record("memory", _fields(body, MEMORY_FIELDS), place)


def _run(given: Object) -> Object:
    """Build a run's body. Extra scalar keys become metadata; others, such as `tools`, are dropped."""
    body = _fields(given, RUN_FIELDS)
    if isinstance(body.get("messages"), list):
        body["messages"] = [*system_prompt(given), *body["messages"]]
    if isinstance(given.get("model"), str):
        body.setdefault("agent", given["model"])
    if outcome := outcome_of(given.get("reward")):
        body.setdefault("outcome", outcome)
    others = {
        key: value
        for key, value in given.items()
        if key not in (*body, "system", "instructions") and isinstance(value, str | int | float)
    }
    if others and isinstance(metadata := body.get("metadata") or {}, dict):
        body["metadata"] = others | metadata
    return body | _lenient(given)


def _lenient(given: Object) -> Object:
    refs = given["refs"] if isinstance(given.get("refs"), list) else []
    fields = {
        **{name: text_at(given, name)[:300] for name in ("model", "version")},
        "refs": [ref for ref in refs if isinstance(ref, str) and 0 < len(ref.strip()) <= 300][:100],
        "usage": read_usage(given.get("usage")),
    }
    return {name: value for name, value in fields.items() if value}


def _fields(body: Object, fields: tuple[str, ...]) -> Object:
    """Keep `fields` and their misspellings, so that a typo is refused instead of silently lost."""
    missing = [field for field in fields if field not in body]
    return {key: value for key, value in body.items() if key in fields or _is_misspelt(key, missing)}


def _is_misspelt(key: str, fields: list[str]) -> bool:
    about_as_long = [field for field in fields if abs(len(field) - len(key)) <= 1]
    return bool(get_close_matches(key.lower(), about_as_long, cutoff=0.8))


READER = DocumentReader("JSON or JSON Lines of runs or memories", _detect, _read)
