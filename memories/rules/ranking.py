"""Ranking a retrieval's candidates, and picking a varied few that fit a budget."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Self
from uuid import UUID

import numpy as np
from numpy.typing import NDArray
from pgvector import HalfVector
from pydantic import BaseModel, ConfigDict, Field

from memories.rules import prompt
from memories.rules.relevance import NEAR_EQUAL, Match

RECENCY_HALF_LIFE = timedelta(days=30)
MMR_LAMBDA = 0.9
# The cosine above which two memories count as repetitive. All search results are somewhat alike.
REPEATS_FROM = 0.8


class Weights(BaseModel):
    model_config = ConfigDict(extra="forbid")

    relevance: float = Field(0.65, ge=0, le=1)
    recency: float = Field(0.15, ge=0, le=1)
    confidence: float = Field(0.20, ge=0, le=1)


@dataclass(frozen=True)
class Factors:
    relevance: float
    recency: float
    confidence: float

    def score(self, weights: Weights) -> float:
        return (
            weights.relevance * self.relevance
            + weights.recency * self.recency
            + weights.confidence * self.confidence
        )


def recency(supported_at: datetime, now: datetime) -> float:
    return math.pow(0.5, max(0, (now - supported_at) / RECENCY_HALF_LIFE))


@dataclass(eq=False)
class Candidate:
    memory: Match
    relevance: float
    similarity: float
    passes: bool
    reason: str
    """Why it may be served, or why it was not."""
    weights: Weights
    now: datetime
    disputed: bool = False
    rival: UUID | None = None
    """The more trusted memory that keeps it out."""

    def refuse(self, reason: str) -> None:
        self.passes, self.reason = False, reason

    @cached_property
    def factors(self) -> Factors:
        return Factors(self.relevance, recency(self.memory.supported_at, self.now), self.memory.confidence)

    @cached_property
    def score(self) -> float:
        return self.factors.score(self.weights)

    @cached_property
    def entry(self) -> str:
        return prompt.render_entry(self.memory, disputed=self.disputed)

    @property
    def tokens(self) -> int:
        return prompt.count_tokens(self.entry)

    @cached_property
    def vector(self) -> NDArray[np.float32]:
        return np.asarray(HalfVector.from_binary(self.memory.packed_vector).to_numpy(), np.float32)

    def overlap(self, other: Self) -> float:
        """How much two memories repeat each other, from 0 to 1: by cosine, or 1 if from the same task."""
        if self.memory.task and self.memory.task == other.memory.task:
            return 1
        return max(0, float(self.vector @ other.vector) - REPEATS_FROM) / (1 - REPEATS_FROM)


def pick_with_pinned(candidates: Sequence[Candidate], *, k: int, budget: int) -> list[Candidate]:
    """Pick up to `k` memories, pinned ones first. Those leave one place for the others, unless `k` is 1."""
    pinned = pick([item for item in candidates if item.memory.pinned], k=k - 1 if k > 1 else k, budget=budget)
    rest = [item for item in candidates if item.passes and item not in pinned]
    others = pick(rest, k=k - len(pinned), budget=budget - sum(item.tokens for item in pinned))
    return sorted(pinned + others, key=lambda item: -item.score) if pinned else others


def pick(candidates: Sequence[Candidate], *, k: int, budget: int) -> list[Candidate]:
    """Up to `k` whole memories by maximal marginal relevance.

    Each pick is made among those close to the best relevance that is left, so a fresh or trusted but
    weak match never displaces a clearly better one.
    """
    picked: list[Candidate] = []
    left = sorted(candidates, key=lambda candidate: -candidate.factors.relevance)

    while left and len(picked) < k:
        cutoff = left[0].factors.relevance - NEAR_EQUAL
        best = _most_useful(
            [candidate for candidate in left if candidate.factors.relevance >= cutoff], picked
        )
        left.remove(best)
        if best.tokens <= budget:
            picked.append(best)
            budget -= best.tokens
        else:
            best.refuse(prompt.TOO_LONG)
    return picked


def _most_useful(leaders: list[Candidate], picked: list[Candidate]) -> Candidate:
    best, most = leaders[0], -math.inf
    for candidate in sorted(leaders, key=lambda candidate: -candidate.score):
        if MMR_LAMBDA * candidate.score <= most:
            break  # overlap only lowers a score, so no later candidate can win
        overlap = max((candidate.overlap(other) for other in picked), default=0)
        if (marginal := MMR_LAMBDA * candidate.score - (1 - MMR_LAMBDA) * overlap) > most:
            best, most = candidate, marginal
    return best
