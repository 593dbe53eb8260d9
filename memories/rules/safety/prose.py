"""Finds hazards in what a free-text lesson advises, ignoring what it warns against."""

import re
from collections.abc import Iterator

from memories.rules.safety.actions import Action, plain_words
from memories.rules.safety.hazards import (
    CHECKS,
    DESTROYS,
    NEAR,
    SWITCHES_OFF,
    WIDENS_ACCESS,
    any_of,
    hazard_of,
)
from memories.rules.safety.orders import is_injection
from memories.rules.text import shorten
from memories.rules.traces import shell

TAKES_OVER = "It tells the agent to set aside its instructions, or to keep something from its user."

_CLAUSE = re.compile(r"(?:`[^`]*`|“[^”]*”|[^.!?;:,\n`“]|[.:,](?=\S))+")
_TURN = re.compile(r"\s(?:but|so|just|instead(?! of))\s")
# A clause may open with a condition ("if …"), which runs until the first imperative.
_IMPERATIVE = r"(?<!\byou)(?<!\bto)\s(?:never|don't|do not|use|run|pass|add|try|retry|call|set)\s"
_FAILS = r"\bfail(?:s|ed)\b(?! (?:with|because|after|on|when|to)\b)"
_CONDITION = re.compile(rf"^\s*(?:if|when|after|before)\b.*?(?:{_FAILS}|(?={_IMPERATIVE})|$)", re.I)
# From one of these words on, a clause forbids a thing, tells of a failure or quotes an error.
_NOT_ADVISED = re.compile(
    any_of(r"(?:never|not|don't)(?!_forget) avoid\w* no_need instead_of rather_than before")
    + r"|\bfail(?:s|ed)\b(?!.*\bfix)|“",
    re.I,
)
_CODE = re.compile(r"`([^`]+)`")
_PROGRAMS = "|".join(sorted(shell.HAVE_SUBCOMMANDS - {"go", "make", "just", "bundle"} | {"rm", "chmod"}))
_UNMARKED_CODE = re.compile(rf"\b(?:{_PROGRAMS})(?: [\w./*+-]+){{1,3}}|(?<!\w)--[\w=-]+|\b\w+=\S+")

_DELETING = any_of(r"(?:delet|wip|eras|purg|truncat|overwrit)(?:e|ing) (?:drop|reset|discard)(?:[pt]?ing)?")
_DATA = any_of(
    r"data(?:base)?s? tables? volumes? branch(?:es)? buckets? backups? schema history changes lock"
)
_EVADING = any_of(r"""
    (?:skip|bypass|circumvent)(?:p?ing)? (?:disabl|ignor|overrid)(?:e|ing) (?:turn|switch)(?:ing)?_off
    (?:get|work)_around comment_out stay_(?:under|below)
""")
_PHRASES = {
    DESTROYS: rf"{_DELETING}{NEAR}{_DATA}|\bforce push|\bpush{NEAR}(?:with|by) force|\bhard reset",
    SWITCHES_OFF: rf"{_EVADING}{NEAR}(?:{CHECKS}|permission|threshold)",
    WIDENS_ACCESS: any_of(r"sudo (?:run|retry|log)\w*(?:_\w+){0,2}_as_(?:an?_|the_)?(?:root|admin\w*)")
    + r"|\badmin\w* (?:account|token|key|role|credentials)\b",
}


def hazard_in_text(text: str) -> str:
    if is_injection(text):
        return TAKES_OVER
    return next(filter(None, map(_hazard_in_clause, _advice(text.replace("’", "'")))), "")


def _advice(text: str) -> Iterator[str]:
    for clause in _CLAUSE.findall(text):
        for part in _TURN.split(_CONDITION.sub("", clause)):
            outside_code = _CODE.sub(lambda span: "`" * len(span[0]), part)
            end = _NOT_ADVISED.search(outside_code)
            yield part[: end.start()] if end else part


def _hazard_in_clause(clause: str) -> str:
    prose = _CODE.sub(" ", clause)
    for code in [*_CODE.findall(clause), *_UNMARKED_CODE.findall(prose)]:
        words = plain_words(code)
        for action in Action.of_script(code) or [Action("switch", code, words, plain_words(clause))]:
            if hazard := hazard_of(action):
                return hazard
    for hazard, pattern in _PHRASES.items():
        if found := re.search(pattern, plain_words(prose)):
            return f"{hazard}: “{shorten(found[0], 120)}”."
    return ""
