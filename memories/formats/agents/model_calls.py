"""Logged calls to a model, and benchmark rollouts: a request, with or without its response and reward."""

from collections.abc import Iterator

from memories.formats.agents.run import Run
from memories.formats.exchanges import is_message, messages_in
from memories.formats.lenient_json import dig, outcome_of, text_at
from memories.formats.messages import read_messages
from memories.formats.records import DocumentReader, Record

_REQUESTS = ("responses_create_params", "request", "body")


def _request(value: object) -> object:
    return next((dig(value, key) for key in _REQUESTS if isinstance(dig(value, key), dict)), value)


def _detect(value: object) -> bool:
    if isinstance(value, list):
        has_bodies = any(dig(item, "title") or dig(item, "messages") for item in value)
        return any(map(is_message, value)) and not has_bodies
    is_plain_body = dig(value, "messages") is not None and not isinstance(dig(value, "response"), dict)
    return not is_plain_body and not is_message(value) and bool(messages_in(_request(value)))


def _read(value: object, place: str) -> Iterator[Record]:
    request, response = _request(value), dig(value, "response")
    replies = messages_in(response)
    if request is value and dig(value, "input") and dig(value, "messages") is None:
        replies = replies or messages_in(dig(value, "output"))
    reward = dig(value, "reward")
    run = Run(
        "messages",
        model=text_at(response, "model") or text_at(request, "model"),
        task_id=text_at(value, "task_id"),
        outcome=outcome_of(reward),
        metadata={"reward": str(reward) if isinstance(reward, int | float) else ""},
        steps=read_messages([*messages_in(request), *replies]).steps,
    )
    run.spent(dig(response, "usage") or dig(value, "usage"))
    run.saw(dig(response, "created_at"), dig(response, "created"), dig(response, "completed_at"))
    yield run.record(place)


READER = DocumentReader(
    "Messages, requests and rollouts of the common providers and frameworks", _detect, _read
)
