"""Shows the fix for a failed shell command: what was run first, and how the command changed.

A fix is shown whole or not at all, since half of one can do something else.
"""

import re
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from memories.rules.lessons.phrases import MAX_CODE_CHARS, code
from memories.rules.lessons.records import Fix
from memories.rules.safety import Action
from memories.rules.traces import Exchange, shell
from memories.rules.traces.recovery import (
    Recovery,
    counterpart,
    installs,
    missing_name,
    names_package,
    supplies,
)
from memories.rules.traces.shell import Command
from memories.rules.traces.tools import is_editor

_MOST_STEPS = 3
_NOISE = {"-q", "-qq", "--quiet", "-v", "-vv", "--verbose", "--silent"}
_ON_OR_OFF = {"0", "1", "true", "false", "yes", "no", "on", "off"}
_SECRET = re.compile(r"key|token|secret|pass|auth|cred|user", re.I)
_TRIMMINGS = re.compile(r"(?:\s+2>&1|\s*\|\s*(?:tail|head)(?: -n)?(?: -?\d+)?)+$")
_HOME = re.compile(r"/(?:home|Users)/[\w.-]+")
_CHANGE_OF_FOLDER = re.compile(r"cd \S+ && ")
# Text specific to one task or person: a secret, an id, or plain words in quotes, such as a name.
_PRIVATE = re.compile(
    r"\[REDACTED|--?[\w-]*(?:token|secret|passw|cred|api-?key)[\w-]*[= ](?![$-])"
    r"|(?<![\w=.:-])\d{5,8}\b|\b(?=[a-z_-]*\d{4})[a-z][a-z_-]*\d{4,}\b"
    r"""|(?<!-[ce])[ (=,](["'])[^\W\d_]+(?:,? [\w.]+)+\1""",
    re.I,
)


@dataclass(frozen=True)
class _Change:
    """How the command changed. A pair holds a part of the failed command, and of the one that worked."""

    key: str
    clear: bool
    actions: tuple[Action, ...] = ()
    start: tuple[str, str] | None = None
    rest: tuple[str, str] = ("", "")


def shell_fix(recovery: Recovery) -> Fix:
    failure = recovery.failure
    assert failure.command
    known = {command.words for command in failure.commands}
    worked = [call for call in recovery.between if call.worked]
    new = [c for call in (*worked, recovery.retry) for c in call.commands if c.words not in known]
    retried = counterpart(failure, recovery.retry) or failure.command
    edited = any(c.edits for c in new) or any(is_editor(call.call.name) for call in recovery.between)
    edited |= (
        failure.command.program in shell.INTERPRETERS and failure.command.operands[:1] != retried.operands[:1]
    )
    fix = _installation(new, missing_name(failure.error))
    if not fix and (failure.error or not failure.command.inspects):
        fix = _steps_and_change(recovery, retried, new, edited=edited)
    whole = fix and all(_can_be_shown(text) for text in re.findall("`([^`]*)`", fix.failed + fix.worked))
    if not (fix and whole):
        return _vague(recovery, edited=edited)
    return replace(
        fix, key=_HOME.sub("~", fix.key), failed=_HOME.sub("~", fix.failed), worked=_HOME.sub("~", fix.worked)
    )


def _can_be_shown(text: str) -> bool:
    return len(text) < MAX_CODE_CHARS and not _PRIVATE.search(text)


def _installation(new: list[Command], missing: str) -> Fix | None:
    """The fix that installs what the error says is missing, if any, whatever else the run did meanwhile."""
    for command in new:
        if supplies(command, missing) or (missing and installs(command) and command.operands[1:] == ["."]):
            words = [word for word in command.arguments if word not in _NOISE]
            if not any(word.startswith("-") for word in words):  # with no flags, every operand is a package
                packages = [word for word in words[1:] if names_package(word, missing)]
                words = [*command.action.split()[1:], *packages[:1]] if packages else words
            start = command.words[: len(command.words) - len(command.bare)]
            return _run_first([" ".join([*command.env, *start, command.program, *words])], clear=True)
    return None


def _steps_and_change(
    recovery: Recovery, retried: Command, new: list[Command], *, edited: bool
) -> Fix | None:
    failed, error = recovery.failure.command, recovery.failure.error
    assert failed
    before, after = recovery.failure.commands, recovery.retry.commands
    if failed == retried and len(before) == len(after):  # as when `jq` fails on what `curl` gave it
        changed = [(one, other) for one, other in zip(before, after, strict=True) if one != other]
        failed, retried = changed[0] if len(changed) == 1 and not changed[0][0].piped else (failed, retried)
    change = _other_program(failed, retried) or _environment(failed, retried, new)
    if edited:  # a file was edited too, so it is unclear what else helped
        return _shown(change, failed, retried) if change else None
    change = _both(change, _other_arguments(failed, retried, error))
    steps = _steps(recovery, retried)
    if steps is None or len(steps) > _MOST_STEPS or any("\n" in step or "`" in step for step in steps):
        return None
    if not steps:
        return _shown(change, failed, retried) if change else None
    direct = len(recovery.between) <= _MOST_STEPS + 1 and not any(call.failed for call in recovery.between)
    if change:
        return _run_first(steps, clear=direct and bool(error), then=_shown(change, failed, retried))
    if failed.words != retried.words:
        return None
    if "no such file" in error and failed.program in shell.READERS:
        return None  # making the file that was to be read does not do the job
    if "no such file" in error and all(step.startswith("mkdir ") for step in steps):
        return Fix(
            "run:mkdir",
            "",
            "`mkdir -p` for the folder that it writes to, then the same command",
            clear=direct,
        )
    return _run_first(steps, clear=direct)


def _steps(recovery: Recovery, retried: Command) -> list[str] | None:
    """The command lines that changed something before the retry; None if inseparable from the retry."""
    failure, retry = recovery.failure, recovery.retry
    steps = [
        _line(call, failure) for call in recovery.between if call.worked and _changes_things(call.commands)
    ]
    known = {command.words for command in (*failure.commands, retried)}
    added = tuple(command for command in retry.commands if command.words not in known)
    if _changes_things(added) or any(command.program == "cd" for command in added):
        start, found, _ = _line(retry, failure).rpartition(f"&& {' '.join((*retried.env, *retried.words))}")
        if not found:
            return None
        steps.append(start.strip())
    return list(dict.fromkeys(steps))


def _line(call: Exchange, failure: Exchange) -> str:
    """The call's command line, without a trailing `| tail` or the `cd` that the failed call also had."""
    folder = _CHANGE_OF_FOLDER.match(shell.script_of(failure.call) or "")
    line = (shell.script_of(call.call) or "").strip().removeprefix(folder[0] if folder else "")
    return _TRIMMINGS.sub("", line)


def _changes_things(commands: tuple[Command, ...]) -> bool:
    return not all(command.only_looks for command in commands)


def _run_first(steps: list[str], *, clear: bool, then: Fix | None = None) -> Fix:
    key, actions = (
        f"run:{' && '.join(steps)}",
        tuple(action for step in steps for action in Action.of_script(step)),
    )
    worked = ", then ".join([*map(code, steps), then.worked if then else "the same command"])
    if not then:
        return Fix(key, "", worked, clear, actions)
    return Fix(f"{then.key}+{key}", then.failed, worked, clear and then.clear, actions + then.actions)


def _shown(change: _Change, failed: Command, retried: Command) -> Fix:
    """Show both commands, with an ellipsis for the arguments that are left out."""
    lines = []
    for side, command in enumerate((failed, retried)):
        line = f"{change.start[side] if change.start else _invocation(command)} {change.rest[side]}"
        is_cut = any(word not in line and word not in _NOISE for word in command.arguments)
        lines.append(code(f"{line} …" if is_cut else line))
    return Fix(change.key, lines[0], lines[1], change.clear, change.actions)


def _both(start: _Change | None, rest: _Change | None) -> _Change | None:
    if not (start and rest):
        return start or rest
    key, actions = f"{rest.key}+{start.key}", start.actions + rest.actions
    return _Change(key, start.clear and rest.clear, actions, start.start, rest.rest)


def _other_program(failed: Command, retried: Command) -> _Change | None:
    wrappers = [
        " ".join(command.words[: len(command.words) - len(command.bare)]) for command in (failed, retried)
    ]
    old, new = _invocation(failed), _invocation(retried)
    if wrappers[0] != wrappers[1] and failed.program == retried.program:
        start = f"{wrappers[0]} {old}", f"{wrappers[1]} {new}"
        if wrappers[1]:
            return _Change(
                f"with:{wrappers[1]}", True, (Action.of_options(wrappers[1].split(), retried),), start
            )
        return _Change(f"without:{wrappers[0]}", True, (), start)
    if old == new or failed.program == retried.program == retried.action != failed.action:
        return None  # the second comparison allows for an option first, as in `git -C app log`
    if failed.program != retried.program and failed.program in retried.words:
        new = " ".join(retried.words[: retried.words.index(failed.program) + 1])
    typo = _is_typo(failed.program, retried.program) and failed.program not in shell.PROGRAMS
    typo = typo or (
        failed.program == retried.program and _is_typo(failed.action.split()[-1], retried.action.split()[-1])
    )
    return _Change(f"use:{new}", not typo, (_added(failed, retried),), (old, new))


def _environment(failed: Command, retried: Command, new: list[Command]) -> _Change | None:
    exported = [word for command in new if command.program == "export" for word in command.arguments]
    settings = [
        setting for setting in (*retried.env, *exported) if setting not in failed.env and "=" in setting
    ]
    if not settings:
        return None
    shown = [_without_secret(setting) for setting in settings]
    actions = tuple(Action.of_options([setting], retried) for setting in shown)
    line = " ".join([*(word if "=" in word else f"{word}=…" for word in shown), _invocation(retried)])
    return _Change(f"env:{' '.join(shown)}", True, actions, (_invocation(failed), line))


def _without_secret(setting: str) -> str:
    name, _, value = setting.partition("=")
    return name if _SECRET.search(name) and value.lower() not in _ON_OR_OFF else setting


def _other_arguments(failed: Command, retried: Command, error: str) -> _Change | None:
    if failed.program != retried.program or _same_arguments(failed, retried):
        return None
    old, new = (
        _options(failed, shared=set(retried.arguments)),
        _options(retried, shared=set(failed.arguments)),
    )
    added, dropped = (
        [option for option in new if option not in old],
        [option for option in old if option not in new],
    )
    if any(not words[0].startswith("-") for words in added + dropped):
        return _other_operands(failed, retried, new_options=any(words[0][0] == "-" for words in added))
    flags = {words[0].partition("=")[0] for words in added}
    dropped = [words for words in dropped if not _is_among(words[0].partition("=")[0], flags)]
    if not 0 < len(added) + len(dropped) <= 3:
        return None
    asked_for = any(flag in error.split() or f"'{flag}'" in error for flag in flags)
    # A standard utility has the same options everywhere, so a dropped option was the agent's own mistake.
    standard = failed.program in shell.READERS and bool(dropped)
    if standard and not (asked_for or re.search(r"option|flag|predicate", error)):
        return None
    typo = any(_is_typo(words[0], flag) for words in dropped for flag in retried.arguments)
    was, now = ([" ".join(words) for words in options] for options in (dropped, added))
    key = " ".join([*(f"+{option}" for option in now), *was])
    actions = tuple(
        Action.of_options(words, retried) for words in [*added, *(("without", *w) for w in dropped)]
    )
    clear = asked_for or not (typo or standard)
    return _Change(f"options:{key}", clear, actions, rest=(" ".join(was), " ".join(now)))


def _is_among(flag: str, flags: set[str]) -> bool:
    """Whether `flag` is in `flags`, alone or combined with others, as `-n` is in `-rn`."""
    bundles = (other for other in flags if re.fullmatch(r"-[a-zA-Z]{2,4}", other))
    return flag in flags or any(set(flag) <= set(bundle) for bundle in bundles)


def _other_operands(failed: Command, retried: Command, *, new_options: bool) -> _Change | None:
    """The fix when a retry changed the operands; None if that made it a different job.

    It is the same job if the retry kept the old operands, corrected a package name or added options.
    """
    kept = all(any(word.lower() in other.lower() for other in retried.arguments) for word in failed.operands)
    renamed = (
        installs(failed)
        and installs(retried)
        and SequenceMatcher(None, failed.operands[-1], retried.operands[-1]).ratio() >= 0.5
    )
    if not (kept or renamed or new_options) or failed.program in shell.ORDINARY:
        return None
    was, now = (" ".join(_own_arguments(command)) for command in (failed, retried))
    return _Change(f"operands:{' '.join(retried.words)}", True, (_added(failed, retried),), rest=(was, now))


def _added(failed: Command, retried: Command) -> Action:
    return Action.of_options([word for word in retried.words if word not in failed.words], retried)


def _vague(recovery: Recovery, *, edited: bool) -> Fix:
    error = recovery.failure.error
    if edited:
        return Fix("edit")
    if shell.script_of(recovery.failure.call) != shell.script_of(recovery.retry.call):
        return Fix("path" if re.search(r"no such file|a directory|not exist", error) else "rewrite")
    is_bare = not any(_changes_things(call.commands) for call in recovery.between if call.worked)
    is_same = "[REDACTED" not in str(recovery.retry.call.arguments)
    if is_bare and is_same and re.search(r"timed? ?out|connection|temporar|lock|50\d|429", error, re.I):
        return Fix("retry", "", "the same command, sent once more", clear=True)
    return Fix("resend")


def _invocation(command: Command) -> str:
    """How the program was started, as typed: `python3 -m pytest`, `pnpm test`."""
    start = command.bare[: len(command.bare) - len(command.arguments)]
    program = start[0].rsplit("/", 1)[-1] if start[0].startswith(("/", "~")) else start[0]
    return " ".join([program, *start[1:], *command.action.split()[1:]])


def _own_arguments(command: Command) -> list[str]:
    """The arguments without the subcommand. `tar xf` is normalized to `tar -xf`."""
    words = [word for word in command.arguments if word not in command.action.split()[1:]]
    return (
        [f"-{words[0]}", *words[1:]] if command.program == "tar" and words and words[0].isalpha() else words
    )


def _same_arguments(failed: Command, retried: Command) -> bool:
    subcommands = {*failed.action.split(), *retried.action.split()}
    old, new = ([word for word in c.arguments if word not in subcommands] for c in (failed, retried))
    return old == new


def _options(command: Command, *, shared: set[str]) -> list[tuple[str, ...]]:
    """The command's flags and operands. A word after a flag is its value, unless both commands have it."""
    options: list[tuple[str, ...]] = []
    for word in _own_arguments(command):
        after_flag = options and len(options[-1]) == 1 and re.fullmatch(r"-[^=]+", options[-1][0])
        if after_flag and not word.startswith("-") and word not in shared:
            options[-1] += (word,)
        else:
            options.append((word,))
    return [words for words in options if len(words) > 1 or words[0] not in _NOISE]


def _is_typo(wrong: str, right: str) -> bool:
    if wrong == right:
        return False
    return sorted(wrong) == sorted(right) or SequenceMatcher(None, wrong, right).ratio() >= 0.8
