"""Parse a lesson once, for all the pairs that it takes part in."""

import re
from dataclasses import dataclass
from functools import lru_cache

from memories.rules.conflicts import lexicon
from memories.rules.conflicts.claims import Claim, read_claims, split_sentences
from memories.rules.conflicts.key_terms import Wording, read_wording
from memories.rules.conflicts.phrases import Terms, is_report, reason_start, scope_positions, terms_of
from memories.rules.conflicts.tokens import fingerprint, split_words, stem
from memories.rules.conflicts.types import Statement

# Claims are compared pairwise, so only the opening of a very long lesson is searched for clashes.
_MAX_SENTENCES = 16
_MAX_SENTENCE_LENGTH = 600
_LABEL = re.compile(r"([a-z]+)(?:[ #_-]*\d+)?(?:[ _-]+[a-z]|(?<=\d)[a-z])?")


@dataclass(frozen=True)
class Reading:
    fingerprint: tuple[str, ...]
    title: Wording
    body: Wording
    context_wording: Wording
    is_title_redundant: bool
    sentences: frozenset[tuple[str, ...]]
    claims: tuple[Claim, ...]
    terms: Terms
    context: Terms
    title_scope: Terms
    opening_scope: Terms


@lru_cache(maxsize=2048)
def read(statement: Statement) -> Reading:
    title = "" if _is_placeholder_title(statement) else statement.title
    sentences = split_sentences(statement.content)
    has_advice = _is_instruction(title) or any(not is_report(split_words(sentence)) for sentence in sentences)
    heading = read_wording(title)
    wordings = [read_wording(sentence, backs_advice=has_advice) for sentence in sentences]
    body = tuple(token for wording in wordings for token in wording)
    title_scope = _scope(title)
    return Reading(
        fingerprint=tuple(map(fingerprint, (statement.title, statement.content, statement.context))),
        title=heading,
        body=body,
        context_wording=read_wording(statement.context),
        is_title_redundant=not title_scope and _is_part_of(heading, body),
        sentences=frozenset(tuple(token.term for token in each) for each in (heading, *wordings) if each),
        claims=_advice(split_sentences(title) + sentences, is_warning=statement.kind == "guardrail"),
        terms=terms_of(split_words(f"{title} {statement.content}")),
        context=terms_of(split_words(statement.context)),
        title_scope=title_scope,
        opening_scope=_opening_scope(title, sentences[0]) if sentences else frozenset(),
    )


def _is_placeholder_title(statement: Statement) -> bool:
    """True for "Lesson 3", and for a title that is the content or the content cut short."""
    title = statement.title.casefold().strip().rstrip(".…")
    label = _LABEL.fullmatch(title)
    return bool(
        label and stem(label[1]) in lexicon.GENERIC_TITLES
    ) or statement.content.casefold().startswith(title)


def _is_instruction(title: str) -> bool:
    """Whether the title is an instruction ("Avoid wide tables"), and not a topic ("Table width")."""
    words = split_words(title)
    return (
        len(words) > 2
        and (words[0].stem in lexicon.IMPERATIVES or words[0].plain == "always")
        and not is_report(words)
    )


def _is_part_of(heading: Wording, body: Wording) -> bool:
    remaining = (token.term for token in body)
    return all(token.term in remaining for token in heading)


def _advice(sentences: list[str], *, is_warning: bool) -> tuple[Claim, ...]:
    claims = [
        claim
        for sentence in sentences[:_MAX_SENTENCES]
        for claim in read_claims(sentence[:_MAX_SENTENCE_LENGTH], is_warning=is_warning)
    ]
    return tuple(claim for claim in claims if claim.is_advice and claim.terms != claim.scope)


def _opening_scope(title: str, sentence: str) -> Terms:
    """The first sentence's scope, if it opens with a condition or restates the title.

    Such a scope limits the whole lesson.
    """
    words, heading = split_words(sentence), terms_of(split_words(title))
    is_condition = any(word.plain in lexicon.SCOPE_MARKERS for word in words[:1])
    restates_title = 2 * len(heading & terms_of(words)) > len(heading) and not is_report(words)
    return _scope(sentence) if is_condition or restates_title else frozenset()


def _scope(sentence: str) -> Terms:
    words = split_words(sentence[:_MAX_SENTENCE_LENGTH])
    words = words[: reason_start(words)]
    return terms_of([words[at] for at in scope_positions(words) if not words[at].plain[0].isdigit()])
