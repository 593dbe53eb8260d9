"""Classifies an error by its cause, which decides how much evidence a lesson needs."""

import re
from enum import StrEnum

from memories.rules.traces import Exchange
from memories.rules.traces.outputs import TESTS_FAILED
from memories.rules.traces.shell import script_of
from memories.rules.traces.tools import leaves, name_words


class Cause(StrEnum):
    SYSTEM = "system"  # a rule of the tool or a gap in the environment: the next run will meet it too
    SLIP = "slip"  # a wrong path or bad quoting: worth a lesson mainly if it recurs
    BUG = "bug"  # in the code being written: worth a lesson only with a fix outside that code
    CHECK = "check"  # a failing test, or a search with no match: the tool did its job


_CHECK = re.compile(rf"^$|^{TESTS_FAILED}|Assertion|^assert|^expect|^FAIL|tests? failed|^failed\b(?! to)")
_BUG = re.compile(
    r"(?:Type|Value|Key|Index|Attribute|ZeroDivision|UnboundLocal|Recursion|Reference|Range"
    r"|NotImplemented|Lookup|Field|Integrity)Error|NullPointer|error(?:\[E| TS| CS)\d|panic"
)
_RUNS_CODE = frozenset(
    {"test", "tests", "pytest", "python", "ipython", "repl", "interpreter", "cell", "compile"}
)
_CHANGED_API = re.compile(r"was removed|deprecated|no longer|module (?:'\S+' |… )has no attribute")
_SLIP = re.compile(
    r"syntax ?error|indentation|unexpected |unmatched|no such file|a directory|file exists|missing argument"
    r"|requires an argument|must precede|extra operand|patch|invalid (?:option|number)|unknown predicate"
    r"|^NameError|^RuntimeError|is not a \w+ command",
    re.I,
)
_OUTAGE = re.compile(
    r"not installed|unavailable|temporar|try again|overloaded|connection (?:refused|reset|error)"
    r"|\b(?:429|50[0234])\b|rate limit|too many requests|internal server error|bad gateway",
    re.I,
)


def cause_of(failure: Exchange) -> Cause:
    error = failure.error
    if _CHECK.search(error):
        return Cause.CHECK
    in_shell = script_of(failure.call) is not None
    if not in_shell and _RUNS_CODE.isdisjoint(name_words(failure.call.name)):
        return Cause.SLIP if _echoes_request(failure) else Cause.SYSTEM
    if _BUG.match(error) and not _CHANGED_API.search(error):
        return Cause.BUG
    return Cause.SLIP if _SLIP.search(error) or (in_shell and not failure.command) else Cause.SYSTEM


def is_transient(error: str) -> bool:
    """Whether the error looks temporary, so that a warning about it would soon be out of date."""
    return bool(_OUTAGE.search(error))


def _echoes_request(failure: Exchange) -> bool:
    """Whether the masked error repeats a name from the call, and so may be specific to one customer."""
    named = (
        value for name, value in failure.call.arguments.items() if re.search(r"name|user|id$|query", name)
    )
    words = set(re.findall(r"\w{3,}", failure.error.lower()))
    return any(
        word in words for value in named for leaf in leaves(value) for word in leaf.lower().split()[:3]
    )
