"""Shows the fix for a failed API call: which arguments changed, and where the new values came from."""

import json
import re
from dataclasses import replace
from typing import Any, NamedTuple

from memories.rules.lessons.phrases import code, listed
from memories.rules.lessons.records import Fix
from memories.rules.lessons.sql_fixes import sql_fix
from memories.rules.safety import Action
from memories.rules.text import wordset
from memories.rules.traces import Exchange
from memories.rules.traces.recovery import Recovery, changed_arguments, from_nearest_attempt
from memories.rules.traces.tools import (
    is_bookkeeping,
    is_editor,
    is_lookup,
    is_pause,
    leaves,
    name_words,
    writes_sql,
)
from memories.transcript import Message, Transcript

_LOOKBACK = 60
_MOST_STEPS = 3
_USER = "the user"
_NUMBER = r"\d{1,9}(?:\.\d+)?"
_PERSONAL = wordset(
    "id ids name names username user login email phone address street city state zip country password token "
    "secret key query q text content message body title subject note comment description summary path file "
    "url dob to from recipient customer owner author assignee account company origin destination string"
)
_STATEMENT = re.compile(
    r"(?:CREATE|ALTER|DROP|SET|USE|PRAGMA|ANALYZE|REFRESH|GRANT|TRUNCATE|DELETE) [\w .,=()]{1,150};?"
)
_SETTINGS = wordset("limit size timeout version depth max min page count retries precision")
_FORMATS = {
    r"\d{4}-\d\d-\d\d": "YYYY-MM-DD",
    r"\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)": "ISO 8601 time with its zone",
    r"\d{4}-\d\d-\d\d[T ][\d:.]+": "ISO 8601 time",
    r"#\w+": "with a leading #",
    r"\+\d+": "with a leading + and the country's code",
    r"/\S+": "absolute path",
    r"https?://\S+": "full URL",
}
_TYPES = {list: "a list", dict: "an object", int: "an integer", float: "a number", str: "a string"}


class _Change(NamedTuple):
    """One argument in the call that failed and in the one that worked. It is "" where a call lacks it."""

    key: str
    was: str
    now: str


def call_fix(recovery: Recovery, transcript: Transcript, by_result: dict[int, Exchange]) -> Fix:
    retry = recovery.retry
    if retry.tool != recovery.failure.tool:
        actions = tuple(Action.of_call(retry.call, "alternative"))
        return Fix(f"instead:{retry.tool}", "", f"{code(retry.tool)} in its place", True, actions)
    recovery = from_nearest_attempt(recovery)
    changed = changed_arguments(recovery)
    if not changed:
        return _unchanged(recovery)
    fix = sql_fix(recovery) or _changed(recovery, changed, transcript, by_result)
    return replace(fix, actions=tuple(_action(name, recovery) for name in changed))


def _action(argument: str, recovery: Recovery) -> Action:
    before, after = recovery.failure.call.arguments, recovery.retry.call.arguments
    name, old, new = _narrow(argument, before.get(argument), after.get(argument))
    return Action.of_argument(name, old, new, tool=recovery.retry.tool, constant=_is_constant(name, new))


def _changed(
    recovery: Recovery, changed: list[str], transcript: Transcript, by_result: dict[int, Exchange]
) -> Fix:
    blamed = [name for name in changed if _mentioned(name, recovery.failure.error)] or changed
    blamed += [name for name in changed if name not in (*blamed, *recovery.failure.call.arguments)]
    found = (_argument_change(name, recovery, transcript, by_result) for name in blamed[:3])
    if not (changes := _renamed(recovery, changed) or list(filter(None, found))):
        return Fix("rewrite")
    key, tool = "+".join(change.key for change in changes), recovery.retry.tool
    was, now = (
        ", ".join(filter(None, side)) for side in ([c.was for c in changes], [c.now for c in changes])
    )
    worked = code(f"{tool}({now})") if now else "the same call"
    if dropped := [code(change.was.partition("=")[0]) for change in changes if not change.now]:
        worked += f" without {listed(dropped)}"
    if "try:" in key:
        worked += ", which changes what is asked for"
    return Fix(key, code(f"{tool}({was})") if was else "", worked, clear=True)


def sources_of(
    values: list[str], step: int, transcript: Transcript, by_result: dict[int, Exchange]
) -> list[str]:
    """The lookup tools that returned any of `values` just before `step`, oldest first, or else the user."""
    values = [value for value in values if len(value) >= 4][:8]
    tools, told = [], False
    for index in range(max(step - _LOOKBACK, 0), step) if values else ():
        earlier, call = transcript.steps[index], by_result.get(index)
        if call and call.worked and is_lookup(call.tool) and not (call.command or is_bookkeeping(call.tool)):
            given = set(leaves(call.call.arguments))
            if any(value in call.text and value not in given for value in values):
                tools.append(call.tool)
        elif isinstance(earlier, Message) and earlier.role == "user":
            told = told or any(value in earlier.text for value in values)
    return tools or [_USER] * told


def _unchanged(recovery: Recovery) -> Fix:
    """The fix when an unchanged call worked later: the writes in between, else the last lookup or a wait."""
    worked = [call for call in recovery.between if call.worked]
    work = [call for call in worked if not is_bookkeeping(call.tool)]
    changes = [call for call in work if not is_lookup(call.tool) or writes_sql(call.call)]
    calls = changes or work[-1:] or [call for call in worked if is_pause(call.tool)]
    if not changes and any("[REDACTED" in value for value in leaves(recovery.retry.call.arguments)):
        return Fix("rewrite")  # the redacted values may have differed
    if not calls:
        return Fix("retry", "", "the same call, sent once more", clear=True)
    tools = list(dict.fromkeys(call.tool for call in calls))
    actions = tuple(action for call in changes for action in Action.of_call(call.call))
    if len(changes) == 1 and (statement := _statement(changes[0])):
        return Fix(f"first:{statement}", "", f"{code(statement)}, then the same call", True, actions)
    # Advice cannot just name a shell or the tool that failed: what they did depends on their arguments.
    if len(tools) > _MOST_STEPS or any(
        call.command or call.tool == recovery.failure.tool for call in changes
    ):
        return Fix("resend")
    return Fix(
        f"first:{','.join(tools)}",
        worked=", then ".join([*map(code, tools), "the same call"]),
        clear=len({call.tool for call in work}) <= _MOST_STEPS and not any(map(is_editor, tools)),
        actions=actions,
    )


def _statement(call: Exchange) -> str:
    """The call's SQL, if it is a schema or session statement with no quoted values; otherwise ""."""
    texts = (value.strip() for value in call.call.arguments.values() if isinstance(value, str))
    return next((text for text in texts if _STATEMENT.fullmatch(text)), "")


def _renamed(recovery: Recovery, changed: list[str]) -> list[_Change]:
    """The change, if it is only that one non-boolean value moved to another argument name."""
    before, after = recovery.failure.call.arguments, recovery.retry.call.arguments
    gone, added = ([name for name in changed if name not in side] for side in (after, before))
    if (len(gone), len(added), len(changed)) != (1, 1, 2):
        return []
    [old], [new] = gone, added
    if before[old] != after[new] or isinstance(after[new], bool):
        return []
    return [_Change(f"rename:{old}:{new}", f"{old}=…", f"{new}=…")]


def _argument_change(
    argument: str, recovery: Recovery, transcript: Transcript, by_result: dict[int, Exchange]
) -> _Change | None:
    """How the argument changed, or None if all that can be said is that it did."""
    failure, retry = recovery.failure, recovery.retry
    name, old, new = _narrow(
        argument, failure.call.arguments.get(argument), retry.call.arguments.get(argument)
    )
    was = "" if old is None else f"{name}={json.dumps(old) if isinstance(old, bool) else '…'}"
    if new is None:
        return _Change(f"drop:{name}", was, "")
    is_phrase = isinstance(new, str) and " " in new and new.lower() not in failure.error_line.lower()
    if _is_constant(name, new) and not is_phrase:  # a phrase may be a customer's, unless the tool offers it
        setting = f"{name}={json.dumps(new)}"
        named = _mentioned(name, failure.error) or str(new).lower() in failure.error_line.lower()
        # A value that the error did not ask for may change the result that the user gets.
        return _Change(f"{'try' if isinstance(old, str) and not named else 'set'}:{setting}", was, setting)
    if old is not None and (form := _new_form(old, new)):
        return _Change(f"form:{name}:{form}", was, f"{name}=<{form}>")
    was = "" if old is None else f"{argument}=…"
    if _stated(failure.error_line, old, new):
        return _Change(f"match:{argument}", was, f"{argument}=<adding up to the figure in the error>")
    fresh = sorted(set(leaves(new)) - set(leaves(old)))
    source = ["", *sources_of(fresh, retry.call_step, transcript, by_result)][-1]
    if source and source != _USER:
        return _Change(f"take:{argument}:{source}", was, f"{argument}=<from {source}>")
    if old is None:
        return _Change(f"add:{name}", was, f"{name}=…")
    return _Change(f"ask:{argument}", was, f"{argument}=<asked of the user again>") if source else None


def _stated(error: str, old: Any, new: Any) -> bool:
    """Whether the argument's numbers now add up to a figure in the error, and did not before."""
    before, after = (sum(float(n) for n in leaves(value) if re.fullmatch(_NUMBER, n)) for value in (old, new))
    return before != after and any(
        abs(float(n) - after) < 0.005 for n in re.findall(rf"\b{_NUMBER}\b", error)
    )


def _narrow(name: str, old: Any, new: Any) -> tuple[str, Any, Any]:
    """Narrows a change to the one nested field that differs, such as `payments[].amount`."""
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        pairs = [(one, other) for one, other in zip(old, new, strict=True) if one != other]
        if len(pairs) == 1 and isinstance(pairs[0][1], dict):
            inner = _narrow(f"{name}[]", *pairs[0])
            return inner if inner[0] != f"{name}[]" else (name, old, new)
    if isinstance(old, dict) and isinstance(new, dict) and name.count(".") < 3:
        keys = [key for key in {*old, *new} if old.get(key) != new.get(key)]
        if len(keys) == 1 and re.fullmatch(r"[A-Za-z_-]+", keys[0]):
            return _narrow(f"{name}.{keys[0]}", old.get(keys[0]), new.get(keys[0]))
    return name, old, new


def _mentioned(name: str, error: str) -> bool:
    return any(len(word) > 2 and word.rstrip("s") in error.lower() for word in name_words(name))


def _is_constant(name: str, value: Any) -> bool:
    """Whether the value suits every caller: flags, limits and enums do; names, ids and free text do not."""
    words = name_words(name)
    if isinstance(value, bool):
        return True
    if not _PERSONAL.isdisjoint(words[-1:]):
        return False
    if isinstance(value, int | float):
        return not _SETTINGS.isdisjoint(words)
    pattern = r"[a-z]+(?:[_ /-][a-z]+){0,2}|[A-Z]+(?:_[A-Z]+)+|[A-Z]{2,5}|v\d|utf-8|[a-z]+-[a-z]+-\d"
    return isinstance(value, str) and len(value) <= 30 and bool(re.fullmatch(pattern, value))


def _new_form(old: Any, new: Any) -> str:
    if type(old) is not type(new) and type(new) in _TYPES and (type(old), type(new)) != (int, float):
        return _TYPES[type(new)]
    forms = (
        text
        for form, text in _FORMATS.items()
        if re.fullmatch(form, str(new)) and not re.fullmatch(form, str(old))
    )
    return next(forms, "")
