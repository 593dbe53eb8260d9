"""Reduce a sentence to the words that a merge must preserve."""

import re
from typing import NamedTuple

from memories.rules.conflicts import lexicon, thesaurus
from memories.rules.conflicts.phrases import is_report, reason_start, scope_positions, term
from memories.rules.conflicts.quantities import is_number
from memories.rules.conflicts.tokens import Word, split_words

_BEFORE_A_NOUN = lexicon.SCOPE_MARKERS | lexicon.OTHER_PREPOSITIONS | {"the", "a", "an", "of"}
_PHRASE = re.compile(rf"\b(?:{'|'.join(thesaurus.PHRASES)})\b", re.IGNORECASE)


class Token(NamedTuple):
    term: str
    plain: str
    is_incidental: bool  # an ordinary word that explains the advice and is no part of it


Wording = tuple[Token, ...]


def read_wording(sentence: str, *, backs_advice: bool = False) -> Wording:
    """The sentence's key terms. `backs_advice` means that the advice is in another sentence.

    A report of what happened is then treated as the reason for that advice.
    """
    words = split_words(
        _PHRASE.sub(lambda match: thesaurus.PHRASES.get(match[0].lower(), match[0]), sentence)
    )
    start = reason_start(words)
    incidental = set(range(start + 1, len(words))) - {start + at for at in scope_positions(words[start:])}
    if backs_advice and is_report(words):
        incidental |= _outcome_positions(words)
    return tuple(
        Token(word.plain, word.plain, False)
        if _is_name(words, at)
        else Token(term(word), word.plain, at in incidental and _is_ordinary(word))
        for at, word in enumerate(words)
        if word.plain not in lexicon.FILLERS or (word.text == "A" and at > 0)
    )


def _outcome_positions(words: list[Word]) -> set[int]:
    """The positions of a report's verb and the words after it, except those that say where or when."""
    start = min(_verb_positions(words), default=len(words))
    if words[0].plain in ("this", "that", "it", "they"):
        start = 0
    return set(range(start, len(words))) - {start + at for at in scope_positions(words[start:])}


def _verb_positions(words: list[Word]) -> set[int]:
    positions = set()
    for at in range(1, len(words)):
        word, following = words[at].plain, words[at + 1].plain if at + 1 < len(words) else ""
        is_past = (word.endswith("ed") and at > 1) or word in lexicon.IRREGULAR_PAST
        is_present = word.endswith("s") and following in ("it", "them", "the", "a", "an")
        if (is_past or is_present) and words[at - 1].plain not in _BEFORE_A_NOUN:
            positions.add(at)
    return positions


def _is_name(words: list[Word], at: int) -> bool:
    """Whether the word is a name, which must match exactly: the "order table" is not the "orders table"."""
    is_named = any(
        word.plain in lexicon.NAMED_THINGS for word in words[max(0, at - 1) : at + 2] if word != words[at]
    )
    return (words[at].is_literal or is_named) and words[at].plain not in lexicon.NEGATORS


def _is_ordinary(word: Word) -> bool:
    is_structural = any(
        word.plain in group for group in (lexicon.GRAMMAR, lexicon.NEGATORS, lexicon.QUALIFIERS)
    )
    return word.text.islower() and (word.plain in lexicon.GLUE or not (is_structural or is_number(word)))
