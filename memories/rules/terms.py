"""Lexical matching for what embeddings miss: exact codes and names, and scripts the model cannot read."""

import math
import re
from collections.abc import Sequence
from itertools import islice
from string import punctuation

MOST_TERMS = 96
MOST_QUERY_WORDS = 32

# Chinese, Japanese, Thai, Lao, Burmese and Khmer have no spaces. Korean has, but glues particles to words.
UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]{{2,}}")
_FOREIGN_WORD = re.compile(f"(?:(?![{UNSPACED}])[\u0370-\u0dff\u10a0-\u139f]){{3,}}")
_FOREIGN_LETTER = re.compile(f"[\u0370-\u0dff\u10a0-\u139f{UNSPACED}]")
_LATIN_WORD = re.compile("[0-9a-z\u00df-\u024f]+")
_TOKEN = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9_.-]{2,62})[A-Za-z0-9]")
_IS_NAME = re.compile(r"_|[a-z][A-Z]|[A-Za-z][.-]?\d|\d[A-Za-z]{3}|\w\w\.[A-Za-z]{2}|^[A-Z]{5,}$")
_IS_CODE = re.compile(r"[a-z].*\d{2}")
_SUFFIX = re.compile(r"(?<=...)(?:ations?|ing|ies|ed|es|s|e|y)$")
# Unchanged ASCII characters map to themselves, since `str.translate` is slow on missing keys.
_SEPARATORS = {code: code for code in range(128)} | dict.fromkeys(map(ord, f"\t\n\r{punctuation}“”‘’«»"), 32)


def distinctive(text: str) -> list[str]:
    """The terms worth indexing: codes, identifiers, and fragments of non-Latin text."""
    names = (
        token.lower() for token in _TOKEN.findall(text) if _IS_NAME.search(token) and token != "REDACTED"
    )
    return list(
        islice(dict.fromkeys([*names, *([] if text.isascii() else _foreign_pieces(text))]), MOST_TERMS)
    )


def is_name(term: str) -> bool:
    """Whether a term from `distinctive` is a code or identifier, and not a fragment of non-Latin text."""
    return term.isascii()


def is_code(term: str) -> bool:
    """Whether the term is a code such as `ora-01555` or `ts2345`, which means the same in any context."""
    return bool(_IS_CODE.match(term))


def is_foreign(text: str) -> bool:
    """Whether the text's letters are mostly outside the Latin script."""
    return not text.isascii() and 2 * len(_FOREIGN_LETTER.findall(text)) > sum(map(str.isalpha, text))


def shared_words(query: str, texts: Sequence[str]) -> list[float]:
    """For each text, the share of the query's words that it has, from 0 to 1.

    Words are weighted by inverse document frequency among `texts`, the query's nearest neighbours. That
    favours the words that tell them apart, and needs no word counts over the whole bank.
    """
    plain = [f" {text.lower().translate(_SEPARATORS)}" for text in texts]
    shares, total = [0.0] * len(texts), 0.0
    for needle in _needles(query):
        if holders := [number for number, text in enumerate(plain) if needle in text]:
            weight = math.log((len(texts) + 1) / (len(holders) + 0.5))
            total += weight
            for number in holders:
                shares[number] += weight
    if not total:
        return shares
    # A long text has more words by chance.
    usual = sum(map(len, plain)) / len(plain)
    return [
        min(1, share / total * (usual / len(text)) ** 0.25) for share, text in zip(shares, plain, strict=True)
    ]


def covered(query: str, text: str) -> float:
    """The share of the query's non-Latin fragments that the text also has."""
    pieces, lowered = set(_foreign_pieces(query)), text.lower()
    return sum(piece in lowered for piece in pieces) / max(1, len(pieces))


def _needles(query: str) -> list[str]:
    """The substrings to search for. A stem with a leading space matches any word that starts with it."""
    stems = (f" {_SUFFIX.sub('', word)}" for word in _LATIN_WORD.findall(query.lower()))
    needles = (stem if len(stem) > 3 else f"{stem} " for stem in stems)
    pieces = [] if query.isascii() else _foreign_pieces(query)
    return list(islice(dict.fromkeys([*pieces, *needles]), MOST_QUERY_WORDS * 2))


def _foreign_pieces(text: str) -> list[str]:
    """Fragments of non-Latin text: character pairs in unspaced scripts, else each word's first 5 letters."""
    pairs = [run[at : at + 2] for run in _UNSPACED_RUN.findall(text) for at in range(len(run) - 1)]
    return pairs + [word[:5] for word in _FOREIGN_WORD.findall(text.lower())]
