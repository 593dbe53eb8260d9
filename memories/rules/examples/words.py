"""The words of a run, and hiding those that too few customers have used."""

import json
import re
from collections.abc import Container, Iterator

from memories.rules.remembering import remembered
from memories.rules.text import FUNCTION_WORDS
from memories.transcript import Message, ToolCall, Transcript

HIDDEN = "…"
# A letter is whatever is no space or punctuation. `\w` would split a Hindi word at each of its vowels.
_LETTER = r"[^\s\x00-\x2f\x3a-\x40\x5b-\x60\x7b-\xbf\u2000-\u200b\u200e-\u2bff\u3000-\u303f\uff01-\uff0f]"
_SPELLED_OUT = r"(?:[^\W_][ .-]){2,}[^\W_]\b"
_WORD_OR_PLACEHOLDER = re.compile(rf"<(?:YYYY-MM-DD|HH:MM(?::SS)?)>|({_SPELLED_OUT}|{_LETTER}+)")
_ESCAPES = {"n": "\n   ", "t": " ", "r": ""}
_MOST_CHARS, _MOST_WORDS = 20_000, 3000


def spelled(argument: object) -> str:
    """Write an argument as JSON, but with real line breaks, so that no escape runs into a word."""
    text = json.dumps(argument, ensure_ascii=False)
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), text)


def words_of(text: str) -> set[str]:
    """Return the words that could tell a customer apart."""
    found = {word.lower() for word in _WORD_OR_PLACEHOLDER.findall(text)}
    return {word for word in found if len(word) > 1 or (word and not word.isascii())} - FUNCTION_WORDS


@remembered
def vocabulary(task: str, solution: str, transcript: Transcript) -> set[str]:
    """Return the words that a run vouches for. To leave one out is safe, so tools' results are not read."""
    words: set[str] = set()
    for text in (task, solution, *_texts(transcript)):
        if len(words) < _MOST_WORDS:
            words |= words_of(text[:_MOST_CHARS])
    return words


def without_words(text: str, hidden: Container[str]) -> str:
    def shown(found: re.Match[str]) -> str:
        return HIDDEN if found[1] and found[1].lower() in hidden else found[0]

    return re.sub(rf"{HIDDEN}(?:[ _-]{HIDDEN})+", HIDDEN, _WORD_OR_PLACEHOLDER.sub(shown, text))


def _texts(transcript: Transcript) -> Iterator[str]:
    for step in transcript.steps:
        if isinstance(step, ToolCall):
            yield spelled(step.arguments)
        elif isinstance(step, Message) and step.role != "assistant":
            yield step.text
