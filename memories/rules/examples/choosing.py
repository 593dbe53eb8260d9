"""Which examples suit a request, and picking the best of them. docs/examples.md has the formula."""

import math
import re
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple, Self
from uuid import UUID

from memories.rules import prompt
from memories.rules.examples.hazards import grave_acts_asked
from memories.rules.examples.words import without_words, words_of
from memories.rules.examples.writing import Masked
from memories.rules.ranking import recency

WORDS_SHARE = 0.3
# An example is given beside the best only if it is about as relevant.
NEAR_EQUAL = 0.1
# What a perfect record, a run of today and a hundred tokens each do to a score. They settle near ties.
PROVEN, RECENT, LONG = 0.1, 0.01, 0.005
# It stands for a request of which masking leaves only words such as "the".
UNTOLD = "A similar task"

_WORD = re.compile(r"<[^<>]*>|([^\W\d_]+)")


class Stored(NamedTuple):
    id: UUID
    trajectory_id: UUID
    source_task_id: UUID
    status: str
    title: str
    content: str
    masked: dict[str, Any]
    confidence: float
    supported_at: datetime


@dataclass(eq=False)
class Offer:
    """An example as it would be served."""

    stored: Stored
    masked: Masked
    request: str
    steps: str
    relevance: float = 1
    score: float = 1
    refusal: str = ""
    """Why it is not served."""

    @classmethod
    def of(cls, example: Stored) -> Self:
        return cls(example, Masked(**example.masked), example.title, example.content)

    @property
    def entry(self) -> str:
        return prompt.render_example(self.request, self.steps)

    def is_like(self, other: Self) -> bool:
        return self.masked.steps == other.masked.steps or self.masked.request == other.masked.request

    def mask(self, hidden: Container[str]) -> None:
        request = without_words(self.masked.request, hidden)
        self.request = request if words_of(request) or request == self.masked.request else UNTOLD
        self.steps = without_words(self.masked.steps, hidden)

    @property
    def is_legible(self) -> bool:
        """Whether at least half of its steps' words are left."""
        return 2 * len(words_of(self.steps)) >= len(words_of(self.masked.steps))


def rank(query: str, examples: Sequence[Stored], cosines: Mapping[UUID, float], now: datetime) -> list[Offer]:
    """Return these tasks' examples, best first. One of each kind that suits the query has no `refusal`."""
    offers = [Offer.of(example) for example in examples if example.source_task_id in cosines]
    for offer, words in zip(
        offers, wording_shared(query, [offer.masked.request for offer in offers]), strict=True
    ):
        stored = offer.stored
        offer.relevance = (1 - WORDS_SHARE) * cosines[stored.source_task_id] + WORDS_SHARE * words
        offer.score = (
            offer.relevance + PROVEN * stored.confidence + RECENT * recency(stored.supported_at, now)
        )
        offer.score -= LONG * prompt.count_tokens(offer.masked.steps) / 100
    offers.sort(key=lambda offer: -offer.score)
    _refuse_unsuited(offers, query)
    return offers


def _refuse_unsuited(offers: Sequence[Offer], query: str) -> None:
    asked = grave_acts_asked(query)
    retired = {offer.masked.steps for offer in offers if offer.stored.status == "retired"}
    safe = [offer for offer in offers if asked.issuperset(offer.masked.grave_acts)]
    # A pending or retired example sets the bar too, or its task would get another kind's in its place.
    bar = max((offer.relevance for offer in safe), default=0) - NEAR_EQUAL
    chosen: list[Offer] = []
    for offer in offers:
        if offer.stored.status != "active":
            offer.refusal = f"It is {offer.stored.status}."
        elif offer not in safe:
            offer.refusal = "It deletes or pays, and this task does not ask for that."
        elif offer.masked.steps in retired:
            offer.refusal = "An example with the same steps was retired."
        elif offer.relevance < bar:
            offer.refusal = "Another example's task is clearly closer."
        elif any(map(offer.is_like, chosen)):
            offer.refusal = "A better example has the same request or the same steps."
        else:
            chosen.append(offer)


def wording_shared(query: str, requests: Sequence[str]) -> list[float]:
    """For each masked request, how much of its wording the query shares, from 0 to 1.

    An embedding leans on names and topics. What is left once those are masked says what kind of task it is.
    A word weighs more the fewer of the requests have it, and one that none has is ignored.
    """
    asked, *others = (
        {word.removesuffix("s") for word in _WORD.findall(text.lower()) if word}
        for text in (query, *requests)
    )
    holders = Counter(word for words in others for word in words)
    weights = {word: math.log((len(others) + 1) / (count - 0.5)) for word, count in holders.items()}

    def weight(words: set[str]) -> float:
        return sum(weights.get(word, 0) for word in words)

    return [2 * weight(asked & words) / (weight(asked) + weight(words) or 1) for words in others]
