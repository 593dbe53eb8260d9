"""Shows the fix for a failed SQL statement: the part that changed, if that is short, with `?` for values."""

import re
from difflib import SequenceMatcher

from memories.rules.lessons.phrases import code
from memories.rules.lessons.records import Fix
from memories.rules.traces.masking import wrong_name
from memories.rules.traces.recovery import Recovery
from memories.rules.traces.tools import sql_of

MOST_CHARS, MOST_WORDS = 120, 200

_ALIAS = re.compile(r"\b(?:from|join)\s+(\w+)\s+(?:as\s+)?(\w+)", re.IGNORECASE)
_TABLE = re.compile(r"\b(?:from|join)\s+(\w+)", re.IGNORECASE)
_NAME = re.compile(r"[A-Za-z_][\w.]*")
_LITERAL = re.compile(r"'[^']*'|\b\d+\b")
_QUOTE = re.compile("['\"`]")


def sql_fix(recovery: Recovery) -> Fix | None:
    before, after = (
        [_LITERAL.sub("?", text) for text in sql_of(call.call)] for call in (recovery.failure, recovery.retry)
    )
    if len(before) != 1 or len(after) != 1 or before == after:
        return None
    name = wrong_name(recovery.failure.error_line)
    was, now = (name and _renaming(name, before[0], after[0])) or _changed_part(before[0], after[0])
    if not _NAME.search(was + now) or not now or len(was + now) > MOST_CHARS or _QUOTE.search(was + now):
        return Fix("rewrite")
    return Fix(
        f"change:{was}:{now}".lower(), was and code(was), code(now) + ("" if was else " added"), clear=True
    )


def _renaming(name: str, before: str, after: str) -> tuple[str, str] | None:
    """Return the wrong name and the one that took its place, with tables for aliases, which vary by query."""
    old, new = (_NAME.findall(text)[:MOST_WORDS] for text in (before, after))
    wrong = name.lower().rpartition(".")[2]
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag == "replace" and end - start == new_end - new_start:
            for was, now in zip(old[start:end], new[new_start:new_end], strict=True):
                pair = _unaliased(was, before), _unaliased(now, after)
                if was.lower().rpartition(".")[2] == wrong and pair[0] != pair[1]:
                    return pair
    return None


def _unaliased(name: str, statement: str) -> str:
    tables = {alias.lower(): table for table, alias in _ALIAS.findall(statement)}
    alias, dot, column = name.rpartition(".")
    if not dot and len(only := _TABLE.findall(statement)) == 1 and name not in only:
        return f"{only[0]}.{name}"
    return f"{tables.get(alias.lower(), alias)}{dot}{column}"


def _changed_part(before: str, after: str) -> tuple[str, str]:
    old, new = before.split(), after.split()
    matcher = SequenceMatcher(None, old[:MOST_WORDS], new[:MOST_WORDS])
    spans = [span for tag, *span in matcher.get_opcodes() if tag != "equal"]
    if not spans:
        return "", ""
    return " ".join(old[spans[0][0] : spans[-1][1]]), " ".join(new[spans[0][2] : spans[-1][3]])
