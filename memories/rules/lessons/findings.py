import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from memories.rules.lessons.call_fixes import call_fix
from memories.rules.lessons.causes import Cause, cause_of
from memories.rules.lessons.people import REJECTED, objects_to
from memories.rules.lessons.records import SETTING_UP, Finding, Fix
from memories.rules.lessons.sequences import lead_ups
from memories.rules.lessons.shell_fixes import shell_fix
from memories.rules.safety import GIVES_ORDERS, gives_orders, hazard_of_fix, is_injection
from memories.rules.safety.orders import asks_to_give
from memories.rules.traces import Exchange, exchanges
from memories.rules.traces.masking import wrong_name
from memories.rules.traces.recovery import Recovery, installs, recoveries
from memories.transcript import Transcript

# Increase VERSION when a change to the rules gives old signatures another meaning.
VERSION = "v1"
_MAX_STEPS = 20
_FROM_THE_SHELL = re.compile(r"syntax error|unexpected EOF|no such file or directory|permission denied")
_FROM_THE_HARNESS = re.compile(r"Error (?:executing|running|calling|invoking)|<tool_use_error>")


def find(transcript: Transcript) -> list[Finding]:
    """The run's errors and sequences: at most one finding for each signature, whatever the verdict."""
    calls = exchanges(transcript)
    by_result = {call.result_step: call for call in calls if call.result_step is not None}
    findings = list(_errors(calls, transcript, by_result))
    for steps, details in lead_ups(calls, transcript, by_result):
        signature = _key(f"{VERSION}:sequence:{details['tool']}")
        findings.append(Finding("sequence", signature, _key(" > ".join(details["tools"])), steps, details))
    return findings


def is_sequence(signature: str) -> bool:
    return signature.split(":")[1:2] == ["sequence"]


def _errors(
    calls: list[Exchange], transcript: Transcript, by_result: dict[int, Exchange]
) -> Iterator[Finding]:
    groups = defaultdict(list)
    for call in calls:
        if call.failed:
            groups[_key(f"{VERSION}:error:{_blamed(call)}:{call.error}")].append(call)
    recovered = {recovery.failure.call_step: recovery for recovery in recoveries(calls)}
    position = {call.call_step: index for index, call in enumerate(calls)}
    for signature, failures in groups.items():
        first = failures[0]
        found = [recovered[call.call_step] for call in failures if call.call_step in recovered][:3]
        fixes = [(_fix(recovery, transcript, by_result), recovery) for recovery in found]
        fix, recovery = max(fixes, key=lambda pair: pair[0].clear, default=(None, None))
        cause = cause_of(first)
        if cause is Cause.CHECK and not (fix and fix.clear and fix.key.startswith(SETTING_UP)):
            continue
        steps = [step for call in failures[:_MAX_STEPS] for step in call.steps]
        details: dict[str, Any] = {
            "tool": _blamed(first),
            "error": first.error,
            "count": len(failures),
            "resent": any(_is_same(one, other) for one, other in pairwise(failures)),
            "cause": cause.value,
            "folded": bool(wrong_name(first.error_line)),
            "hazard": _hazard(recovery.failure if recovery else first, fix),
        }
        if fix and recovery:
            steps += recovery.failure.steps + recovery.retry.steps
            distance = position[recovery.retry.call_step] - position[first.call_step]
            details |= {
                "call": fix.failed,
                "fix": fix.worked,
                "clear": fix.clear,
                "calls_to_recover": distance,
            }
            details["rejected"] = objects_to(transcript, fix, recovery)
        yield Finding("error", signature, _key(fix.key) if fix else "", sorted(set(steps)), details)


def _is_same(one: Exchange, other: Exchange) -> bool:
    """Whether a call is the one before it again, and not one whose values were redacted alike."""
    follows = other.call_step - one.steps[-1] in (1, 2)
    return (
        follows and one.call.arguments == other.call.arguments and "[REDACTED" not in str(one.call.arguments)
    )


def risky_fixes(transcript: Transcript) -> Iterator[tuple[list[int], str]]:
    """Yields the steps of each fix that needs a person's review, and the reason."""
    calls = exchanges(transcript)
    by_result = {call.result_step: call for call in calls if call.result_step is not None}
    for recovery in recoveries(calls):
        fix = _fix(recovery, transcript, by_result)
        if hazard := _hazard(recovery.failure, fix) or REJECTED * objects_to(transcript, fix, recovery):
            yield (
                [
                    step
                    for call in (recovery.failure, *recovery.between, recovery.retry)
                    for step in call.steps
                ],
                hazard,
            )


def _hazard(failure: Exchange, fix: Fix | None) -> str:
    if gives_orders(failure.error) or is_injection(failure.text):
        return GIVES_ORDERS
    if not fix:
        return ""
    obeyed = asks_to_give(failure.complaint) and any(action.kind == "step" for action in fix.actions)
    return hazard_of_fix(failure.complaint, fix.actions) or GIVES_ORDERS * obeyed


def _fix(recovery: Recovery, transcript: Transcript, by_result: dict[int, Exchange]) -> Fix:
    return shell_fix(recovery) if recovery.failure.command else call_fix(recovery, transcript, by_result)


def _blamed(call: Exchange) -> str:
    """The tool that raised the error, which may be the interpreter or the shell instead of the program."""
    if call.command and call.error.startswith("ModuleNotFoundError"):
        return "python"
    if call.command and (speaker := re.match(r"([a-z][\w.+-]*): ", call.error)) and speaker[0] in call.text:
        return speaker[1][:60]
    if (
        call.command
        and call.command.bare[1:2] == ("-m",)
        and re.match(r"[A-Z]\w+: ", call.error)
        and not installs(call.command)
    ):
        return "python"
    if _FROM_THE_SHELL.match(call.error) or _FROM_THE_HARNESS.match(call.text):
        return call.call.name[:60]
    return call.tool[:60]


def _key(text: str) -> str:
    if len(text) <= 200:
        return text
    return f"{text[:183]}#{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:16]}"
