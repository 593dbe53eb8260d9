"""What the audit log calls a run or a memory, also once it is deleted."""

from collections.abc import Iterable
from itertools import chain
from uuid import UUID

from memories.models import Bank, Label, Memory, Trajectory, Verdict
from memories.rules.text import digest, shorten

MOST_CHARS = 100


def of_run(run: Trajectory) -> str:
    task = shorten(run.task, MOST_CHARS)
    return f"{task} ({run.external_id})" if task and run.external_id else task or run.external_id


def keep_run(run: Trajectory, subject: str, *, also_for: Iterable[UUID]) -> None:
    """Label a run that is about to go, and the rows that go with it."""
    shared = {"bank_id": run.bank_id, "created_at": run.created_at, "text": of_run(run)}
    owners = [*filter(None, [subject]), *_hashed([run.external_id, *run.refs])]
    _keep(Label(id=row_id, subjects=owners, **shared) for row_id in (run.id, *also_for))


def keep_lesson(lesson: Memory, subjects: Iterable[str]) -> None:
    shared = {"bank_id": lesson.bank_id, "created_at": lesson.created_at, "is_lesson": True}
    _keep([Label(id=lesson.id, text=lesson.title, subjects=sorted(subjects), **shared)])


def keep_early_verdict(verdict: Verdict) -> None:
    """Label a verdict that has no run yet by the name that it gave. A later one may replace it."""
    name = verdict.external_id or verdict.ref
    _keep([Label(id=verdict.id, bank_id=verdict.bank_id, text=name, subjects=_hashed([name]))])


def erase(bank: Bank, subject: str, run_names: Iterable[str]) -> None:
    """Delete a customer's labels, and those that share an id or a ref with one of their runs."""
    deleted = Label.of(bank).filter(is_lesson=False, subjects__contains=[subject])
    theirs = {subject, *_hashed(run_names), *chain.from_iterable(deleted.values_list("subjects", flat=True))}
    Label.of(bank).filter(subjects__overlap=list(theirs)).delete()


def _hashed(run_names: Iterable[str]) -> list[str]:
    return [digest(name) for name in run_names if name]


def _keep(labels: Iterable[Label]) -> None:
    # An id can come back with a restored export, and go again.
    fields = ["bank", "text", "subjects"]
    Label.objects.bulk_create(labels, update_conflicts=True, unique_fields=["id"], update_fields=fields)
