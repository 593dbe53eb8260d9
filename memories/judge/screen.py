"""The first stage of every run: all that can be said about it without an LLM."""

from memories import jobs, llm
from memories.distill.llm import needs_distilling
from memories.distill.rule_lessons import replace_findings
from memories.distill.stage import distill
from memories.embedding.store import Vectors
from memories.judge.heuristic import judge_by_heuristic
from memories.judge.llm import needs_judging
from memories.judge.verdicts import gather, settle
from memories.models import Judge, Trajectory
from memories.rules.echoes import without_echoes
from memories.rules.lessons import find
from memories.rules.traces import analyze
from memories.source_tasks import drop_unused, store_tasks, tally_errors, task_key, unseen_texts


def screen(run: Trajectory) -> None:
    """Go on to distill the run, unless the LLM has to read it: that is left to the slow queue."""
    recording = run.recording
    transcript = without_echoes(recording.transcript)
    recording.insights = [insight.model_dump() for insight in analyze(transcript, run.bank.settings.insights)]
    findings = [] if run.aborted or llm.is_own_call(transcript) else find(transcript)
    guess = judge_by_heuristic(run, transcript)
    task = task_key(run.domain, "" if run.aborted else run.task)
    vectors = Vectors().load(unseen_texts(run.bank, [task]))
    with jobs.holding(run):
        recording.save(update_fields=["insights", "features"])
        run.verdicts.filter(source=Judge.HEURISTIC).delete()
        if not run.aborted:
            guess.save()
        gather(run)
        settle(run)
        earlier_task = run.source_task_id
        run.source_task = store_tasks(run.bank, [task], vectors).get(task)
        run.stage = Trajectory.Stage.DISTILL
        run.save(update_fields=["source_task", "stage"])
        replace_findings(run, findings)
        for task_id in {earlier_task, run.source_task_id}:
            if task_id:
                tally_errors(task_id)
        if earlier_task and earlier_task != run.source_task_id:
            run.sources.update(source_task=run.source_task)
            drop_unused([earlier_task])
        if needs_judging(run, transcript):
            return jobs.advance(run, stage=Trajectory.Stage.JUDGE)
        if needs_distilling(run, transcript):
            return jobs.advance(run)
    return distill(run)
