"""What the redaction rules share.

A rule takes a `Scan` and yields the spans to replace. It first looks for a keyword, which is many times
quicker than a regular expression search, so most text skips most patterns.

To stay linear, every repeat in a pattern is bounded, or is possessive and cannot start again inside the run
that it has just read.
"""

import json
import re
import string
from collections.abc import Iterable, Iterator

Span = tuple[int, int, str]  # start, end and replacement

PLACEHOLDER_START = "[REDACTED:"
PLACEHOLDER = re.compile(r"\[REDACTED:[a-z_]{1,12}\]")
MAX_VALUE = 4096

# The start of a word. Inside JSON text a word may follow an escape such as `\n`, whose letter is not
# part of it. Compile with re.ASCII, so that scripts written without spaces do not hide a boundary.
WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=\\u[0-9a-f]{4}))"
# A quotation mark and a line break, as they are or as JSON has escaped them, perhaps several times.
Q = r"(?:\\{0,7}[\"'])"
NEWLINE = r"(?:\r?\n|(?:\\{1,4}r)?\\{1,4}n)"
# Chinese, Japanese, Korean and Thai, with their punctuation. A value can follow these with no space.
UNSPACED = r"\u0e00-\u0e7f\u3000-\u30ff\u3400-\u9fff\uac00-\ud7af\uff00-\uffef"

QUOTE = re.compile(Q)
_OTHERS_TO_SPACES = bytes(byte if chr(byte) in string.ascii_lowercase else ord(" ") for byte in range(256))


class Hints:
    """Lower-case keywords to search for. `stems` and non-ASCII words also match inside longer words."""

    def __init__(self, words: Iterable[str] = (), *, stems: Iterable[str] = ()) -> None:
        words = list(words)
        self.stems = list(stems)
        self.foreign = [word for word in words if not word.isascii()]
        self.escaped = [form for word in self.foreign for form in escaped_forms(word)]
        # A phrase or a name such as `redis-cli` is looked up by its longest run of letters.
        self.by_letters: dict[bytes, list[str]] = {}
        for word in filter(str.isascii, words):
            letters = max(re.findall("[a-z]+", word), key=len).encode()
            self.by_letters.setdefault(letters, []).append(word)
        self.letters = frozenset(self.by_letters)


class Scan:
    """A text, prepared for quick searches. Offsets in `lowered` match those in `text`."""

    def __init__(self, text: str) -> None:
        self.text = text
        # The word in a placeholder, such as "phone", says nothing of what follows it.
        told = PLACEHOLDER.sub(lambda match: "#" * len(match[0]), text) if PLACEHOLDER_START in text else text
        self.lowered = told.replace("İ", "i").lower()  # No other letter grows in lower case.
        self.is_ascii = text.isascii()
        self.has_escapes = "\\u" in text
        plain = self.lowered.replace("\\n", " ").replace("\\t", " ") if "\\" in text else self.lowered
        self.words = set(plain.encode().translate(_OTHERS_TO_SPACES).split())

    def find(self, hints: Hints) -> list[int]:
        """The sorted offsets at which the hints' keywords start. Some may be inside longer words."""
        wanted = list(filter(self.lowered.__contains__, hints.stems))
        for letters in hints.letters & self.words:
            wanted += hints.by_letters[letters]
        if not self.is_ascii:
            wanted += [word for word in hints.foreign if word in self.lowered]
        if self.has_escapes:
            wanted += [word for word in hints.escaped if word in self.lowered]
        return sorted({at for word in wanted for at in self.positions(word)}) if wanted else []

    def positions(self, word: str) -> Iterator[int]:
        at = -1
        while (at := self.lowered.find(word, at + 1)) >= 0:
            yield at


def placeholder(kind: str) -> str:
    return f"{PLACEHOLDER_START}{kind}]"


def escaped_forms(word: str) -> set[str]:
    """A word's JSON-escaped spellings, with and without a capital first letter, all lower-cased."""
    return {json.dumps(form)[1:-1].lower() for form in (word, word.capitalize())}


def any_of(words: Iterable[str]) -> str:
    """A pattern for these lower-case words and their JSON-escaped forms. Compile it with re.IGNORECASE."""
    forms = {form for word in words for form in (word, *escaped_forms(word))}
    return "(?:" + "|".join(map(re.escape, sorted(forms, key=lambda form: (-len(form), form)))) + ")"


def closing_quote(text: str, opening: re.Match[str], *, limit: int | None = None) -> int:
    """Where the string's closing quote starts, at the same depth of escaping; else the end of the text."""
    escapes, position = len(opening[0]) - 1, opening.end()
    end = len(text) if limit is None else min(len(text), position + limit)
    while (found := text.find(opening[0][-1], position, end)) >= 0:
        backslashes = found - position - len(text[position:found].rstrip("\\"))
        if backslashes % (2 * escapes + 2) == escapes:
            return found - escapes
        position = found + 1
    return end


def quoted_at(text: str, start: int) -> tuple[int, int] | None:
    """The span inside the quoted string that opens at `start`, cut at the end of its line."""
    quote = QUOTE.match(text, start)
    # In `input("Password: ")` the quote closes a string, and code follows it.
    if not quote or text[quote.end() : quote.end() + 1] in " ),;\n":
        return None
    inside = text[quote.end() : closing_quote(text, quote, limit=MAX_VALUE)].partition("\n")[0]
    return quote.end(), quote.end() + len(inside)
