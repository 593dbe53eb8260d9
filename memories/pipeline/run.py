"""A run's stages in order, from its arrival to its lessons.

1. It arrives. `ingest.runs.record_run` redacts, stores and queues it before the agent gets its 202.
2. A worker calls `screen`, below, which does all that needs no LLM.
3. If the LLM has to read the run, it waits in the slower queue for `judge_and_distill`.
4. When no run waits, `failures.mining` looks for patterns in the run's domain.

`workers` says which step takes which runs. A verdict that comes later, in `runs.verdicts`, credits the
memories again and sends the run back to be distilled.
"""

from uuid import UUID

from memories import llm
from memories.db import jobs, rows
from memories.distill.llm import needs_distilling
from memories.distill.stage import distill
from memories.embedding.store import Vectors
from memories.judge.heuristic import judge_by_heuristic, replace_guess
from memories.judge.llm import judge, needs_judging
from memories.lessons.examples import rehearse_example
from memories.lessons.rule_lessons import replace_findings
from memories.lessons.shared_words import witness
from memories.lessons.source_tasks import (
    drop_unused,
    later_tasks,
    store_tasks,
    tally_errors,
    task_key,
    tasks_of,
    unseen_texts,
)
from memories.models import Recording, Trajectory
from memories.rules.echoes import without_echoes
from memories.rules.examples.words import vocabulary
from memories.rules.lessons import find
from memories.rules.remembering import remembering
from memories.rules.traces import analyze, failed_steps, with_patterns
from memories.runs import readings
from memories.runs.continuations import store_whole
from memories.runs.verdicts import choose_verdict_and_credit, claim_early_reports
from memories.transcript import Transcript


@remembering()
def screen(run: Trajectory) -> None:
    # Read the run. This can be slow, so it comes before the bank is locked.
    recording = run.recording
    marked = with_patterns(recording.transcript, run.bank.settings.error_patterns)
    transcript = without_echoes(marked)
    recording.insights = [insight.model_dump() for insight in analyze(transcript, run.bank.settings.insights)]
    findings = [] if run.aborted or llm.is_own_call(transcript) else find(transcript)
    reading = readings.read(run, transcript)
    guess = judge_by_heuristic(run, transcript, reading.facts)
    task = task_key(run.domain, "" if run.aborted else run.task)
    later = later_tasks(run, transcript, {finding.signature: finding.steps for finding in findings})
    vectors = Vectors().load(unseen_texts(run.bank, [task, *later.values()]))
    run.tool_errors = len(failed_steps(marked)) if marked.steps else run.tool_errors
    # These two results are remembered, so the locked part finds them ready.
    rehearse_example(run)
    vocabulary(run.task, run.solution, transcript)

    with jobs.under_lease(run):
        _save(recording, marked)
        if not recording.is_continued:
            readings.store(run, reading)

        # Store its findings, which rule-made lessons are built from, and its task. Retrieval uses both.
        claim_early_reports(run)
        earlier_task, earlier = run.source_task_id, tasks_of(run) if run.source_task_id else set()
        tasks = store_tasks(run.bank, [task, *later.values()], vectors)
        rows.update(
            run, source_task=tasks.get(task), stage=Trajectory.Stage.DISTILL, tool_errors=run.tool_errors
        )
        replace_findings(run, findings, {signature: tasks[key] for signature, key in later.items()})
        if earlier_task not in (None, run.source_task_id):
            run.sources.filter(source_task=earlier_task).update(source_task=run.source_task)

        # Judge it, credit the memories that it was shown, and make its example. Any other verdict
        # outranks the heuristic.
        replace_guess(run, guess)
        choose_verdict_and_credit(run)
        witness(run)
        _update_tasks({task.id for task in tasks.values()}, earlier)

        if needs_judging(run, transcript):
            return jobs.advance(run, stage=Trajectory.Stage.JUDGE)
        if needs_distilling(run, transcript):
            return jobs.advance(run)

    # Distill it: store its lessons, each of which passes the gate in `lessons.gate`.
    return distill(run)


@remembering()
def judge_and_distill(run: Trajectory) -> None:
    """Judge, then distill. The verdict is committed first, so a failed distill does not pay for it twice."""
    judge(run)
    distill(run)


def _save(recording: Recording, marked: Transcript) -> None:
    """The transcript is bulky, so it is written again only if the bank's error patterns changed it."""
    if marked != recording.transcript:
        store_whole(recording, marked.model_dump(mode="json"))
        recording.transcript = marked
    rows.update(recording, insights=recording.insights, features=recording.features)


def _update_tasks(present: set[UUID], earlier: set[UUID]) -> None:
    """Recount the errors of the run's tasks, and of the `earlier` ones that they may have replaced."""
    for task_id in present | earlier:
        tally_errors(task_id)
    if earlier - present:
        drop_unused(earlier - present)
