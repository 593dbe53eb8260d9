"""Decides whether the runs that share a signature teach anything, and writes the lesson."""

from collections import defaultdict
from collections.abc import Sequence

from memories.rules.lessons.causes import Cause, is_transient
from memories.rules.lessons.people import REJECTED
from memories.rules.lessons.phrases import code, counted, listed
from memories.rules.lessons.records import SETTING_UP, VAGUE_FIXES, Lesson, Support
from memories.rules.safety import GIVES_ORDERS, quotation

_SEQUENCE_TASKS = 3
# Fixes with these key prefixes repair one call, and may not apply to the next.
_REPAIRS = ("take:", "ask:", "change:", "try:")


def compose(kind: str, supports: Sequence[Support], *, base_rate: float) -> Lesson | None:
    """One signature's lesson, from a `Support` for each variant; None if the runs teach nothing yet."""
    supports = [support for support in supports if support.runs]
    if not supports:
        return None
    return _error_lesson(supports) if kind == "error" else _sequence_lesson(supports, base_rate)


def _error_lesson(supports: list[Support]) -> Lesson | None:
    """A strategy if the runs showed a specific fix, otherwise a guardrail that warns of the error."""
    fix = _leading_fix([support for support in supports if _is_worth_offering(support)])
    details = (fix or supports[0]).details
    named = fix is not None and fix.variant not in VAGUE_FIXES
    if not (_teaches(supports, fix) or any(map(_shows_a_rule, supports))) or (
        not named and is_transient(details["error"])
    ):
        return None
    tool, error = details["tool"], details["error"].removeprefix(f"{details['tool']}: ")
    quoted = f" with {quotation(error)}" if error else ""
    if named:
        content = f"If {code(tool)} fails{quoted}, {details['fix']}."
    else:
        content = f"{code(tool)} can fail{quoted}." + (
            f" Runs got past it by {details['fix']}." if fix else ""
        )
    gives_orders = any(support.hazard == GIVES_ORDERS for support in supports)
    return Lesson(
        kind="strategy" if named else "guardrail",
        title=f"{tool}: {quotation(error) if error else 'fails with no message'}",
        description=f"What to do about this error from {code(tool)}.",
        content=content,
        context=f"When {code(tool)} fails{quoted}.",
        evidence=_error_evidence(supports, fix),
        hold_reason=_hold_reason(fix) if fix else GIVES_ORDERS * gives_orders,
    )


def _is_worth_offering(support: Support) -> bool:
    """False if there is no fix, every user objected to it, or runs that used it have only failed."""
    only_failed = support.failures and not support.successes
    return bool(support.variant) and support.rejected < support.runs and not only_failed


def _shows_a_rule(support: Support) -> bool:
    """Whether a clear, harmless fix shows the error to be the tool's own rule, even if the run failed."""
    details = support.details
    return details["cause"] == Cause.SYSTEM and bool(details.get("clear")) and not _hold_reason(support)


def _hold_reason(fix: Support) -> str:
    return fix.hazard or (REJECTED if fix.rejected else "")


def _leading_fix(fixes: list[Support]) -> Support | None:
    """The most common fix, preferring a concrete one to a vague one unless it is far rarer.

    A harmless concrete fix beats any fix that needs a person's approval, however common.
    """

    def is_concrete(fix: Support) -> bool:
        return fix.variant not in VAGUE_FIXES and (fix.details["clear"] or fix.tasks >= 2)

    if any(is_concrete(fix) and not _hold_reason(fix) for fix in fixes):
        fixes = [fix for fix in fixes if not _hold_reason(fix)]
    most = max((fix.tasks for fix in fixes), default=0)

    def merit(fix: Support) -> tuple[bool, int, int, bool, str]:
        leads = is_concrete(fix) and 3 * fix.tasks >= most
        return leads, fix.tasks, fix.runs, fix.details["clear"], fix.variant

    return max(fixes, key=merit, default=None)


def _teaches(supports: list[Support], fix: Support | None) -> bool:
    details = (fix or supports[0]).details
    cause = Cause(details["cause"])
    variant = fix.variant if fix else ""
    clear = bool(fix and details["clear"])
    runs = sum(support.runs for support in supports)
    if cause in {Cause.BUG, Cause.CHECK}:
        return clear and (runs >= 2 or variant.startswith((*SETTING_UP, "options:")))
    if variant in VAGUE_FIXES:
        return runs >= 3
    if cause is Cause.SLIP:
        recurs = len(supports) >= 2 or supports[0].tasks >= 2
        return recurs or (clear and not variant.startswith((*_REPAIRS, "retry")))
    return clear or runs >= 2 or supports[0].repeated > 0 or variant.startswith(_REPAIRS)


def _error_evidence(supports: list[Support], fix: Support | None) -> str:
    runs = sum(support.runs for support in supports)
    got_past = sum(support.runs for support in supports if support.variant)
    if fix is None:
        failures = sum(support.failures for support in supports)
        met = f"{counted(runs, 'run')} met it" + ("" if got_past else " and did not get past it")
        return met + (f"; {failures} failed." if failures else ".")
    text = (
        "That worked in the one run that met it"
        if runs == 1
        else f"That worked in {fix.runs} of the {runs} runs that met it"
    )
    if fix.successes:
        text += "; that run succeeded" if fix.runs == 1 else f"; {fix.successes} of those succeeded"
    others = got_past - fix.runs
    return f"{text}." + (f" {others} more got past it another way." if others else "")


def _sequence_lesson(supports: list[Support], base_rate: float) -> Lesson | None:
    proven = [support for support in supports if _is_proven(support, base_rate)]
    best = max(proven, key=lambda support: (support.successes, support.tasks, support.variant), default=None)
    if best is None:
        return None
    *before, action = map(code, best.details["tools"])
    content = f"Before {action}, use {', then '.join(before)}."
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


def _is_proven(support: Support, base_rate: float) -> bool:
    """Whether the sequence succeeded on several tasks, and at least as often as `base_rate`.

    `tasks` counts failed runs too, so the totals must rule out that all successes came from one task.
    """
    others = support.runs - support.successes
    spread = support.tasks - others >= 2 or support.successes >= 2 * _SEQUENCE_TASKS
    enough = min(support.tasks, support.successes) >= _SEQUENCE_TASKS and spread
    return enough and support.successes >= base_rate * (support.successes + support.failures)
