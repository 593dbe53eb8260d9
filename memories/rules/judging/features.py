"""The judge model's features of a run. They come from the transcript alone, and store none of its words."""

import math
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TypedDict

from memories.rules.failures import Facts, facts_of
from memories.rules.judging.endings import endings
from memories.rules.traces import Exchange, exchanges
from memories.rules.traces.tools import is_bookkeeping, is_lookup
from memories.transcript import Message, Transcript

VERSION = 2
# Words are hashed into so few buckets that a bucket cannot reveal its word.
BUCKETS = 1024
GROUPS = 5
_WORD = re.compile(r"\b[^\W\d_]{2,20}\b")
_PASSAGE = 600
_LAST_CALLS = 60
# The other kinds only repeat what the names of the calls say.
_TELLING_FACTS = ("repeated", "argument", "invented", "record")


class Features(TypedDict):
    version: int
    endings: list[str]
    sizes: list[float]
    groups: list[list[int]]


def describe(transcript: Transcript, facts: Facts | None = None) -> Features:
    """Pass the transcript's `facts` if they are at hand."""
    facts = facts_of(transcript) if facts is None else facts
    calls = exchanges(transcript)
    messages = [step for step in transcript.steps if isinstance(step, Message)]
    said = [message.text for message in messages if message.role == "assistant"]
    heard = [message.text for message in messages if message.role == "user"]
    groups = (
        _actions(calls[-_LAST_CALLS:]),
        _finish(transcript, calls),
        _words(said[-2:]),
        _words(heard[1:][-2:]),
        (" ".join(fact) for fact in facts if fact.kind in _TELLING_FACTS),
    )
    return Features(
        version=VERSION,
        endings=endings(transcript, calls),
        sizes=[round(math.log1p(size), 2) for size in _sizes(calls, said, heard)],
        groups=[_hashed(group) for group in groups],
    )


def _sizes(calls: list[Exchange], said: list[str], heard: list[str]) -> list[int]:
    written = [str(each.call.arguments) for each in calls]
    changes = [each for each in calls if not (is_lookup(each.call.name) or is_bookkeeping(each.call.name))]
    return [
        len(calls),
        len(changes),
        len(calls) - len(changes),
        len(calls) - len({(each.call.name, text) for each, text in zip(calls, written, strict=True)}),
        sum(each.failed for each in calls),
        sum(each.failed for each in calls[-3:]),
        sum(not each.text.strip() for each in calls),
        len(said),
        len(heard),
        sum(map(len, said)),
        sum(map(len, written)),
        len(said[-1]) if said else 0,
        len(written[-1]) if calls else 0,
        len(calls[-1].text) if calls else 0,
    ]


def _actions(calls: list[Exchange]) -> Iterator[str]:
    counts: Counter[str] = Counter()
    for each in calls:
        name = each.call.name
        counts[name] += 1
        yield f"{name} {counts[name].bit_length()} times"
        if each.failed:
            yield f"{name} failed"


def _finish(transcript: Transcript, calls: list[Exchange]) -> Iterator[str]:
    for step in transcript.steps[-1:]:
        yield f"ends with {step.role if isinstance(step, Message) else step.kind}"
    for each in calls[-1:]:
        yield f"last {each.tool}"
        yield f"last worked {each.worked}"
        yield f"last was silent {not each.text.strip()}"
    for each in calls[-3:]:
        yield from (f"ran {command.program}" for command in each.commands)


def _words(texts: list[str]) -> Iterator[str]:
    for text in texts:
        yield from _WORD.findall(f"{text[:_PASSAGE]} {text[-_PASSAGE:]}".lower())


def _hashed(names: Iterable[str]) -> list[int]:
    return sorted({zlib.crc32(name.encode(errors="replace")) % BUCKETS for name in set(names)})
