"""The LLM judge, for runs whose outcome nobody has told us."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from memories import llm
from memories.db import jobs
from memories.llm.replies import Steps
from memories.llm.trimming import fit_run
from memories.models import Judge, Trajectory, Verdict
from memories.rules.echoes import without_echoes
from memories.rules.traces import failed
from memories.runs.verdicts import choose_verdict_and_credit
from memories.schemas.fields import Note
from memories.transcript import Message, Step, ToolResult, Transcript

NO_EVIDENCE = "The LLM called it a success, but cited no step that shows one."


class Opinion(llm.Reply):
    outcome: Annotated[
        Literal["success", "failure", "unknown"], BeforeValidator(lambda word: str(word).strip().lower())
    ]
    confidence: float = Field(0.5, ge=0, le=1)
    reasoning: Note = ""
    evidence: Steps = []


def needs_judging(run: Trajectory, transcript: Transcript) -> bool:
    return (
        llm.enabled(run.bank)
        and run.verdict_source in ("", Judge.HEURISTIC)
        and llm.worth_reading(run, transcript)
    )


def judge(run: Trajectory) -> None:
    """Ask the LLM for a verdict and commit it, unless the run already has a better one."""
    transcript = without_echoes(run.recording.transcript)
    if not needs_judging(run, transcript):
        return
    verdict = _verdict(run, transcript)
    with jobs.under_lease(run):
        verdict.save()
        choose_verdict_and_credit(run)
        run.stage, run.attempts = Trajectory.Stage.DISTILL, 1
        run.save(update_fields=["stage", "attempts"])


def _verdict(run: Trajectory, transcript: Transcript) -> Verdict:
    opinion = llm.ask(
        run.bank,
        "judge",
        Opinion,
        run=run,
        task=run.task,
        feedback=run.feedback,
        steps=lambda tokens: fit_run(transcript, tokens),
    )
    if opinion.outcome == "success" and _possible_evidence(transcript).isdisjoint(opinion.evidence):
        opinion = Opinion(outcome="unknown", confidence=0, reasoning=NO_EVIDENCE)
    said = opinion.model_dump(exclude={"evidence"})
    return Verdict(bank=run.bank, author="judge", trajectory=run, source=Judge.LLM, **said)


def _possible_evidence(transcript: Transcript) -> set[int]:
    """Return the numbers of the steps that can prove a success.

    These are tool results that are not errors, the user's replies and, if no tool ran, the agent's messages.
    """
    steps = transcript.steps
    results = {number: step for number, step in enumerate(steps) if isinstance(step, ToolResult)}
    start = next((n for n, step in enumerate(steps) if not _is_from(step, "system", "user")), len(steps))
    speakers = ("user",) if results else ("user", "assistant")
    said = {number for number in range(start, len(steps)) if _is_from(steps[number], *speakers)}
    return said | {number for number, result in results.items() if not failed(result)}


def _is_from(step: Step, *roles: str) -> bool:
    return isinstance(step, Message) and step.role in roles
