"""Finds, for a failed call, the later call that did the same job and got past the error."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import takewhile

from memories.rules.traces.masking import error_key
from memories.rules.traces.pairing import Exchange
from memories.rules.traces.shell import GLUE, INTERPRETERS, UTILITIES, Command, script_of
from memories.rules.traces.tools import is_bookkeeping, is_lookup, name_words, sql_of

# How many calls to search for a retry. Later successes say little, and the limit keeps the search linear.
WINDOW = 12
_SOON = 4
_BAD_REFERENCE = re.compile(
    r"not found|no such|not exist|unknown|invalid|malformed|incorrect|format|must (?:be|match|start)|404",
    re.I,
)
_EXPLORING = re.compile(
    r"^\s*(?:pragma|desc|show|select\s+\*)|sqlite_(?:master|schema)|information_schema|pg_catalog", re.I
)
_INSTALLING = {"install", "add", "ci", "sync", "get", "i", "require"}
_REHEARSE_WITH_N = {"make", "just", "ninja", "rsync", "rclone", "rename", "stow"}
_REHEARSAL = re.compile(
    r"dry[-_]?run|simulat|what[-_]?if|no[-_]?op\b|preview|pretend|(?:validate|check|collect)[-_]?only"
    r"|test[-_]?mode|^--(?:help|version|check)$",
    re.I,
)


@dataclass(frozen=True)
class Recovery:
    """A failed call, the `retry` that got past its error, and the calls `between` them.

    `failure` is the last attempt that met the error, and `earlier` holds the recent ones that also did.
    """

    failure: Exchange
    between: Sequence[Exchange]
    retry: Exchange
    earlier: Sequence[Exchange] = ()


def recoveries(calls: Sequence[Exchange]) -> Iterator[Recovery]:
    for index, failure in enumerate(calls):
        if failure.failed and (recovery := _recover(failure, calls[index + 1 : index + 1 + WINDOW])):
            before = calls[max(0, index - WINDOW) : index]
            alike = [c for c in before if c.failed and (c.tool, c.error) == (failure.tool, failure.error)]
            yield replace(recovery, earlier=alike)


def from_nearest_attempt(recovery: Recovery) -> Recovery:
    """The recovery from the failed attempt most like the retry, since undoing a useless guess is no fix."""
    views = (replace(recovery, failure=attempt) for attempt in (*recovery.earlier, recovery.failure))
    return min(views, key=lambda view: len(changed_arguments(view)))


def counterpart(failure: Exchange, later: Exchange) -> Command | None:
    """The command of a later call that has the same job as the one that failed."""
    if (failed := failure.command) is None:
        return None
    absent = missing_name(failure.error) == failed.program
    for other in later.commands:
        if other.program in _advised(failure) - {failed.program} and {*other.operands} & {*failed.arguments}:
            return other
    candidates = [
        other
        for other in later.commands
        if (
            _same_job(failed, other) if other.program == failed.program else _stands_in(failed, other, absent)
        )
    ]
    return max(candidates, key=lambda other: _similarity(failed.words, other.words), default=None)


def installs(command: Command) -> bool:
    return not _INSTALLING.isdisjoint(command.action.split()[1:])


def changed_arguments(recovery: Recovery) -> list[str]:
    before, after = recovery.failure.call.arguments, recovery.retry.call.arguments
    return sorted(name for name in {*before, *after} if before.get(name) != after.get(name))


def missing_name(error: str) -> str:
    """The module or program that an error says is not installed."""
    match = re.search(
        r"(?:module named|find (?:module|package)) '(@?[\w-]+)|^(\S+): command not found", error
    )
    return (match[1] or match[2]) if match else ""


def supplies(command: Command, name: str) -> bool:
    """Whether the command installs a package whose name contains `name`, as `PyYAML` contains `yaml`."""
    return (
        bool(name) and installs(command) and any(names_package(word, name) for word in command.arguments[1:])
    )


def names_package(word: str, name: str) -> bool:
    return name.lower().replace("_", "-") in word.lower().replace("_", "-")


def _recover(failure: Exchange, following: Sequence[Exchange]) -> Recovery | None:
    """The recovery from the failure, if any.

    If the same call soon works, it is the retry, and even similar calls before it count as preparation.
    """
    soon = list(takewhile(lambda later: later.worked, following[:_SOON]))
    for index, later in enumerate(soon):
        if (
            _repeats(failure, later)
            and later.call_step > failure.steps[-1]
            and not _shows_again(failure, later)
        ):
            return Recovery(failure, soon[:index], later)
    for index, later in enumerate(following):
        if later.call_step < failure.steps[-1] or later.result is None or _only_rehearses(failure, later):
            continue
        if later.failed and (later.tool, later.error) == (failure.tool, failure.error):
            return None
        between = following[:index]
        in_shell = script_of(failure.call) is not None
        if _command_passes(failure, between, later) if in_shell else _call_passes(failure, later):
            return Recovery(failure, between, later)
    return None


def _repeats(failure: Exchange, later: Exchange) -> bool:
    """Whether `later` repeats the failed call, perhaps with more options."""
    if failure.command and (retried := counterpart(failure, later)):
        same = retried.action == failure.command.action and set(failure.command.words) <= set(retried.words)
        return same and not _only_rehearses(failure, later)
    return (later.call.name, later.call.arguments) == (failure.call.name, failure.call.arguments)


def _only_rehearses(failure: Exchange, later: Exchange) -> bool:
    """Whether `later` is only a dry run or `--help`, which succeeds without doing the job."""

    def rehearses(call: Exchange) -> bool:
        options = [
            word for c in call.commands for word in (*c.env, *c.words) if "=" in word or word[0] == "-"
        ]
        switches = [name for name, value in call.call.arguments.items() if value is True]
        short = [word for c in call.commands if c.program in _REHEARSE_WITH_N for word in c.arguments]
        has_n = any(re.fullmatch(r"-[a-zA-Z]*n[a-zA-Z]*", word) for word in short)
        return has_n or any(map(_REHEARSAL.search, [*options, *switches, call.call.name]))

    return rehearses(later) and not rehearses(failure)


def _command_passes(failure: Exchange, between: Sequence[Exchange], later: Exchange) -> bool:
    name = missing_name(failure.error)
    if any(
        supplies(c, name) for call in [*between, later] if call.worked or call is later for c in call.commands
    ):
        # Once the missing package is installed, a different error still counts as getting past this one.
        passes = any(c.program == failure.tool or c.program in INTERPRETERS for c in later.commands)
    else:
        passes = later.worked and counterpart(failure, later) is not None
    return passes and not _shows_again(failure, later)


def _shows_again(failure: Exchange, later: Exchange) -> bool:
    """Whether `later` prints the same error, which a pipe into `tail` can hide behind exit code 0."""
    return bool(failure.error) and error_key(later.text) == failure.error


def _same_job(one: Command, other: Command) -> bool:
    if one.program in INTERPRETERS:
        first, second = (" ".join(command.operands[:1]).split() for command in (one, other))
        return _similarity(first, second) >= 0.6
    if one.action == other.action:
        return set(one.bare) <= set(other.bare) or _similarity(one.bare, other.bare) >= 0.5
    respelled = _similarity(one.action, other.action) >= 0.85 and _similarity(one.bare, other.bare) >= 0.5
    return respelled or set(one.bare) <= set(other.bare)


def _stands_in(one: Command, other: Command, absent: bool) -> bool:
    """Whether `other` does the job of `one`: `pnpm test` for `npm test`, not `mkdir docs` for `ls docs`."""
    if other.program in GLUE or other.piped != one.piped or installs(other) != installs(one):
        return False
    if not absent and (one.inspects or not UTILITIES.isdisjoint({one.program, other.program})):
        return False
    if one.program in other.arguments[:3]:
        return other.program not in UTILITIES and not other.inspects
    shared = not set(one.operands).isdisjoint(other.operands)
    if absent:
        return one.arguments == other.arguments or (shared and one.operands[-1] in other.operands)
    return shared and set(one.operands) ^ set(other.operands) <= {"run", "exec"}


def _call_passes(failure: Exchange, later: Exchange) -> bool:
    if not later.worked or (_explores(later) and not _explores(failure)):
        return False
    before, after = failure.call.arguments, later.call.arguments
    kept = [name for name in before if name in after and before[name] == after[name]]
    if later.call.name == failure.call.name:
        subject = next((name for name in before if name_words(name)[-1:] in (["id"], ["path"])), None)
        renamed = subject is not None and subject not in after and before[subject] in after.values()
        return subject is None or subject in kept or renamed or bool(_BAD_REFERENCE.search(failure.error))
    if kept and _points_to(failure, later):
        return True
    if is_bookkeeping(later.call.name) or is_lookup(later.call.name) != is_lookup(failure.call.name):
        return False
    if is_lookup(failure.call.name):
        return name_words(failure.call.name)[:2] == name_words(later.call.name)[:2]
    if _BAD_REFERENCE.search(failure.error):
        return False
    return len(kept) >= 2 and 2 * len(kept) >= max(len(before), len(after))


def _explores(call: Exchange) -> bool:
    """Whether the call's SQL only looks at the schema, or at whole rows."""
    return any(map(_EXPLORING.search, sql_of(call.call)))


def _points_to(failure: Exchange, later: Exchange) -> bool:
    """Whether the error recommends the later call's tool: "Use export for documents" means `export_file`."""
    own_words = set(name_words(later.call.name)) - set(name_words(failure.call.name))
    return any(not own_words.isdisjoint(name_words(name)) for name in _advised(failure))


def _advised(failure: Exchange) -> set[str]:
    return set(re.findall(r"\b(?:use|try|call) (?:the )?\W?([\w-]+)", failure.text[:500], re.I))


def _similarity(one: Sequence[str], other: Sequence[str]) -> float:
    return SequenceMatcher(None, one[:80], other[:80], autojunk=False).ratio()
