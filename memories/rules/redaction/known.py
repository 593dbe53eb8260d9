"""Credentials that redaction has met, so that they can be found again where nothing labels them.

A lesson may quote `-pS3cret99` without the `mysql` that shows it to be a password.
"""

import re

from memories.rules.redaction.patterns import PLACEHOLDER_START, WORD_START, Span

_KINDS = re.compile(rf"{re.escape(PLACEHOLDER_START)}(?:password|secret|token|api_key)\]")
_FLAG = re.compile(r"(?<![\w-])-[A-Za-z]$")
# Captures a word. The first branch skips escapes, so that the n of `\n` does not start a word.
_WORD = re.compile(r"\\[nrt]|([a-z0-9]+)")
_MAX_LENGTH = 256


class KnownSecrets:
    def __init__(self) -> None:
        # Maps a secret's longest word to {secret: replacement}.
        self._by_word: dict[str, dict[str, str]] = {}

    def note(self, text: str, span: Span) -> None:
        """Remember what this span takes out of the text. A password such as "root" is an ordinary word
        elsewhere, so it is remembered only with the flag that it was joined to."""
        start, end, replacement = span
        secret = text[start:end]
        if (
            not (kind := _KINDS.search(replacement))
            or PLACEHOLDER_START in secret
            or len(secret) > _MAX_LENGTH
        ):
            return
        if len(secret) >= 8 and re.search(r"[A-Za-z]", secret) and re.search(r"[\d!@#$%^&*]", secret):
            self._add(secret, kind[0])
        if flag := _FLAG.search(text, max(0, start - 2), start):
            self._add(flag[0] + secret, flag[0] + kind[0])

    def remove_from(self, text: str) -> str:
        """Replace each known secret, ignoring case, unless it is part of a longer word."""
        words = self._by_word.keys() & _WORD.findall(text.lower()) if self._by_word else ()
        found = [pair for word in words for pair in self._by_word[word].items()]
        for secret, replacement in sorted(found, key=lambda pair: (-len(pair[0]), pair)):
            pattern = rf"{WORD_START}{re.escape(secret)}(?![A-Za-z0-9])"
            text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
        return text

    def _add(self, secret: str, replacement: str) -> None:
        if word := max(_WORD.findall(secret.lower()), key=len, default=""):
            self._by_word.setdefault(word, {})[secret] = replacement
