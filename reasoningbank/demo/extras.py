"""Extra activity to fill the dashboard after the experiment. It has no task ids, so the lift ignores it."""

from collections.abc import Sequence
from statistics import fmean

from reasoningbank.demo.api import Api
from reasoningbank.demo.experiment import AGENTS, Run, Simulation
from reasoningbank.demo.tasks import draw_task

CORRECTION = "No, never use `force` on production data. Ask the on-call engineer instead."


def fill_pages(simulation: Simulation, runs: Sequence[Run], *, admin: Api) -> None:
    _leave_unjudged(simulation)
    _roll_out(simulation)
    _get_corrected(simulation)
    _report_sessions(simulation.api, runs)
    _disagree(simulation.api, runs)
    admin.wait_for(f"/consolidations/{admin.post('/consolidations')['id']}")


def _leave_unjudged(simulation: Simulation) -> None:
    """Send runs without an outcome, so that the bank must judge them itself."""
    paths = [simulation.record(_errand(simulation, f"unjudged-{name}", by=name)) for name in AGENTS]
    for path in paths:
        simulation.api.wait_for(path)


def _roll_out(simulation: Simulation) -> None:
    """Have every agent try the same task, as one MaTTS group."""
    api, task = simulation.api, draw_task(simulation.chance("rollouts"))
    group = api.post("/matts", task=task.text, domain=task.domain, mode="parallel", size=len(AGENTS))["id"]
    for run in [simulation.attempt(f"rollout-{name}", task, by=name, measured=False) for name in AGENTS]:
        simulation.record(run, matts_id=group, outcome=run.outcome)
    api.post(f"/matts/{group}/finish")
    api.wait_for(f"/matts/{group}")


def _get_corrected(simulation: Simulation) -> None:
    """Send a run in which the user states a rule. Its lesson waits for approval."""
    run = _errand(simulation, "corrected", by=AGENTS[0])
    run.talk.say("user", CORRECTION)
    run.talk.say("assistant", "Understood.")
    simulation.api.wait_for(simulation.record(run, outcome=run.outcome))


def _report_sessions(api: Api, runs: Sequence[Run]) -> None:
    """Send a checkpoint for each half of one agent's runs, scored by their success rate."""
    own = [run for run in runs if run.agent == AGENTS[0]]
    middle = len(own) // 2
    for phase, week, part in (("checkpoint", "first", own[:middle]), ("end", "second", own[middle:])):
        api.post(
            "/checkpoints",
            session_id=AGENTS[0],
            project="back-office",
            phase=phase,
            quality_score=round(100 * fmean(run.succeeded for run in part)),
            summary=f"In its {week} week {AGENTS[0]} finished {sum(run.succeeded for run in part)} of "
            f"{len(part)} tasks, and met {sum(len(run.talk.failed_tools) for run in part)} errors.",
        )


def _disagree(api: Api, runs: Sequence[Run]) -> None:
    """Add two contradicting lessons, from agents that retried the same tool with opposite results."""
    persistent = [run for run in runs if len(run.talk.failed_tools) >= 2 and len(run.task.steps) == 2]
    pairs = (
        (won, lost)
        for won in persistent
        for lost in persistent
        if won.succeeded and not lost.succeeded and won.agent != lost.agent
        if won.talk.failed_tools[0] == lost.talk.failed_tools[0]
    )
    for run in next(pairs, ()):
        tool, errors = run.talk.failed_tools[0], len(run.talk.failed_tools)
        rule = f"{'Always' if run.succeeded else 'Never'} retry {tool} after an error"
        ending = "then it went through" if run.succeeded else "used up my calls"
        api.post(
            "/memories",
            kind="strategy" if run.succeeded else "guardrail",
            title=rule,
            content=f"{rule}. It failed {errors} times for me, and {ending}.",
            domain=run.task.domain,
            agent=run.agent,
            source_task=run.task.text,
        )


def _errand(simulation: Simulation, name: str, *, by: str) -> Run:
    return simulation.attempt(name, draw_task(simulation.chance(name)), by=by, measured=False)
