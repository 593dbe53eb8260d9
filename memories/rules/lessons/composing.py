"""Decides whether the runs that share a signature teach anything, and writes the lesson."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from memories.rules.lessons.causes import Cause, is_transient
from memories.rules.lessons.people import REJECTED
from memories.rules.lessons.phrases import code, listed
from memories.rules.lessons.records import SETTING_UP, VAGUE_FIXES, Lesson, Support
from memories.rules.prompt import FAILED
from memories.rules.safety import GIVES_ORDERS, quotation

_SEQUENCE_TASKS = 3
# A step that gives the action nothing is advised only if this share of the successful runs took it.
_USUAL_STEP = 0.8
_MOST_CORRECTIONS = 5
# Fixes with these key prefixes repair one call, and may not apply to the next.
_REPAIRS = ("take:", "ask:", "change:", "try:")


def compose(kind: str, supports: Sequence[Support], *, base_rate: float, others: int = 0) -> Lesson | None:
    """One signature's lesson, from a `Support` for each variant; None if the runs teach nothing yet.

    `others` counts the runs of variants too rare to be given.
    """
    supports = [support for support in supports if support.runs]
    if not supports:
        return None
    if kind == "sequence":
        return _sequence_lesson(supports, base_rate)
    rare = Support("edit", others, tasks=others, successes=0, failures=0, repeated=0, details={})
    return _error_lesson([*supports, rare] if others else supports)


def _error_lesson(supports: list[Support]) -> Lesson | None:
    """Show what worked, or else what did not. With neither, a lesson would only repeat the error."""
    fixes = _best_first([support for support in supports if _is_worth_offering(support)])
    if fixes and _teaches(supports, fixes[0]):
        return _what_worked(supports, fixes[: _MOST_CORRECTIONS if fixes[0].details.get("folded") else 1])
    details, resent = supports[0].details, sum(support.repeated for support in supports)
    may_pass = is_transient(details["error"]) or any(support.variant == "retry" for support in supports)
    if not resent or may_pass or details["cause"] != Cause.SYSTEM:
        return None
    return _about(
        details,
        kind="guardrail",
        content=f"{_failed(details)}\nDid not help: the same call again",
        evidence=f"{resent} run{'s' * (resent > 1)} tried that, and met the same error.",
        hold_reason=GIVES_ORDERS * any(support.hazard == GIVES_ORDERS for support in supports),
    )


def _what_worked(supports: list[Support], fixes: list[Support]) -> Lesson:
    details = fixes[0].details
    if len(fixes) == 1:
        content = f"{_failed(details, details.get('call'))}\nWorked: {details['fix']}"
    else:
        corrections = (
            " → ".join(filter(None, (fix.details.get("call"), fix.details["fix"]))) for fix in fixes
        )
        content = "\n- ".join([f"{_failed(details)}\nWorked:", *corrections])
    return _about(
        details,
        kind="strategy",
        content=content,
        evidence=_error_evidence(supports, fixes),
        hold_reason=next(filter(None, map(_hold_reason, fixes)), ""),
    )


def _about(details: dict[str, Any], **wording: Any) -> Lesson:
    tool, error = details["tool"], _quoted(details)
    return Lesson(
        title=f"{tool}: {error or 'fails with no message'}",
        description=f"What to do about this error from {code(tool)}.",
        context=f"When {code(tool)} fails{error and f' with {error}'}.",
        **wording,
    )


def _failed(details: dict[str, Any], call: str | None = None) -> str:
    error = _quoted(details)
    return f"{FAILED}{call or code(details['tool'])}{error and f' with {error}'}"


def _quoted(details: dict[str, Any]) -> str:
    error = details["error"].removeprefix(f"{details['tool']}: ")
    return quotation(error) if error else ""


def _is_worth_offering(fix: Support) -> bool:
    """False if the fix is vague or doubtful, every user objected to it, or its runs have only failed."""
    is_concrete = fix.variant and fix.variant not in VAGUE_FIXES
    # Release 0.1.0 stored "correct `name`" as an unclear change, and that shows nothing.
    is_sure = fix.details.get("clear") or (fix.tasks >= 2 and not fix.variant.startswith("change:"))
    only_failed = fix.failures and not fix.successes
    return bool(is_concrete and is_sure) and fix.rejected < fix.runs and not only_failed


def _hold_reason(fix: Support) -> str:
    return fix.hazard or (REJECTED if fix.rejected else "")


def _best_first(fixes: list[Support]) -> list[Support]:
    """Sort the fixes, commonest first. If any is harmless, drop those that need a person's approval."""
    harmless = [fix for fix in fixes if not _hold_reason(fix)]
    return sorted(
        harmless or fixes,
        key=lambda fix: (fix.tasks, fix.runs, fix.details["clear"], fix.variant),
        reverse=True,
    )


def _teaches(supports: list[Support], fix: Support) -> bool:
    cause, clear = Cause(fix.details["cause"]), fix.details["clear"]
    runs = sum(support.runs for support in supports)
    others = (other for other in supports if other.variant and other is not fix and not _hold_reason(other))
    if fix.tasks == 1 and sum(other.tasks for other in others) > 1:
        return bool(fix.details.get("folded"))  # the other tasks each needed something else
    if cause in {Cause.BUG, Cause.CHECK}:
        return bool(clear) and (runs >= 2 or fix.variant.startswith((*SETTING_UP, "options:")))
    recurs = len(supports) >= 2 or fix.tasks >= 2
    return cause is not Cause.SLIP or recurs or not fix.variant.startswith((*_REPAIRS, "retry"))


def _error_evidence(supports: list[Support], shown: list[Support]) -> str:
    runs, used = (sum(support.runs for support in some) for some in (supports, shown))
    text = (
        "That worked in the one run that met it"
        if runs == 1
        else f"That worked in {used} of the {runs} runs that met it"
    )
    if successes := sum(fix.successes for fix in shown):
        text += "; that run succeeded" if used == 1 else f"; {successes} of those succeeded"
    others = sum(support.runs for support in supports if support.variant) - used
    return f"{text}." + (f" {others} more got past it another way." if others else "")


def _sequence_lesson(supports: list[Support], base_rate: float) -> Lesson | None:
    proven = [support for support in supports if _is_proven(support, base_rate)]
    best = max(proven, key=lambda support: (support.successes, support.tasks, support.variant), default=None)
    if best is None or not (steps := _needed_steps(best, supports)):
        return None
    action = code(best.details["tool"])
    content = f"Before {action}, use {', then '.join(map(code, steps))}."
    taken = defaultdict(list)
    for argument, tool in sorted(best.details["sources"].items()):
        taken[tool].append(code(argument))
    if taken:
        origins = (f"{listed(names)} from {code(tool)}" for tool, names in taken.items())
        content += f" Take {'; '.join(origins)}."
    return Lesson(
        kind="strategy",
        title=f"Steps that lead up to {best.details['tool']}",
        description=f"The order of calls in successful runs that used {action}.",
        content=content,
        context=f"When the task is to {best.details['tool'].replace('_', ' ').strip()}.",
        evidence=f"{best.successes} of the {best.runs} runs that did so succeeded, on {best.tasks} tasks.",
        hold_reason=best.hazard,
    )


def _needed_steps(best: Support, supports: list[Support]) -> list[str]:
    """The lead-up without what its runs happened to do for another part of their task."""
    usual = _USUAL_STEP * sum(support.successes for support in supports)
    return [
        tool
        for tool in best.details["tools"][:-1]
        if tool in best.details["sources"].values()
        or sum(support.successes for support in supports if tool in support.details["tools"]) >= usual
    ]


def _is_proven(support: Support, base_rate: float) -> bool:
    """Whether the sequence succeeded on several tasks, and at least as often as `base_rate`.

    `tasks` counts failed runs too, so the totals must rule out that all successes came from one task.
    """
    others = support.runs - support.successes
    spread = support.tasks - others >= 2 or support.successes >= 2 * _SEQUENCE_TASKS
    enough = min(support.tasks, support.successes) >= _SEQUENCE_TASKS and spread
    return enough and support.successes >= base_rate * (support.successes + support.failures)
