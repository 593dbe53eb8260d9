"""Lessons that someone stated outright: the agent, a failure's feedback, a user's correction."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, NamedTuple

from memories.access.actors import Actor
from memories.lessons.adding import draft
from memories.lessons.gate import doubt_of_feedback, doubt_of_run, hazard_in_wording
from memories.models import Memory, Result, Trajectory
from memories.rules import lessons
from memories.schemas.inputs import Lesson
from memories.transcript import Transcript


class Taught(NamedTuple):
    memory: Memory
    steps: list[int]


def stated_lessons(actor: Actor, run: Trajectory, transcript: Transcript) -> Iterator[Taught]:
    def drafted(wording: dict[str, Any], origin: str) -> Memory:
        lesson = Lesson.model_construct(**wording)
        return draft(actor, lesson, origin=origin, domain=run.domain, agent=run.agent)

    for sent in run.recording.lessons:
        memory = drafted(sent, Memory.Origin.AGENT)
        memory.hold_reason = hazard_in_wording(memory) or doubt_of_run(memory, transcript)
        yield Taught(memory, [])
    if run.outcome == Result.FAILURE and (guardrail := lessons.from_feedback(run.feedback, run.task)):
        memory = drafted(asdict(guardrail), Memory.Origin.RULE)
        memory.hold_reason = doubt_of_feedback(run.bank, [run])
        yield Taught(memory, [])
    for correction in lessons.corrections(transcript):
        memory = drafted(asdict(correction.lesson), Memory.Origin.RULE)
        memory.hold_reason = correction.lesson.hold_reason
        yield Taught(memory, [correction.step])
