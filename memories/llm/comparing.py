"""Asking about several lessons at once: how they relate, or for one rule that says them all."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

from pydantic import Field

from memories.llm.asking import ask
from memories.llm.replies import Reply
from memories.llm.trimming import cut
from memories.models import Bank, Memory
from memories.rules.conflicts import Classification, Relation
from memories.schemas.fields import Content, Note, Title
from memories.schemas.inputs import Lesson

_REVERSED = {"refined_by": "refines", "entailed_by": "entails"}


class Pair(Reply):
    number: int
    relation: Literal[
        "duplicate", "contradiction", "refines", "refined_by", "entails", "entailed_by", "unrelated"
    ]
    reason: Note = ""
    confidence: float = Field(0.8, ge=0, le=1)


class Pairs(Reply):
    pairs: list[Pair]


class Rule(Reply):
    title: Title
    content: Content


def condense(bank: Bank, lessons: Sequence[Memory]) -> Lesson:
    return Lesson(**ask(bank, "condense", Rule, lessons=partial(_numbered, lessons)).model_dump())


def relate(memory: Memory, others: Sequence[Memory]) -> list[Classification | None]:
    """Classify `memory` against each of `others`, in order. An entry is None if the LLM skipped that one."""
    reply = ask(
        memory.bank,
        "classify",
        Pairs,
        lesson=_shown(memory),
        count=len(others),
        others=partial(_numbered, others),
    )
    said = {pair.number: _classification(pair) for pair in reply.pairs}
    return [said.get(number) for number in range(1, len(others) + 1)]


def _classification(pair: Pair) -> Classification:
    return Classification(
        relation=Relation(_REVERSED.get(pair.relation, pair.relation)),
        score=pair.confidence,
        reason=pair.reason or f"The LLM classed them as: {pair.relation}.",
        reverse=pair.relation in _REVERSED,
    )


def _shown(memory: Memory) -> str:
    return " | ".join(
        " ".join(part.split()) for part in (memory.title, memory.context, memory.content) if part
    )


def _numbered(others: Sequence[Memory], tokens: int) -> str:
    share = tokens // len(others) - 5
    return "\n".join(f"{number}. {cut(_shown(other), share)}" for number, other in enumerate(others, 1))
