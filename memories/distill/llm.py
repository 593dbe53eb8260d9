"""The lessons that an LLM draws from a run."""

from memories import llm
from memories.access.actors import Actor
from memories.distill.stated import Taught
from memories.lessons.adding import draft
from memories.lessons.gate import doubt_of_feedback, doubt_of_run
from memories.models import Memory, Result, Trajectory
from memories.transcript import Transcript


def needs_distilling(run: Trajectory, transcript: Transcript) -> bool:
    known = run.outcome in (Result.SUCCESS, Result.FAILURE)
    return llm.enabled(run.bank) and known and llm.worth_reading(run, transcript)


def model_lessons(actor: Actor, run: Trajectory, transcript: Transcript) -> tuple[list[Taught], str]:
    """Return the lessons, and the reason if there are none."""
    if not llm.worth_reading(run, transcript):
        return [], "The run has no steps by the agent, and no feedback."
    if not needs_distilling(run, transcript):
        return [], "Its outcome is unknown, so it shows neither what works nor what fails."
    lessons, why_none = llm.draw_lessons(run, transcript)
    taught = []
    for lesson, steps in lessons:
        memory = draft(actor, lesson, origin=Memory.Origin.LLM, domain=run.domain, agent=run.agent)
        memory.hold_reason = doubt_of_run(memory, transcript, steps) or doubt_of_feedback(run.bank, [run])
        taught.append(Taught(memory, steps))
    return taught, why_none
