"""Lift, the trend of errors and the gap between two agents, each as one plain sentence."""

from typing import NamedTuple

from analytics.agents import AgentReport, Pair
from analytics.errors import ErrorReport
from analytics.evaluations import EvaluationOut
from analytics.lift import SUGGESTED_SHARE, LiftFigures, LiftReport
from memories.rules.lift import FEWEST_TASKS, PLANNED_LIFT
from memories.templatetags.ui import amount, counted, percent, rounded

YEAR_IN_WEEKS = 52


class Statement(NamedTuple):
    label: str
    tone: str
    sentence: str
    outlook: str = ""


def lift_label(lift: LiftFigures | EvaluationOut) -> tuple[str, str]:
    """A label for the lift, such as "Helping", and the label's colour."""
    if lift.low is None or lift.high is None:
        return "Too early", ""
    if lift.low > 0:
        return "Helping", "success"
    return ("Hurting", "failure") if lift.high < 0 else ("Not clear yet", "")


def state_lift(report: LiftReport) -> Statement:
    if not report.holdout_rate and report.lift is None:
        invitation = "Turn the holdout on to find out: a random share of tasks then gets no memory."
        plan = f"With {SUGGESTED_SHARE:.0%} held out, finding a lift of {100 * PLANNED_LIFT:.0f} points"
        return Statement("Not measured", "", invitation, f"{plan} {_wait(report)}")
    if not report.holdout_rate:
        outlook = "The holdout is off now: this is the last experiment's answer."
    elif report.holdout_rate == 1:
        outlook = "Every task is held out, so there is nothing to compare them with."
    else:
        outlook = f"A clear answer {_wait(report)}" if report.tasks_needed else ""
    return Statement(*lift_label(report), _comparison(report), outlook)


def state_evaluation(evaluation: EvaluationOut) -> Statement:
    progress = f"{evaluation.tasks:,} of {counted(evaluation.planned, 'task')} done so far."
    sentence = "Too few tasks are done to compare." if evaluation.low is None else _comparison(evaluation)
    return Statement(
        *lift_label(evaluation), sentence, progress if evaluation.tasks < evaluation.planned else ""
    )


def state_errors(report: ErrorReport) -> Statement:
    if not report.course:
        return Statement("None", "", "No tool error has come up twice in the runs processed so far.")
    course = report.course
    before, now = course.earlier, course.lately
    shares = percent(now.share), percent(before.share)
    met = "{} of the later half of runs met one, against {} of the earlier half.".format(*shares)
    recovery = ""
    if before.calls_to_recover is not None and now.calls_to_recover is not None:
        calls = amount(now.calls_to_recover, 1), amount(before.calls_to_recover, 1)
        recovery = "Getting past one takes {} calls, against {}.".format(*calls)
    changes = [change for change in (course.frequency, course.recovery) if change != "unclear"]
    tones = {"success" if change in ("rarer", "quicker") else "failure" for change in changes}
    label = ", ".join(changes).capitalize() or "No clear change"
    return Statement(label, tones.pop() if len(tones) == 1 else "", met, recovery)


def state_comparison(report: AgentReport, pair: Pair) -> Statement:
    if report.tasks is None:
        return Statement("Not compared", "", f"Choose two different {pair.by}s.")
    if report.difference is None or report.low is None or report.high is None:
        shared = f"{pair.a} and {pair.b} have {counted(report.tasks, 'task')} in common, which is too few."
        return Statement("Not compared", "", shared, "Runs are of one task if they have the same task id.")
    gap = int(rounded(100 * report.difference))
    how = f"{counted(abs(gap), 'point')} {'more' if gap > 0 else 'less'} often than" if gap else "as often as"
    interval = f"95% interval {points(report.low)} to {points(report.high)}"
    sentence = f"On the {report.tasks:,} tasks that both ran, {pair.a} succeeds {how} {pair.b} ({interval})."
    is_clear = report.low > 0 or report.high < 0
    return Statement("A clear gap" if is_clear else "Could be chance", "info" * is_clear, sentence)


def points(share: float) -> str:
    """Format a share as signed percentage points: 0.05 is "+5"."""
    whole = rounded(100 * share)
    return f"{whole:+}".replace("-", "−") if whole else "0"


def _comparison(lift: LiftFigures | EvaluationOut) -> str:
    if lift.lift is None or lift.low is None or lift.high is None:
        return f"Each side needs at least {FEWEST_TASKS} tasks with an outcome before they can be compared."
    gap = int(rounded(100 * lift.lift))
    how = f"{counted(abs(gap), 'point')} {'more' if gap > 0 else 'less'} often" if gap else "as often"
    interval = f"95% interval {points(lift.low)} to {points(lift.high)}"
    return f"Tasks succeed {how} with memory {'than' if gap else 'as'} without ({interval})."


def _wait(report: LiftReport) -> str:
    tasks = f"takes about {counted(report.tasks_needed, 'more task')}"
    if report.weeks_needed is None:
        return f"{tasks}, and no live one has had an outcome in the last four weeks."
    weeks = "over a year" if report.weeks_needed > YEAR_IN_WEEKS else counted(report.weeks_needed, "week")
    return f"{tasks}: {weeks} at this traffic."
