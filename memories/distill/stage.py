"""The last stage of a run: store its lessons, and withdraw those that it no longer supports."""

from collections.abc import Sequence
from uuid import UUID

from memories import llm
from memories.access.actors import Actor
from memories.db import jobs, rows
from memories.distill.echoes import original_lessons
from memories.distill.llm import model_lessons
from memories.distill.stated import Taught, stated_lessons
from memories.embedding.store import Vectors
from memories.lessons import rule_lessons
from memories.lessons.adding import store_drafts, unseen_drafts
from memories.lessons.source_tasks import later_tasks, store_tasks, unseen_texts
from memories.lessons.sources import replace_support
from memories.models import Finding, Trajectory
from memories.rules.echoes import without_echoes
from memories.transcript import Transcript

OWN_CALL = "It is one of ReasoningBank's own LLM calls, and was skipped."
ABORTED = "It was aborted for a reason outside the task, so it shows neither what works nor what fails."
ECHOED = "It repeated lessons that it had been shown, which is no new support."


def distill(run: Trajectory) -> None:
    """Store the run's lessons. With an LLM, findings update existing rule-made lessons but create none."""
    actor = Actor.system(run.bank, "distiller")
    transcript = without_echoes(run.recording.transcript)
    by_rules = not llm.enabled(run.bank)
    found = rows.of_run(Finding, run)
    findings = [finding for finding in found if not finding.echo]
    taught, why_none = _lessons(actor, run, transcript)
    drafts = [memory for memory, _ in taught]
    coming = rule_lessons.coming_texts(actor, run, findings) if by_rules else []
    requests = later_tasks(run, transcript, dict(enumerate(cited for _, cited in taught))).values()
    vectors = Vectors().load([*unseen_drafts(run.bank, drafts), *coming, *unseen_texts(run.bank, requests)])
    with jobs.under_lease(run):
        stored = store_drafts(actor, drafts, vectors)
        steps: dict[UUID, list[int]] = {
            memory.id: cited for (memory, _), (_, cited) in zip(stored, taught, strict=True)
        }
        steps |= rule_lessons.learn(actor, run, findings, vectors, create=by_rules)
        replace_support(run, steps)
        later = later_tasks(run, transcript, steps)
        tasks = store_tasks(run.bank, later.values(), vectors)
        for memory_id, request in later.items():
            run.sources.filter(memory=memory_id).update(source_task=tasks[request])
        jobs.finish(run, note="" if steps else why_none or _why_nothing(run, found))


def _lessons(actor: Actor, run: Trajectory, transcript: Transcript) -> tuple[list[Taught], str]:
    """Return the stated lessons and the LLM's, and a note to show if the run teaches nothing."""
    if run.aborted:
        return [], ABORTED
    if llm.is_own_call(transcript):
        return [], OWN_CALL
    drawn, why_none = model_lessons(actor, run, transcript) if llm.enabled(run.bank) else ([], "")
    taught = [*stated_lessons(actor, run, transcript), *drawn]
    return original_lessons(run, taught), ECHOED if taught else why_none


def _why_nothing(run: Trajectory, findings: Sequence[Finding]) -> str:
    if not run.step_count:
        return "The run has no steps."
    if not run.tool_calls:
        return "The run called no tools, and came with no lesson or feedback on a failure."
    if any(finding.echo for finding in findings):
        return ECHOED
    if any(finding.kind == "error" for finding in findings):
        return "Its tool errors have no clear fix, and have not recurred yet."
    if run.tool_errors:
        return "Its tool errors were failing checks, or gave no message, and show no fix."
    return "It met no tool error, and its tool calls match no sequence that recurs in successful runs."
