import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

_TOKEN = re.compile(r"`[^`]{1,200}`|(?:[^\s,()`\"“”—]|(?<=\d),(?=\d))+|[,()—]")
_CONTRACTION = re.compile(r"\b(?:can['’]?t|cannot|won['’]t|dont)\b|n['’]t\b", re.IGNORECASE)
_COMPOUND = re.compile(r"(?<![\w./=-])(?!(?i:non|un|re|de)-)[A-Za-z]+(?:-[a-z]+)+(?![\w/=-])")
_UNIT = re.compile(
    r"(?<![\w.-])(\d[\d.]*+)-?(%|ms|s|secs?|seconds?|mins?|minutes?|h|hours?|days?|[KMGT]i?B|px)(?!\w)"
)
# Marks that change the meaning: inside a number, in front of an option or a file name, in an operator.
_MEANINGFUL_MARK = re.compile(
    r"(?<=\d)[.,:\s-](?=\d)|(?<![\w.])(?:-{1,2}|\.{1,2}|!)(?=[\w/=])|!=|[_%*/\\#@&]"
)
_SHORT_OPTION = re.compile(r"(?<![\w-])-[A-Za-z]{1,3}\b")


class Word(NamedTuple):
    text: str  # as written
    plain: str  # in lower case
    stem: str

    @property
    def is_literal(self) -> bool:
        """Whether this is code, a number or a foreign word, for which no other word can stand in."""
        return not (self.text.isascii() and self.text.isalpha() and self.text[1:] == self.plain[1:])


def split_words(text: str) -> list[Word]:
    """Return the words in order, with a comma for each pause."""
    text = _CONTRACTION.sub(" not", unicodedata.normalize("NFKC", text))
    text = _UNIT.sub(r"\1 \2", _COMPOUND.sub(lambda match: match[0].replace("-", " "), text))
    words = (_word(token) for token in _TOKEN.findall(text))
    return [word for word in words if word.plain]


@lru_cache(maxsize=16384)
def _word(token: str) -> Word:
    if token in "()—":
        token = ","
    text = token.rstrip(".!?:;").strip("'‘’").removesuffix("'s").removesuffix("’s")
    plain = text if _SHORT_OPTION.fullmatch(text) else text.strip("`").casefold()
    return Word(text, plain, stem(plain) if text.isalpha() else plain)


def stem(word: str) -> str:
    """Strip English inflections only. A full stemmer would equate "general" with "generate"."""
    if len(word) <= 3 or not word.isascii() or word in ("https", "note", "notes", "news"):
        return "note" if word == "notes" else word
    if word.endswith(("ies", "ied")) and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith("s") and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    if word in ("using", "used"):
        return "use"
    if (
        (base := re.sub(r"(?:ing|(?<!e)ed)$", "", word)) != word
        and len(base) > 2
        and re.search("[aeiouy]", base)
    ):
        word = base[:-1] if len(base) > 3 and base[-1] == base[-2] and base[-1] not in "lsfz" else base
    return word.removesuffix("e") if len(word) > 3 else word


def fingerprint(text: str) -> str:
    """The text without case, spacing or the punctuation of prose, in any script."""
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    kept = {at for mark in _MEANINGFUL_MARK.finditer(text) for at in range(*mark.span())}
    letters = (
        c for at, c in enumerate(text) if at in kept or not (c in " `" or unicodedata.category(c)[0] == "P")
    )
    capital_options = [option for option in _SHORT_OPTION.findall(text) if not option.islower()]
    return "".join(letters).casefold() + "".join(capital_options)
