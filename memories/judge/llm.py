"""The LLM judge, for runs whose outcome nobody has told us, and for a sample of the others to test it on."""

from typing import Annotated, Any, Literal
from zlib import crc32

from django.conf import settings
from pydantic import BeforeValidator, Field

from memories import llm
from memories.db import jobs
from memories.llm.replies import Steps
from memories.llm.trimming import fit_run
from memories.models import Judge, Result, Trajectory, Verdict
from memories.outcomes.judges import on_record, record_of
from memories.rules.echoes import without_echoes
from memories.rules.judging.standing import Standing
from memories.rules.traces import exchanges, failed_steps
from memories.runs.verdicts import NO_BETTER, choose_verdict_and_credit
from memories.schemas.fields import Note
from memories.transcript import Message, Step, ToolResult, Transcript

# The labelled runs that a model also judges, so that it has a record.
FIRST_OF_EACH, MOST_TRIES, THEN_ONE_IN = 15, 60, 20
NO_EVIDENCE = "The LLM called it a success, but cited no step that shows one."


def _as_one_text(said: object) -> object:
    return " ".join(map(str, said)) if isinstance(said, list) else said


class Opinion(llm.Reply):
    outcome: Annotated[
        Literal["success", "failure", "unknown"], BeforeValidator(lambda word: str(word).strip().lower())
    ]
    confidence: float = Field(0.5, ge=0, le=1)
    reasoning: Annotated[Note, BeforeValidator(_as_one_text)] = ""
    evidence: Steps = []


def needs_judging(run: Trajectory, transcript: Transcript) -> bool:
    if not (llm.enabled(run.bank) and llm.worth_reading(run, transcript)):
        return False
    return _is_sampled(run) if run.labelled else run.verdict_source in ("", Judge.HEURISTIC)


def judge(run: Trajectory) -> None:
    """Ask the LLM for a verdict and commit it, if the run needs one."""
    transcript = without_echoes(run.recording.transcript)
    if not needs_judging(run, transcript):
        return
    verdict = Verdict(
        bank=run.bank, author="judge", trajectory=run, source=Judge.LLM, **_said(run, transcript)
    )
    with jobs.under_lease(run):
        verdict.save()
        choose_verdict_and_credit(run)
        run.stage, run.attempts = Trajectory.Stage.DISTILL, 1
        run.save(update_fields=["stage", "attempts"])


def _is_sampled(run: Trajectory) -> bool:
    if run.step_count < 2 or run.verdicts.filter(source=Judge.LLM, model=settings.LLM).exists():
        return False
    said = list(on_record(run.bank, settings.LLM, run.outcome).values_list("outcome", flat=True))
    needs_more = len(said) - said.count(Result.UNKNOWN) < FIRST_OF_EACH and len(said) < MOST_TRIES
    return needs_more or crc32(run.digest.encode()) % THEN_ONE_IN == 0


def _said(run: Trajectory, transcript: Transcript) -> dict[str, Any]:
    if not run.labelled and record_of(run.bank, settings.LLM).standing == Standing.GUESSING:
        return {"outcome": Result.UNKNOWN, "confidence": 0, "reasoning": NO_BETTER}  # not worth the tokens
    try:
        opinion = _opinion(run, transcript)
    except llm.BadReply as fault:
        if not run.labelled:
            raise
        opinion = Opinion(outcome="unknown", confidence=0, reasoning=str(fault))  # a test must not fail a run
    return opinion.model_dump(exclude={"evidence"}) | {"model": settings.LLM}


def _opinion(run: Trajectory, transcript: Transcript) -> Opinion:
    opinion = llm.ask(
        run.bank,
        "judge",
        Opinion,
        run=run,
        task=run.task,
        feedback="" if run.labelled else run.feedback,  # a label's feedback would give the answer away
        steps=lambda tokens: fit_run(transcript, tokens),
    )
    if opinion.outcome == "success" and _possible_evidence(transcript).isdisjoint(opinion.evidence):
        return Opinion(outcome="unknown", confidence=0, reasoning=NO_EVIDENCE)
    return opinion


def _possible_evidence(transcript: Transcript) -> set[int]:
    """Return the numbers of the steps that can prove a success.

    These are tool results that are not errors, the user's replies and, if no tool ran, the agent's messages.
    Small models cite a call when they mean its result, so that counts too.
    """
    steps = transcript.steps
    results = {number for number, step in enumerate(steps) if isinstance(step, ToolResult)}
    start = next((n for n, step in enumerate(steps) if not _is_from(step, "system", "user")), len(steps))
    speakers = ("user",) if results else ("user", "assistant")
    said = {number for number in range(start, len(steps)) if _is_from(steps[number], *speakers)}
    calls = {call.call_step for call in exchanges(transcript) if call.worked}
    return said | calls | (results - failed_steps(transcript))


def _is_from(step: Step, *roles: str) -> bool:
    return isinstance(step, Message) and step.role in roles
