from difflib import SequenceMatcher
from itertools import product

from memories.rules.conflicts import lexicon, thesaurus
from memories.rules.conflicts.claims import Claim
from memories.rules.conflicts.key_terms import Wording
from memories.rules.conflicts.reading import Reading

_MAX_REWORDED = 4
_MIN_LENGTH = 7
_MAX_LENGTH = 300


def says_the_same(a: Reading, b: Reading, *, allow_rewording: bool) -> bool:
    """Whether the lessons have the same words in the same order, ignoring fillers, inflections and synonyms.

    With `allow_rewording`, a few words of the reason may differ too, and so may function words in the advice.
    """
    same_title = _terms(a.title) == _terms(b.title) or (a.is_title_redundant and b.is_title_redundant)
    if not (same_title and a.body and _terms(a.context_wording) == _terms(b.context_wording)):
        return False
    if _terms(a.body) == _terms(b.body):
        return True
    if not allow_rewording or not _MIN_LENGTH <= min(len(a.body), len(b.body)) <= _MAX_LENGTH:
        return False
    first, second = sorted((a.body, b.body), key=_terms)  # the matcher is not symmetric
    edits = SequenceMatcher(None, _terms(first), _terms(second), autojunk=False).get_opcodes()
    changes = [(first[i:j], second[k:m]) for tag, i, j, k, m in edits if tag != "equal"]
    return sum(max(map(len, change)) for change in changes) <= _MAX_REWORDED and all(
        _is_harmless(*change) for change in changes
    )


def _is_harmless(old: Wording, new: Wording) -> bool:
    words = {token.plain for token in old + new}
    if words <= lexicon.SLIGHT_WORDS and not (old and new and words & {"any", "all"}):
        return True
    if len(old) == len(new) == 1 and words <= lexicon.PLACES:
        return True
    is_opposed = any(thesaurus.are_opposites(x.term, y.term) for x, y in product(old, new))
    return not is_opposed and all(token.is_incidental for token in old + new)


def contains(a: Reading, b: Reading) -> bool:
    """Whether `a` has every sentence of `b` and more, and applies wherever `b` does."""
    return bool(b.sentences) and a.sentences > b.sentences and a.context <= b.context


def narrowed_claims(a: Reading, b: Reading) -> tuple[Claim, Claim] | None:
    """(narrow, broad) if a claim of `a` repeats the first of `b` in more detail or for a narrower case."""
    if not a.context >= b.context:
        return None
    for x, y in product(a.claims[:2], b.claims[:1]):
        is_narrower = x.terms > y.terms or (x.terms == y.terms and a.context > b.context)
        agrees = x.negated == y.negated and x.numbers == y.numbers and x.earlier >= y.earlier
        if is_narrower and agrees and len(y.terms) >= 2:
            return x, y
    return None


def _terms(wording: Wording) -> list[str]:
    return [token.term for token in wording]
