"""Keeping a run's worked example in step with its verdict. Needs the bank's write lock."""

from datetime import timedelta

from memories.access.actors import Actor
from memories.db import rows
from memories.lessons.adding import starting_status
from memories.lessons.gate import allowed_status
from memories.lessons.history import entry
from memories.lessons.shared_words import subject_of
from memories.models import Memory, Result, Revision, Trajectory
from memories.outcomes.judges import standing_behind
from memories.rules import examples
from memories.rules.echoes import without_echoes
from memories.rules.judging.standing import Standing

# A task gains this many examples in that time. More would only repeat them, and with fewer, deleting a run
# might leave the task without one.
MOST_OF_A_TASK, RECENT = 3, timedelta(days=30)


def update_example(run: Trajectory) -> None:
    """Give the run the example that it now stands for, if any.

    An unchanged one keeps its record. A retired one stays whatever the verdict, so that it is not made anew.
    """
    stored, is_due = next(iter(rows.of_run(Memory, run)), None), _is_due(run)
    is_retired = bool(stored and stored.status == Memory.Status.RETIRED)
    if is_retired and run.stage == Trajectory.Stage.SCREEN:
        return
    worked = _worked(run) if is_due or is_retired else None
    if stored and worked and (stored.title, stored.content) == (worked.request, worked.steps):
        run.examples.update(masked=worked.masked._asdict(), source_task=run.source_task_id, domain=run.domain)
        return
    if stored:
        stored.delete()
    if worked and is_due:
        _store(run, worked)


def rehearse_example(run: Trajectory) -> None:
    """Write the example that a reported success will get, for `remembering` to keep. It needs no lock."""
    if run.labelled and run.outcome == Result.SUCCESS:
        _worked(run)


def redact_example(run: Trajectory) -> None:
    """Write the example and its history again from the redacted run. Its status and record stay."""
    if run.examples.exists() and (worked := _worked(run)):
        run.examples.update(title=worked.request, content=worked.steps, masked=worked.masked._asdict())
        Revision.objects.filter(memory__trajectory=run).update(title=worked.request, content=worked.steps)
    else:
        run.examples.all().delete()


def _is_due(run: Trajectory) -> bool:
    if run.stage == Trajectory.Stage.SCREEN or run.aborted or run.expired or not run.source_task_id:
        return False
    is_believed = run.labelled or standing_behind(run) == Standing.TRUSTED
    return bool(run.solution) or (run.outcome == Result.SUCCESS and is_believed)


def _worked(run: Trajectory) -> examples.Worked | None:
    transcript, has_subject = without_echoes(run.recording.transcript), bool(subject_of(run))
    if run.solution:
        return examples.from_solution(run.task, run.solution, transcript, has_subject=has_subject)
    return examples.from_run(run.task, transcript, has_subject=has_subject)


def _has_room(run: Trajectory, worked: examples.Worked, status: str) -> bool:
    """Whether the task needs this example. It needs every new solution, and none that has been retired."""
    others = rows.select(Memory, "source_task_id = %(task)s", task=run.source_task_id)
    same = {other.status for other in others if other.content == worked.steps}
    if Memory.Status.RETIRED in same:
        return False
    recent = sum(other.status == status and other.supported_at > run.created_at - RECENT for other in others)
    return bool(run.solution and not same) or recent < MOST_OF_A_TASK


def _store(run: Trajectory, worked: examples.Worked) -> None:
    actor = Actor.system(run.bank, "distiller")
    example = Memory(
        **actor.stamp,
        kind=Memory.Kind.EXAMPLE,
        origin=Memory.Origin.RULE,
        title=worked.request,
        content=worked.steps,
        masked=worked.masked._asdict(),
        hold_reason=worked.hold_reason,
        trajectory=run,
        source_task_id=run.source_task_id,
        domain=run.domain,
        agent=run.agent,
        digest=f"example {run.id}",
        supported_at=run.created_at,
        examined=True,
        source_count=1,
    )
    example.status = allowed_status(example, wanted=starting_status(actor))
    if _has_room(run, worked, example.status):
        rows.insert([example])
        rows.insert([entry(actor, example, "created")])
