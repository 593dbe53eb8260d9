"""Weighing an LLM judge's verdicts again once its standing has changed."""

from memories.db import jobs
from memories.models import Consolidation, Judge, Trajectory, Verdict
from memories.outcomes.judges import record_of
from memories.rules.judging.standing import Standing
from memories.runs.verdicts import basis, choose_verdict_and_credit, redo_lessons


def reweigh(job: Consolidation) -> None:
    verdicts = Verdict.of(job.bank).filter(source=Judge.LLM, truth="")
    for model in list(verdicts.values_list("model", flat=True).distinct()):
        others = {"", *Standing} - {record_of(job.bank, model).standing}
        for run_id in list(
            verdicts.filter(model=model, standing__in=others).values_list("trajectory", flat=True)
        ):
            with jobs.under_lease(job):
                if run := Trajectory.objects.filter(id=run_id).first():
                    before = basis(run)
                    choose_verdict_and_credit(run)
                    if basis(run) != before:
                        redo_lessons(run)
