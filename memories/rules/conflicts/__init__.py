"""Classify two lessons as duplicate, contradicting, refining, entailing or unrelated, without a model.

A wrong merge loses a lesson and a wrong flag costs a reviewer's time, so in doubt a pair is unrelated.
Repeated text is found in any language; the other rules read English.
"""

import textwrap

from memories.rules.conflicts.agreement import contains, narrowed_claims, says_the_same
from memories.rules.conflicts.clashes import Clash, scopes_differ, strongest_clash
from memories.rules.conflicts.reading import Reading, read
from memories.rules.conflicts.types import Classification, Relation, Statement

__all__ = ["CANDIDATE_COSINE", "Classification", "Relation", "Statement", "classify"]

CANDIDATE_COSINE = 0.5
_REWORDING_COSINE = 0.93
_UNRELATED = Classification(Relation.UNRELATED, 0.0, "The lessons neither repeat nor oppose each other.")


def classify(a: Statement, b: Statement, *, cosine: float) -> Classification:
    """Say how two lessons relate, given the cosine of their embeddings.

    Swapping the lessons changes only `reverse`. Lessons of different domains are never duplicates.
    """
    first, second = read(a), read(b)
    cosine = min(cosine, 1.0)
    if first.fingerprint == second.fingerprint:
        return _repeated(a, b, 1.0, "They have the same text, apart from case, spacing and punctuation.")
    if cosine < CANDIDATE_COSINE:
        return _UNRELATED
    if clash := strongest_clash(first, second):
        return _contradiction(clash, cosine)
    if says_the_same(first, second, allow_rewording=cosine >= _REWORDING_COSINE and a.kind == b.kind):
        return _repeated(a, b, cosine, "They give the same advice in nearly the same words.")
    return _UNRELATED if scopes_differ(first, second) else _link(first, second, cosine)


def _repeated(a: Statement, b: Statement, score: float, reason: str) -> Classification:
    here, there = a.domain.strip().casefold(), b.domain.strip().casefold()
    if here == there:
        return Classification(Relation.DUPLICATE, score, reason)
    return Classification(
        Relation.ENTAILS, score, "They give the same advice in different domains.", here > there
    )


def _contradiction(clash: Clash, cosine: float) -> Classification:
    reason = f"{clash.problem}: {' against '.join(map(_quote, clash.quotes))}."
    return Classification(Relation.CONTRADICTION, round((2 * clash.strength + cosine) / 3, 3), reason)


def _link(a: Reading, b: Reading, cosine: float) -> Classification:
    if contains(a, b) or contains(b, a):
        reason = "One says all that the other says, and more."
        return Classification(Relation.ENTAILS, cosine, reason, reverse=contains(b, a))
    forward, backward = narrowed_claims(a, b), narrowed_claims(b, a)
    claims = forward or backward
    if not claims or (forward and backward):
        return _UNRELATED
    narrow, broad = (_quote(claim.quote) for claim in claims)
    reason = (
        f"{narrow} is a narrower case of {broad}."
        if narrow != broad
        else f"One limits where {broad} applies."
    )
    return Classification(Relation.REFINES, cosine, reason, reverse=not forward)


def _quote(sentence: str) -> str:
    return f"“{textwrap.shorten(sentence.rstrip('.;!'), 200, placeholder='…')}”"
