from dataclasses import dataclass
from enum import StrEnum


@dataclass(frozen=True)
class Statement:
    """What a lesson says. `context` is when it applies."""

    title: str
    content: str
    context: str = ""
    kind: str = "strategy"
    domain: str = ""


class Relation(StrEnum):
    DUPLICATE = "duplicate"
    CONTRADICTION = "contradiction"
    REFINES = "refines"
    ENTAILS = "entails"
    UNRELATED = "unrelated"


@dataclass(frozen=True)
class Classification:
    """How two lessons relate.

    `score` runs from 0 to 1 and ranks the evidence; it is no probability. `reason` is one sentence for a
    reviewer, the same whichever lesson came first. `reverse` is true when the second lesson refines or
    entails the first.
    """

    relation: Relation
    score: float
    reason: str
    reverse: bool = False
