"""The judge that needs no LLM."""

from memories.db import rows
from memories.judge.fitting import fit_for
from memories.models import Judge, Result, Trajectory, Verdict
from memories.rules.failures import Facts
from memories.rules.judging import describe
from memories.transcript import Transcript

OUTCOMES = {True: Result.SUCCESS, False: Result.FAILURE, None: Result.UNKNOWN}


def judge_by_heuristic(run: Trajectory, transcript: Transcript, facts: Facts) -> Verdict:
    """Return an unsaved verdict. Sets `run.recording.features`, for the caller to save.

    It may refit the domain's model first, so call it outside any transaction.
    """
    features = run.recording.features = describe(transcript, facts)
    opinion = fit_for(run).judge(features)
    return Verdict(
        bank=run.bank,
        author="judge",
        trajectory=run,
        source=Judge.HEURISTIC,
        outcome=OUTCOMES[opinion.success],
        confidence=opinion.confidence,
        reasoning=opinion.reasoning,
    )


def replace_guess(run: Trajectory, guess: Verdict) -> None:
    if earlier := [verdict.id for verdict in rows.of_run(Verdict, run) if verdict.source == Judge.HEURISTIC]:
        Verdict.objects.filter(id__in=earlier).delete()
    rows.insert([] if run.aborted else [guess])
