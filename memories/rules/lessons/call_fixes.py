"""Describes the fix for a failed API call: which arguments changed, and where the new values came from."""

import json
import re
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any

from memories.rules.lessons.phrases import code, listed
from memories.rules.lessons.records import Fix
from memories.rules.safety import Action
from memories.rules.text import wordset
from memories.rules.traces import Exchange
from memories.rules.traces.recovery import Recovery, changed_arguments, from_nearest_attempt
from memories.rules.traces.tools import is_bookkeeping, is_editor, is_lookup, is_pause, leaves, name_words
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
_SQL = re.compile(r"\s*(?:select|with|insert|update|delete|alter|create|drop|truncate|grant|set)\s", re.I)
_STATEMENT = re.compile(
    r"(?:CREATE|ALTER|DROP|SET|USE|PRAGMA|ANALYZE|REFRESH|GRANT|TRUNCATE|DELETE) [\w .,=()]{1,150};?"
)
_SETTINGS = wordset("limit size timeout version depth max min page count retries precision")
_FORMATS = {
    r"\d{4}-\d\d-\d\d": "as YYYY-MM-DD",
    r"\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)": "as an ISO 8601 time with its time zone",
    r"\d{4}-\d\d-\d\dT[\d:.]+": "as an ISO 8601 time",
    r"#\w+": "with a leading `#`",
    r"\+\d+": "in international form, with a leading `+`",
    r"/\S+": "as an absolute path",
    r"https?://\S+": "as a full URL",
}
_TYPES = {list: "a list", dict: "an object", int: "an integer", float: "a number", str: "a string"}


def call_fix(recovery: Recovery, transcript: Transcript, by_result: dict[int, Exchange]) -> Fix:
    retry = recovery.retry
    if retry.tool != recovery.failure.tool:
        actions = tuple(Action.of_call(retry.call, "alternative"))
        return Fix(f"instead:{retry.tool}", f"call {code(retry.tool)} instead", True, actions)
    recovery = from_nearest_attempt(recovery)
    changed = changed_arguments(recovery)
    if not changed:
        return _unchanged(recovery)
    fix = _changed(recovery, changed, transcript, by_result)
    return replace(fix, actions=tuple(_action(name, recovery) for name in changed))


def _action(argument: str, recovery: Recovery) -> Action:
    before, after = recovery.failure.call.arguments, recovery.retry.call.arguments
    name, old, new = _narrow(argument, before.get(argument), after.get(argument))
    return Action.of_argument(name, old, new, tool=recovery.retry.tool, constant=_is_constant(name, new))


def _changed(
    recovery: Recovery, changed: list[str], transcript: Transcript, by_result: dict[int, Exchange]
) -> Fix:
    if renamed := _renamed(recovery, changed):
        return renamed
    blamed = [name for name in changed if _mentioned(name, recovery.failure.error)] or changed
    blamed += [name for name in changed if name not in (*blamed, *recovery.failure.call.arguments)]
    fixes = [_argument_fix(name, recovery, transcript, by_result) for name in blamed[:3]]
    fixes = [fix for fix in fixes if fix.clear] or fixes
    if not fixes[0].clear:
        return Fix(f"change:{','.join(blamed[:3])}", f"correct {listed(map(code, blamed[:3]))}")
    return Fix("+".join(fix.key for fix in fixes), listed(fix.advice for fix in fixes), clear=True)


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
    changes = [call for call in work if not is_lookup(call.tool) or _writes_sql(call)]
    calls = changes or work[-1:] or [call for call in worked if is_pause(call.tool)]
    if not changes and any("[REDACTED" in value for value in leaves(recovery.retry.call.arguments)):
        return Fix("rewrite", "changing the call")  # the redacted values may have differed
    if not calls:
        return Fix("retry", "try the same call once more, as the error can pass", clear=True)
    tools = list(dict.fromkeys(call.tool for call in calls))
    actions = tuple(action for call in changes for action in Action.of_call(call.call))
    if len(changes) == 1 and (statement := _statement(changes[0])):
        return Fix(f"first:{statement}", f"run {code(statement)} first, then repeat the call", True, actions)
    # Advice cannot just name a shell or the tool that failed: what they did depends on their arguments.
    if len(tools) > _MOST_STEPS or any(
        call.command or call.tool == recovery.failure.tool for call in changes
    ):
        return Fix("resend", "sending the call again after other work")
    return Fix(
        f"first:{','.join(tools)}",
        f"call {listed(map(code, tools))} first, then repeat the call",
        clear=len({call.tool for call in work}) <= _MOST_STEPS and not any(map(is_editor, tools)),
        actions=actions,
    )


def _writes_sql(call: Exchange) -> bool:
    """Whether the call runs SQL that writes, as even a tool named `query` can."""
    statements = (value.lstrip().lower() for value in leaves(call.call.arguments) if _SQL.match(value))
    return any(not statement.startswith(("select", "with")) for statement in statements)


def _statement(call: Exchange) -> str:
    """The call's SQL, if it is a schema or session statement with no quoted values; otherwise ""."""
    texts = (value.strip() for value in call.call.arguments.values() if isinstance(value, str))
    return next((text for text in texts if _STATEMENT.fullmatch(text)), "")


def _renamed(recovery: Recovery, changed: list[str]) -> Fix | None:
    """A rename fix, if the only change is that one non-boolean value moved to another argument name."""
    before, after = recovery.failure.call.arguments, recovery.retry.call.arguments
    gone, added = ([name for name in changed if name not in side] for side in (after, before))
    if (len(gone), len(added), len(changed)) != (1, 1, 2):
        return None
    [old], [new] = gone, added
    if before[old] != after[new] or isinstance(after[new], bool):
        return None
    return Fix(f"rename:{old}:{new}", f"rename {code(old)} to {code(new)}", clear=True)


def _argument_fix(
    argument: str, recovery: Recovery, transcript: Transcript, by_result: dict[int, Exchange]
) -> Fix:
    failure, retry = recovery.failure, recovery.retry
    name, old, new = _narrow(
        argument, failure.call.arguments.get(argument), retry.call.arguments.get(argument)
    )
    if new is None:
        return Fix(f"drop:{name}", f"leave out {code(name)}", clear=True)
    if _is_constant(name, new):
        setting = f"{name}={json.dumps(new)}"
        named = _mentioned(name, failure.error) or str(new).lower() in failure.error_line.lower()
        if isinstance(old, str) and not named:
            # The error did not ask for this value, so it may change the result that the user gets.
            return Fix(f"try:{setting}", f"pass {code(setting)}, if the task allows that", clear=True)
        return Fix(f"set:{setting}", f"pass {code(setting)}", clear=True)
    if old is not None and (form := _new_form(old, new)):
        return Fix(f"form:{name}:{form}", f"pass {code(name)} {form}", clear=True)
    if _stated(failure.error_line, old, new):
        advice = f"make {code(argument)} come to the figure that the error states"
        return Fix(f"match:{argument}", advice, clear=True)
    fresh = sorted(set(leaves(new)) - set(leaves(old)))
    source = ["", *sources_of(fresh, retry.call_step, transcript, by_result)][-1]
    if source and source != _USER:
        which = code(argument) if old is None else f"another value for {code(argument)}"
        return Fix(f"take:{argument}:{source}", f"take {which} from the result of {code(source)}", clear=True)
    if old is None:
        return Fix(f"add:{name}", f"add the {code(name)} argument", clear=True)
    if source:
        return Fix(f"ask:{argument}", f"ask the user for the right {code(argument)}", clear=True)
    if how := _rewritten_sql(old, new):
        return Fix(f"change:{argument}:{how}", f"in {code(argument)}, {how}", clear=True)
    return Fix(f"change:{argument}", f"correct {code(argument)}")


def _rewritten_sql(old: Any, new: Any) -> str:
    """Advice quoting the changed part of an SQL statement; "" if that part is long or holds values."""
    if not all(isinstance(text, str) and _SQL.match(text) for text in (old, new)):
        return ""
    before, after = old.split(), new.split()
    changes = [
        span
        for tag, *span in SequenceMatcher(None, before[:200], after[:200]).get_opcodes()
        if tag != "equal"
    ]
    if not changes:
        return ""
    was, now = (
        " ".join(before[changes[0][0] : changes[-1][1]]),
        " ".join(after[changes[0][2] : changes[-1][3]]),
    )
    if not now or len(was + now) > 120 or re.search(r"""['"`]|\d{3}""", was + now):
        return ""
    return f"write {code(now)} instead of {code(was)}" if was else f"add {code(now)}"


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
        return f"as {_TYPES[type(new)]}"
    forms = (
        text
        for form, text in _FORMATS.items()
        if re.fullmatch(form, str(new)) and not re.fullmatch(form, str(old))
    )
    return next(forms, "")
