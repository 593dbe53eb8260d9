"""Read a sentence as claims: what it tells the agent to do or not to do, where, and in which order."""

import re
from dataclasses import dataclass

from memories.rules.conflicts import lexicon
from memories.rules.conflicts.phrases import (
    Terms,
    choice_positions,
    is_gerund,
    is_particle,
    is_term,
    main_clause_start,
    reason_start,
    reporting_verb,
    scope_positions,
    step_order,
    term,
    terms_of,
)
from memories.rules.conflicts.quantities import Quantity, is_number, read_quantities
from memories.rules.conflicts.tokens import Word, split_words

_SENTENCE_END = re.compile(r"(?<=[.!?;])(?<!e\.g\.)(?<!i\.e\.)\s+|\n+")
_LABEL = re.compile(r"^(?:[-*•]|\d+[.)]|(?i:note|tip|rule|lesson|important|warning):)\s+")
_CONTRAST = re.compile(
    r",? (?:instead of|rather than) |, (?:not|never) |,? (?:and|but) not |(?P<over> over )", re.IGNORECASE
)
_NEW_CLAUSE = re.compile(
    r",? but (?!not )|,? and (?=never |do not |don['’]t |avoid )|, (?=don['’]t |do not )"
)


@dataclass(frozen=True)
class Claim:
    """One clause, without the reason given for it. Terms are stems, with synonyms made the same."""

    quote: str
    negated: bool
    is_advice: bool  # False for a report of what happened
    sequence: tuple[str, ...]
    terms: Terms
    scope: Terms  # the terms that say where or when
    choice: Terms  # the terms that name what is chosen
    earlier: Terms
    later: Terms
    quantities: tuple[Quantity, ...]
    numbers: Terms
    labels: Terms  # the numbers that name a case, as in "on status 429"


def split_sentences(text: str) -> list[str]:
    return [_LABEL.sub("", part.strip()) for part in _SENTENCE_END.split(text) if part.strip()]


def read_claims(sentence: str, *, is_warning: bool) -> list[Claim]:
    """The sentence's claims. With `is_warning` (a guardrail), a report of an action advises against it."""
    claims = []
    for clause in _NEW_CLAUSE.split(" ".join(sentence.split())):
        contrast = _CONTRAST.search(clause)
        if contrast and contrast["over"] and not re.search(r"(?i)\b(?:prefer|favou?r|choose)\b", clause):
            contrast = None
        if contrast and not _is_only_a_condition(clause[: contrast.start()]):
            claims += _read_contrast(sentence, clause[: contrast.start()], clause[contrast.end() :])
        else:
            claims.append(_read_clause(sentence, split_words(clause), is_warning=is_warning))
    return [claim for claim in claims if claim.terms]


def _is_only_a_condition(text: str) -> bool:
    return "," not in text and text.partition(" ")[0].lower() in lexicon.SCOPE_MARKERS | {"before", "after"}


def _read_contrast(quote: str, wanted: str, rejected: str) -> list[Claim]:
    """Read "use X instead of Y in Z" as "use X in Z" and "do not use Y in Z"."""
    first, second = split_words(wanted), split_words(rejected)
    first, second = first[: reason_start(first)], second[: reason_start(second)]
    first_scope, second_scope = _scope_phrase(first), _scope_phrase(second)
    return [
        _read_clause(quote, first + second_scope, is_warning=False),
        _read_clause(quote, split_words("not") + second + first_scope, is_warning=False),
    ]


def _scope_phrase(words: list[Word]) -> list[Word]:
    scope = [words[at] for at in sorted(scope_positions(words))]
    return split_words(", when") + scope if scope else []


def _read_clause(quote: str, words: list[Word], *, is_warning: bool) -> Claim:
    words = words[: reason_start(words)]
    head = main_clause_start(words)
    verb = reporting_verb(words, head)
    is_advice = verb is None
    negated, words = _take_negation(words, head)
    if verb and words[head:] and is_gerund(words[head]) and verb in words:
        # "Polling every second overloaded the server" advises against polling every second.
        cut = words.index(verb)
        if is_warning or any(word.stem in lexicon.HARM_VERBS for word in words[cut:]):
            is_advice, negated, words = True, not negated, words[:cut]
    quantities = read_quantities(words, negated=negated)
    counted = {at for quantity in quantities for at in quantity.positions}
    sequence = tuple(
        term(word)
        for at, word in enumerate(words)
        if at not in counted and (is_term(word) or is_particle(words, at))
    )
    earlier, later = step_order(words)
    scope = scope_positions(words)
    return Claim(
        quote=quote,
        negated=negated,
        is_advice=is_advice,
        sequence=sequence,
        terms=frozenset(sequence),
        scope=terms_of([words[at] for at in scope - counted]),
        choice=terms_of([words[at] for at in choice_positions(words) - counted]),
        earlier=earlier,
        later=later,
        quantities=tuple(quantities),
        numbers=frozenset(word.plain for word in words if is_number(word)),
        labels=frozenset(
            words[quantity.positions[-1]].plain
            for quantity in quantities
            if _is_label(words, quantity, scope)
        ),
    )


def _is_label(words: list[Word], quantity: Quantity, scope: set[int]) -> bool:
    at = quantity.positions[-1]
    markers = [word.plain for word in words[:at] if word.plain in lexicon.SCOPE_MARKERS]
    return at in scope and not quantity.measure and markers[-1] in lexicon.CONDITIONS | {"on", "for"}


def _take_negation(words: list[Word], head: int) -> tuple[bool, list[Word]]:
    """Whether the main clause is negated, and the words minus its negations. Those in a condition stay."""
    negated, in_condition, rest = False, False, words[:head]
    for at, word in enumerate(words[head:], start=head):
        in_condition |= word.plain in lexicon.CONDITIONS | {"that", "with", "and"} and at > head + 1
        is_first = not any(map(is_term, rest[head:]))
        negates = (
            word.plain in lexicon.NEGATORS
            or (is_first and negated and word.plain in lexicon.NEGATIVE_VERBS)
            or (is_first and word.plain in lexicon.LEADING_NEGATORS and _forbids(words, at))
        )
        if negates and not in_condition:
            negated = not negated
        else:
            rest.append(word)
    return negated, rest


def _forbids(words: list[Word], at: int) -> bool:
    """Whether the verb at `at` forbids something: true of "stop polling", but not of "stop the server"."""
    return words[at].plain in ("skip", "omit") or any(is_gerund(word) for word in words[at + 1 : at + 2])
