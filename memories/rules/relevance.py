"""How relevant each memory is to a query, and whether it may be served. docs/concepts.md has the formula."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from memories.rules import terms

DEFAULT_FLOOR = 0.45
TASK_WEIGHT = 0.5
WORDS_SHARE = 0.2
OTHER_DOMAIN = 0.95
# Memories count as about equally relevant when they are this close.
NEAR_EQUAL = 0.1
# How far under the floor a served memory's near equals may lie, as a share of (1 - floor).
FLOOR_SLACK = 0.3
# The least relevance of a memory that shares a rare code or identifier with the query.
SHARES_A_NAME = 0.6
# At this cosine with an error's lesson, a query is about that error whatever its trigger says.
QUOTES_THE_ERROR = 0.7
# Where the model cannot read the query's script, a memory must have this share of the query's text.
FOREIGN_FLOOR = 0.2
SAME_TASK = 0.95

# An error's lesson is served for a task when this share of the runs on similar tasks met the error.
LIKELY_SHARE = 0.3
# A prior: this many extra runs count as not meeting the error, so one distant task cannot decide alone.
PRIOR_RUNS = 0.5

UNDER_THE_FLOOR = "It is under the relevance floor."
REACHES_THE_FLOOR = "It reaches the relevance floor."
SELDOM_MET = "It is about an error that runs on similar tasks seldom meet."


class Question(NamedTuple):
    """What is known of a query before any memory is looked at."""

    text: str
    domain: str
    trigger: str
    error: str
    """The text as a masked error, or empty if it does not look like one."""
    terms: list[str]
    floor: float
    floor_is_strict: bool
    is_unreadable: bool
    """Whether the embedding model cannot read the text's script."""
    required: Collection[UUID]
    likely_errors: Mapping[str, float]


class Match(NamedTuple):
    """A memory that the search found, and how it compares with the query."""

    id: UUID
    kind: str
    title: str
    content: str
    context: str
    evidence: str
    domain: str
    error: str
    signature: str
    pinned: bool
    confidence: float
    supported_at: datetime
    flagged: bool | None
    packed_vector: bytes
    rare_terms: list[str] | None
    neighbours_found: int
    cosine: float
    task: str | None
    """The id of the memory's source task that is nearest to the query."""
    task_cosine: float | None
    """The cosine between `task` and the query."""
    cosine_with_task: float | None
    """The cosine between `task` and the memory."""

    @property
    def text(self) -> str:
        return f"{self.title} {self.context} {self.content}"


class Assessment(NamedTuple):
    relevance: float
    similarity: float
    """The figure that is held against the floor."""
    passes: bool
    reason: str


class SimilarTask(NamedTuple):
    cosine: float
    runs: int
    errors: dict[str, int]
    """How many of its runs met each error, by the error's signature."""
    warned: dict[str, int]
    """How many of its runs were warned of each error, and avoided it."""


def likely_errors(tasks: Sequence[SimilarTask], floor: float) -> dict[str, float]:
    """Errors that runs on these tasks often meet, each with the cosine of the nearest task that met it."""
    all_runs, met, cosines = PRIOR_RUNS, defaultdict[str, float](float), dict[str, float]()
    for task in tasks:
        weight = ((task.cosine - floor) / max(1 - floor, 1e-6)) ** 2
        all_runs += weight * task.runs
        for signature, runs in (*task.errors.items(), *task.warned.items()):
            met[signature] += weight * runs
            cosines[signature] = max(task.cosine, cosines.get(signature, 0))
    return {signature: cosines[signature] for signature in met if met[signature] >= LIKELY_SHARE * all_runs}


def assess(matches: Sequence[Match], question: Question) -> list[Assessment]:
    shares = terms.shared_words(question.text, [match.text for match in matches])
    assessed = {}
    for match, words in zip(matches, shares, strict=True):
        similarity = match.cosine if match.error else _best_cosine(match)
        score, passes, reason = _assess(match, words, similarity, question)
        discount = OTHER_DOMAIN if question.domain and match.domain != question.domain else 1
        assessed[match.id] = Assessment(min(1.0, score * discount), similarity, passes, reason)
    if not (question.floor_is_strict or question.is_unreadable):
        assessed |= _near_equals([match for match in matches if not match.error], assessed, question.floor)
    return list(assessed.values())


def _assess(match: Match, words: float, similarity: float, question: Question) -> tuple[float, bool, str]:
    """The memory's relevance, whether it passes, and why."""
    if match.id in question.required:
        return 1.0, True, "An earlier attempt at this task taught it."
    if match.error:
        return _assess_error_lesson(match, words, question)
    score = _blend(_cosine_in_context(match), words)
    if _shares_a_name(match, question):
        return (
            max(score, SHARES_A_NAME + WORDS_SHARE * words),
            True,
            "It shares a rare name or code with the query.",
        )
    if question.is_unreadable:  # to an English model, all text in another script looks alike
        share = terms.covered(question.text, match.text)
        passes = share >= FOREIGN_FLOOR or (match.task_cosine or 0) > SAME_TASK
        shared = "enough" if passes else "too little"
        return (
            (score + share) / 2,
            passes,
            f"The embedder cannot read this script, and they share {shared} text.",
        )
    passes = similarity >= question.floor
    return score, passes, REACHES_THE_FLOOR if passes else UNDER_THE_FLOOR


def _assess_error_lesson(match: Match, words: float, question: Question) -> tuple[float, bool, str]:
    if match.error == question.error:
        return 1.0, True, "It is about this very error."
    score, is_near = _blend(match.cosine, words), match.cosine >= question.floor
    if (question.trigger == "error" or question.error) and (is_near or _shares_a_name(match, question)):
        return score, True, "It is about an error like this one."
    if match.signature in question.likely_errors:
        return question.likely_errors[match.signature], True, "Runs on similar tasks often meet its error."
    if match.cosine >= QUOTES_THE_ERROR:
        return score, True, "The query quotes its error."
    return score, False, SELDOM_MET if is_near else UNDER_THE_FLOOR


def _near_equals(
    matches: Sequence[Match], assessed: Mapping[UUID, Assessment], floor: float
) -> dict[UUID, Assessment]:
    """Passing assessments for near equals of the best memory that passed, which shows the query on topic."""
    found = {match.id: assessed[match.id] for match in matches}
    best = max((each.relevance for each in found.values() if each.passes), default=math.inf)
    lowered_floor = floor - FLOOR_SLACK * (1 - floor)
    return {
        memory_id: each._replace(
            passes=True, reason="It is a little under the floor, but as relevant as one above it."
        )
        for memory_id, each in found.items()
        if not each.passes and each.relevance >= best - NEAR_EQUAL and each.similarity >= lowered_floor
    }


def in_context(lesson: float, task: float, between: float) -> float:
    """The query's cosine with (lesson vector + TASK_WEIGHT * task vector), given the pairwise cosines.

    Unlike the mean of two cosines, this rises when lesson and task match different parts of the query.
    """
    length = math.sqrt(1 + TASK_WEIGHT**2 + 2 * TASK_WEIGHT * between)
    return min(1.0, (lesson + TASK_WEIGHT * task) / length)


def _cosine_in_context(match: Match) -> float:
    if match.task_cosine is None or match.cosine_with_task is None:
        return match.cosine
    return in_context(match.cosine, match.task_cosine, match.cosine_with_task)


def _best_cosine(match: Match) -> float:
    """The query's best cosine with the lesson, its task or both."""
    return max(match.cosine, match.task_cosine or 0, _cosine_in_context(match))


def _blend(cosine: float, words: float) -> float:
    return max(0.0, (1 - WORDS_SHARE) * cosine + WORDS_SHARE * words)


def _shares_a_name(match: Match, question: Question) -> bool:
    """Whether the memory shares a rare code with the query, or rare identifiers: a third of the query's."""
    names = [term for term in match.rare_terms or () if terms.is_name(term)]
    return bool(names) and (
        any(map(terms.is_code, names)) or 3 * len(names) >= sum(map(terms.is_name, question.terms))
    )
