"""The lexemes by which a run is found: its words in lower case, and the names of its tools.

Postgres's own parser would keep a path or an address whole, and fail on a long run.
"""

import re
from collections.abc import Iterator
from itertools import accumulate

from memories.rules.terms import UNSPACED
from memories.rules.traces import exchanges
from memories.rules.traces.tools import leaves
from memories.transcript import ToolCall, Transcript

LONGEST_WORD, SHORTEST_PREFIX = 64, 3
# A tsvector holds 1 MB. The task and the start of a run come first.
MOST_BYTES = 500_000
_UNSPACED_TEXT = re.compile(f"[{UNSPACED}]+")
# `\w` lacks the combining marks, of which Hebrew, Arabic and Indic words are full.
_WORD = re.compile(r"[\w\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff]+")


def lexemes(task: str, transcript: Transcript) -> list[str]:
    calls = exchanges(transcript)
    tools = {call.call.name for call in calls}
    tools |= {
        name for call in calls for command in call.commands for name in (command.program, command.action)
    }
    # Most of a run's text repeats, and splitting is far quicker than matching.
    text = " ".join(dict.fromkeys(" ".join([task, *_texts(transcript)]).lower().split()))
    words = _words(text)
    words += [part for word in words if "_" in word for part in word.split("_") if part]
    found = list(dict.fromkeys([*map(_of_tool, tools), *words, *_pieces(text)]))
    sizes = accumulate(len(lexeme.encode()) for lexeme in found)
    return [lexeme for lexeme, size in zip(found, sizes, strict=True) if size <= MOST_BYTES]


def query(words: str, tool: str) -> str:
    """Return a tsquery for runs with the tool and all the words. It is "" if there is nothing to look for."""
    text = words.lower()
    wanted = [_quoted(word) + ":*" * (len(word) >= SHORTEST_PREFIX) for word in _words(text)]
    wanted += map(_quoted, _pieces(text))
    if words and not wanted:
        return ""
    return " & ".join([*wanted, *([_quoted(_of_tool(tool))] if tool else ())])


def _texts(transcript: Transcript) -> Iterator[str]:
    for step in transcript.steps:
        yield from (
            (step.name, *step.arguments, *leaves(step.arguments))
            if isinstance(step, ToolCall)
            else [step.text]
        )


def _words(text: str) -> list[str]:
    spaced = text if text.isascii() else _UNSPACED_TEXT.sub(" ", text)
    return [word[:LONGEST_WORD] for word in dict.fromkeys(_WORD.findall(spaced))]


def _pieces(text: str) -> Iterator[str]:
    """Cut text of a script without spaces into its characters, and each pair of neighbours."""
    for run in () if text.isascii() else _UNSPACED_TEXT.findall(text):
        yield from (run[at : at + size] for size in (1, 2) for at in range(len(run) - size + 1))


def _of_tool(name: str) -> str:
    return f"@{name[:300].lower()}"


def _quoted(lexeme: str) -> str:
    return "'" + lexeme.replace("\\", "\\\\").replace("'", "''") + "'"
