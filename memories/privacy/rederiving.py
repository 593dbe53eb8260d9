"""Storing a row's redacted text, and updating what is derived from it. Needs the bank's write lock.

Two rows that differed only in a secret are now the same, and become one. A vector of the old text is
deleted, for `embed_missing` to make again outside the lock.
"""

import copy
from typing import Any

from django.db.models import Model, Q

from memories.access.actors import Actor
from memories.embedding.store import indexed_text, store_terms
from memories.lessons import pairs
from memories.lessons.digests import pair_digest, text_digest
from memories.lessons.examples import redact_example
from memories.lessons.pairs import Classed
from memories.lessons.shared_words import witness
from memories.lessons.source_tasks import tally_errors, task_key
from memories.models import (
    Contradiction,
    Distinction,
    Finding,
    Memory,
    Recording,
    SourceTask,
    Span,
    Trajectory,
)
from memories.rules.conflicts import Classification, Relation
from memories.rules.text import digest
from memories.runs import readings

_SAME = Classification(Relation.DUPLICATE, 1.0, "Once redacted, they say the same.")


def rewrite(actor: Actor, row: Model, changes: dict[str, Any]) -> None:
    match row:
        case Memory() if not row.is_example:
            _rewrite_memory(actor, row, changes)
        case SourceTask():
            _rewrite_task(row, changes)
        case Finding() if row.trajectory.findings.filter(signature=changes.get("signature", "")).exists():
            row.delete()
        case Span():
            _save(row, changes | {"size": len(changes["data"])})
        case Trajectory() | Recording():
            # A run keeps its old digest, so that it is recognised if it is sent again.
            _save(row, changes)
            run = Trajectory.objects.get(pk=row.pk)
            redact_example(run)
            witness(run)
            readings.forget([run])
            readings.store(run, readings.read(run))
        case _:
            _save(row, changes)


def _save(row: Model, changes: dict[str, Any]) -> None:
    for name, value in changes.items():
        setattr(row, name, value)
    row.save(update_fields=changes)


def _rewrite_memory(actor: Actor, memory: Memory, changes: dict[str, Any]) -> None:
    before = copy.copy(memory)
    _save(memory, changes)
    if indexed_text(memory) != indexed_text(before):
        memory.vectors.all().delete()
        memory.terms.all().delete()
        store_terms([memory])
    _keep_decisions(before, memory)
    if _identity(memory) == _identity(before):
        return
    twin = (
        Memory.of(actor.bank)
        .filter(domain=memory.domain, digest=_identity(memory))
        .exclude(id=memory.id)
        .first()
    )
    # Only one memory of a domain can have a digest. This one keeps its row, for its history and outcomes.
    _save(memory, {"digest": digest(_identity(memory), str(memory.id)) if twin else _identity(memory)})
    if twin:
        pairs.apply(actor, memory, [Classed(twin, _SAME)])


def _identity(memory: Memory) -> str:
    return digest(memory.signature) if memory.signature else text_digest(memory)


def _keep_decisions(before: Memory, memory: Memory) -> None:
    """Update the text digests in review decisions, so that redaction does not invalidate them."""
    for pair in Contradiction.objects.filter(Q(a=memory) | Q(b=memory) | Q(merged=memory)):
        other = pair.b if pair.a_id == memory.id else pair.a
        if pair.decided_texts == pair_digest(before, other):
            pair.decided_texts = pair_digest(memory, other)
        for state in (*pair.undo.get("before", ()), *pair.undo.get("after", ())):
            if state["text"] == pair_digest(before, before):
                state["text"] = pair_digest(memory, memory)
        pair.save(update_fields=["decided_texts", "undo"])
    for parted in Distinction.objects.filter(Q(memory=memory) | Q(other=memory)):
        other = parted.other if parted.memory_id == memory.id else parted.memory
        if parted.texts == pair_digest(before, other):
            _save(parted, {"texts": pair_digest(memory, other)})


def _rewrite_task(task: SourceTask, changes: dict[str, Any]) -> None:
    """Store the task's redacted text, and recount its tallies from the redacted findings and memories."""
    if "text" in changes:
        text = task_key(task.domain, changes["text"]).text
        alike = SourceTask.objects.filter(bank=task.bank_id, domain=task.domain, digest=digest(text))
        if twin := alike.exclude(id=task.id).first():
            task.trajectories.update(source_task=twin)
            task.sources.update(source_task=twin)
            task.findings.update(source_task=twin)
            task.examples.update(source_task=twin)
            task.delete()
            task = twin
        _save(task, {"text": text, "digest": digest(text)})
        if not twin:
            task.vectors.all().delete()
    tally_errors(task.id)
