"""The words in texts and JSON values, and taking some of them out."""

import re
from collections.abc import Callable, Iterator, Set
from typing import Any

from memories.rules.prompt import prompts_in, without_prompts

ERASED = "[erased]"
# Only group 1 is a word. The rest skips `[erased]`, and escapes such as the "\n" in nested JSON.
_WORD = re.compile(r"\\[nrt]|\[erased\]|([^\W_]+)")


def words_in(value: Any) -> set[str]:
    return {word.lower() for text in _texts(value) for word in _WORD.findall(text) if word}


def own_words(value: Any) -> set[str]:
    """Return the value's words, ignoring any lessons injected into it."""
    return words_in([without_prompts(text) for text in _texts(value)])


def without_words(value: Any, words: Set[str]) -> Any:
    def replacement(found: re.Match[str]) -> str:
        return ERASED if found[1] and found[1].lower() in words else found[0]

    return _mapped(value, lambda text: _WORD.sub(replacement, text))


def without_injected_words(value: Any, words: Set[str]) -> Any:
    """Like `without_words`, but only inside injected lessons."""

    def cleaned(text: str) -> str:
        for block in prompts_in(text):
            text = text.replace(block, without_words(block, words - {"reasoningbank"}))
        return text

    return _mapped(value, cleaned)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from _texts(list(value.items()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, str | int | float):
        yield str(value)


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _mapped(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_mapped(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
