"""Find two claims that cannot both be followed.

Each rule needs a signal (negation, opposites, numbers, order, a rival choice), and the rest of the two claims
must be about the same thing. That second condition keeps the review queue short.
"""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

from memories.rules.conflicts import lexicon, thesaurus
from memories.rules.conflicts.claims import Claim
from memories.rules.conflicts.phrases import Terms
from memories.rules.conflicts.reading import Reading
from memories.rules.conflicts.tokens import stem

_MIN_OVERLAP = 0.55
_QUALIFIERS = frozenset(thesaurus.SYNONYMS.get(word, word) for word in map(stem, lexicon.QUALIFIERS))


class Clash(NamedTuple):
    strength: float
    problem: str
    quotes: tuple[str, ...]


def strongest_clash(a: Reading, b: Reading) -> Clash | None:
    if scopes_differ(a, b):
        return None
    clashes = (
        Clash(strength, problem, tuple(sorted((x.quote, y.quote))))
        for x, y in product(a.claims, b.claims)
        # A lesson that makes both claims itself is drawing a distinction, not disagreeing with the other.
        if not x.terms.isdisjoint(y.terms) and not (_makes(a, y) or _makes(b, x))
        for strength, problem in _problems(x, y)
        if not _objects_differ(_spelled_out(x, a), _spelled_out(y, b), stated=x.terms | y.terms)
    )
    return max(clashes, default=None)


def scopes_differ(a: Reading, b: Reading) -> bool:
    """Whether the lessons' contexts, titles or first sentences limit them to different cases."""
    places = ((a.context, b.context), (a.title_scope, b.title_scope))
    if any(x - y and y - x for x, y in places):
        return True
    x, y = a.opening_scope - a.title_scope, b.opening_scope - b.title_scope
    return bool(x and y and x.isdisjoint(b.terms) and y.isdisjoint(a.terms))


def _spelled_out(claim: Claim, lesson: Reading) -> Claim:
    """The lesson's fuller form of a claim, or else the claim: "retry reads on timeout" for "retry reads"."""
    fuller = (own for own in lesson.claims if own.negated == claim.negated and own.terms > claim.terms)
    return next(fuller, claim)


def _objects_differ(x: Claim, y: Claim, *, stated: Terms) -> bool:
    if min(len(x.sequence), len(y.sequence)) < 2 or x.sequence[0] != y.sequence[0]:
        return False
    p, q = x.sequence[1], y.sequence[1]
    return p not in y.terms and q not in x.terms and not {p, q} <= stated


def _makes(lesson: Reading, claim: Claim) -> bool:
    return any(own.quote == claim.quote for own in lesson.claims)


def _problems(x: Claim, y: Claim) -> Iterator[tuple[float, str]]:
    opposites = _opposites(x, y)
    reordered = _are_reordered(x, y)
    numbers_clash = _numbers_clash(x, y)
    if numbers_clash and not opposites and (overlap := _overlap(x, y)):
        yield 0.85 * overlap, "They give different numbers for the same thing"
    if x.negated != y.negated:
        if not (opposites or reordered) and (overlap := _overlap_with_ban(x, y)):
            yield overlap, "One forbids what the other advises"
    elif not x.negated:
        if opposites and (overlap := _overlap(x, y, ignore=opposites)):
            yield 0.9 * overlap, "They advise opposite things"
        if reordered and not opposites and (overlap := _overlap(x, y)):
            yield 0.85 * overlap, "They put the same steps in opposite orders"
        if not opposites and _are_rivals(x, y):
            yield 0.6, "They make different choices for the same job"


def _opposites(x: Claim, y: Claim) -> Terms:
    """One pair of opposite terms, if any. Opposite scopes ("on success", "on failure") do not count."""
    own_x, own_y = x.terms - y.terms - x.scope, y.terms - x.terms - y.scope
    pairs = [sorted(pair) for pair in product(own_x, own_y) if thesaurus.are_opposites(*pair)]
    return frozenset(min(pairs, default=()))


def _numbers_clash(x: Claim, y: Claim) -> bool:
    """Whether exactly one number conflicts. "On 429 wait 5" and "on 503 wait 60" are separate cases."""
    if len(x.quantities) != len(y.quantities):
        return False
    clashing = [(p, q) for p, q in zip(x.quantities, y.quantities, strict=True) if p.excludes(q)]
    return len(clashing) == 1 and not (x.labels - y.labels or y.labels - x.labels)


def _are_reordered(x: Claim, y: Claim) -> bool:
    crossed = min(len(x.earlier & y.later), len(x.later & y.earlier))
    return crossed > min(len(x.earlier & y.earlier), len(x.later & y.later))


def _are_rivals(x: Claim, y: Claim) -> bool:
    own_x, own_y = x.terms - y.terms, y.terms - x.terms
    same_job = len(x.terms & y.terms - x.choice) >= 1 and x.numbers == y.numbers
    is_choice = own_x <= x.choice and own_y <= y.choice
    return same_job and is_choice and 0 < len(own_x) <= 3 and 0 < len(own_y) <= 3


def _overlap_with_ban(x: Claim, y: Claim) -> float:
    """How far a ban overlaps the advice; 0 if the ban is only a narrow exception to that advice."""
    ban, advice = (x, y) if x.negated else (y, x)
    narrowing = ban.terms - advice.terms
    if (x.terms ^ y.terms) & _QUALIFIERS or (ban.numbers and ban.numbers != advice.numbers):
        return 0
    if "not" in x.terms ^ y.terms or any(quantity.is_bound for quantity in ban.quantities):
        return 0
    if narrowing and (advice.terms - ban.terms or (ban.later and not advice.later)):
        return 0
    if len(narrowing) * 3 > len(ban.terms) or len(ban.terms & advice.terms) < min(2, len(advice.terms)):
        return 0
    return 0 if _are_mirrored(x, y) else _overlap(x, y)


def _are_mirrored(x: Claim, y: Claim) -> bool:
    """Whether two terms trade places, as in "copy A to B" and "copy B to A"."""
    if len(x.sequence) != len(y.sequence) or x.scope != y.scope or x.later:
        return False
    moved = [(p, q) for p, q in zip(x.sequence, y.sequence, strict=True) if p != q]
    return len(moved) == 2 and moved[0] == moved[1][::-1] and x.sequence[0] == y.sequence[0]


def _overlap(x: Claim, y: Claim, ignore: Terms = frozenset()) -> float:
    """The share of terms in common, or 0 if the claims are about different things."""
    own_x, own_y = x.terms - y.terms - ignore, y.terms - x.terms - ignore
    shared = 2 * len(x.terms & y.terms) + len(ignore) / 2
    overlap = shared / (shared + len(own_x) + len(own_y))
    if overlap < _MIN_OVERLAP or (own_x & x.scope and own_y & y.scope) or (x.labels and y.labels != x.labels):
        return 0
    return 0 if _slots(x, own_x, ignore) & _slots(y, own_y, ignore) else overlap


def _slots(claim: Claim, own: Terms, ignore: Terms) -> set[tuple[str, str]]:
    """The word pairs around a claim's unshared terms: "retry reads" and "retry payments" give (retry, *)."""
    sequence = ["*" if term in own else "~" if term in ignore else term for term in claim.sequence]
    return {pair for pair in pairwise(sequence) if pair.count("*") == 1}
