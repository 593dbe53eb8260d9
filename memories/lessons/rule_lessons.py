"""Rule-made lessons. Each is composed from all the findings of one signature in one domain."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from operator import attrgetter
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet, Value
from django.db.models.functions import Replace

from memories.access.actors import Actor
from memories.db import rows
from memories.db.locks import require_lock
from memories.db.sql import fetch
from memories.embedding.store import Vectors, indexed_text
from memories.lessons.adding import starting_status, store_drafts
from memories.lessons.findings import compose_lessons, evidence_if_same
from memories.lessons.history import change
from memories.lessons.links import proposals_from
from memories.lessons.removal import purge
from memories.lessons.sources import source_of, withdraw
from memories.lessons.status import UNSUPPORTED
from memories.models import Bank, Finding, Memory, Result, Retrieval, Source, SourceTask, Trajectory
from memories.outcomes.figures import recounting
from memories.rules import lessons
from memories.rules.text import digest

# The fields that new findings may reword. The vector is kept: title and context change only in form.
FLUID = ("kind", "title", "description", "content", "context")
ERASED = "[erased]"
ECHOED = """
    SELECT signature FROM memories_memory m
    WHERE id = ANY(ARRAY(SELECT unnest(memory_ids) FROM memories_retrieval WHERE trajectory_id = %(run)s))
        AND domain = %(domain)s
        AND NOT EXISTS (SELECT FROM memories_source WHERE memory_id = m.id AND trajectory_id = %(run)s)
"""
# A person may have moved a lesson to another domain. One that is still in this domain comes last, and wins.
LEARNED_IN = """
    id = ANY(ARRAY(
        SELECT id FROM unnest(%(signatures)s::text[]) wanted, LATERAL (
            SELECT id FROM memories_memory m
            WHERE bank_id = %(bank)s AND signature = wanted AND signature <> '' AND (domain = %(domain)s OR (
                edited AND %(domain)s IN (SELECT domain FROM memories_revision WHERE memory_id = m.id)
            )) OFFSET 0
        ) lesson
    )) ORDER BY domain = %(domain)s
"""
# A new lesson takes this many of the earlier runs that met its error as sources.
MOST_CITED = 1000


def replace_findings(
    run: Trajectory, found: Sequence[lessons.Finding], later: Mapping[str, SourceTask]
) -> None:
    """Replace a run's findings, and update the lessons of dropped ones.

    `later` has, by signature, the request of each finding that arose after the run's first.
    """
    require_lock(run.bank_id)
    kept, earlier = {(run.domain, finding.signature) for finding in found}, rows.of_run(Finding, run)
    echoes = _echoed_signatures(run) if found else set()
    fresh = [
        Finding(
            bank=run.bank,
            trajectory=run,
            domain=run.domain,
            echo=new.signature in echoes,
            source_task=later.get(new.signature),
            **vars(new),
        )
        for new in found
    ]
    before, after = list(map(_substance, earlier)), list(map(_substance, fresh))
    if outdated := [row.id for row in earlier if _substance(row) not in after]:
        Finding.objects.filter(id__in=outdated).delete()
    rows.insert(row for row in fresh if _substance(row) not in before)
    lost = [finding for finding in earlier if (finding.domain, finding.signature) not in kept]
    composed = _composed(run.bank, lost)
    stored = _stored(run.bank, lost)
    for finding in lost:
        if memory := stored.get(finding.signature):
            quotes_it = any(text in memory.content for text in _quotations(finding))
            _refresh(memory, composed.get(finding.signature), keep=not quotes_it)


_substance = attrgetter(
    "signature", "domain", "kind", "variant", "steps", "details", "echo", "source_task_id"
)


def erase_findings(run: Trajectory) -> None:
    """Delete a run's findings, and erase whatever lessons quoted from this run alone."""
    findings = list(run.findings.all())
    replace_findings(run, [], {})
    stored = _stored(run.bank, findings)
    for finding in findings:
        alike = Finding.of(run.bank).filter(domain=finding.domain, signature=finding.signature)
        for text in _quotations(finding) if finding.signature in stored else ():
            if not alike.filter(Q(details__fix=text) | Q(details__call=text)).exists():
                _erase(stored[finding.signature].id, text)


def _quotations(finding: Finding) -> list[str]:
    return [text for name in ("fix", "call") if (text := finding.details.get(name))]


def _erase(memory_id: UUID, text: str) -> None:
    """Erase a text from a lesson's past. A person's choice to keep the present wording stands."""
    if not (memory := Memory.objects.filter(id=memory_id).first()):
        return
    if text not in memory.content:
        past = memory.history.filter(content__contains=text)
        if past.update(content=Replace("content", Value(text), Value(ERASED)), note=""):
            purge(proposals_from([memory.id]))
    elif memory.retired_reason == UNSUPPORTED:
        purge([*proposals_from([memory.id]), memory])


def shown_to(run: Trajectory) -> QuerySet[Memory]:
    shown = {memory_id for receipt in rows.of_run(Retrieval, run) for memory_id in receipt.memory_ids}
    return Memory.of(run.bank).filter(id__in=shown)


def coming_texts(actor: Actor, run: Trajectory, findings: Sequence[Finding]) -> list[str]:
    """The texts that `learn` will need vectors for."""
    stored = _stored(run.bank, findings)
    unlearned = [finding for finding in findings if finding.signature not in stored]
    composed = _composed(run.bank, unlearned)
    return [
        indexed_text(_draft(actor, run, finding, composed[finding.signature]))
        for finding in unlearned
        if finding.signature in composed
    ]


def learn(
    actor: Actor, run: Trajectory, findings: Sequence[Finding], vectors: Vectors, *, create: bool
) -> dict[UUID, list[int]]:
    """Update the findings' lessons. Return the run's supporting steps, by memory id."""
    stored = _stored(run.bank, findings)
    findings = [finding for finding in findings if create or finding.signature in stored]
    composed = _composed(run.bank, findings)
    supported = {}
    for finding in findings:
        memory, lesson = stored.get(finding.signature), composed.get(finding.signature)
        if memory:
            _refresh(memory, lesson, keep=True)
        if not lesson:
            continue
        if not memory or memory.retired_reason == UNSUPPORTED:
            memory = memory or store_drafts(actor, [_draft(actor, run, finding, lesson)], vectors)[0].memory
            _cite_earlier_runs(memory, finding)
        if finding.kind == "error" or run.outcome == Result.SUCCESS:
            supported[memory.id] = finding.steps
    return supported


def _echoed_signatures(run: Trajectory) -> set[str]:
    """Return the signatures of the lessons shown to the run, except those that it taught itself."""
    return {signature for (signature,) in fetch(ECHOED, {"run": run.id, "domain": run.domain})}


def _composed(bank: Bank, findings: Sequence[Finding]) -> dict[str, lessons.Lesson]:
    return compose_lessons(bank, findings[0].domain, [f.signature for f in findings]) if findings else {}


def _stored(bank: Bank, findings: Sequence[Finding]) -> dict[str, Memory]:
    if not findings:
        return {}
    asked = {"bank": bank.id, "domain": findings[0].domain, "signatures": [f.signature for f in findings]}
    return {memory.signature: memory for memory in rows.select(Memory, LEARNED_IN, **asked)}


def _draft(actor: Actor, run: Trajectory, finding: Finding, lesson: lessons.Lesson) -> Memory:
    return Memory(
        **actor.stamp,
        **asdict(lesson),
        origin=Memory.Origin.RULE,
        status=starting_status(actor),
        domain=finding.domain,
        agent=run.agent,
        signature=finding.signature,
        digest=digest(finding.signature),
        error=finding.details.get("error", ""),
    )


def _refresh(memory: Memory, lesson: lessons.Lesson | None, *, keep: bool = False) -> None:
    """Update a memory from its recomposed lesson, or withdraw its sources if `lesson` is None.

    New text makes a new revision, which may be held for approval like a new lesson.
    """
    if not lesson:
        rows.update(memory, evidence="")
        if memory.origin != Memory.Origin.PERSON:  # a guardrail made from the board needs no fix
            withdraw(memory.sources.all(), keep=keep)
    elif memory.curated:
        rows.update(memory, evidence=evidence_if_same(lesson, memory))
    else:
        rows.update(memory, evidence=lesson.evidence)
        _reword(memory, lesson)


def _reword(memory: Memory, lesson: lessons.Lesson) -> None:
    actor = Actor.system(memory.bank, "distiller")
    wording = {name: value for name in FLUID if (value := getattr(lesson, name)) != getattr(memory, name)}
    if not wording and (memory.hold_reason or not lesson.hold_reason):
        return  # held text stays held, even if the run that showed its risk is gone
    changes: dict[str, Any] = {
        **wording,
        "hold_reason": lesson.hold_reason,
        "revision": memory.revision + bool(wording),
    }
    if lesson.hold_reason and memory.status == Memory.Status.ACTIVE:
        changes["status"] = Memory.Status.PENDING
    elif memory.hold_reason and not lesson.hold_reason and _is_freed(memory, lesson):
        changes |= {"status": starting_status(actor), "retired_reason": "", "examined": False}
    change(actor, memory, "reworded" if wording else "held", note=lesson.hold_reason, **changes)


def _is_freed(memory: Memory, lesson: lessons.Lesson) -> bool:
    """Tell if a held memory can be released. One retired for a risky fix may return with a safe fix."""
    refused = memory.status == Memory.Status.RETIRED and memory.retired_reason != UNSUPPORTED
    return memory.status == Memory.Status.PENDING or (refused and lesson.kind == "strategy")


def _cite_earlier_runs(memory: Memory, finding: Finding) -> None:
    alike = Finding.objects.filter(bank=memory.bank_id, domain=finding.domain, signature=memory.signature)
    earlier = alike.filter(echo=False).exclude(id=finding.id).select_related("trajectory")
    if finding.kind == "sequence":
        earlier = earlier.filter(trajectory__outcome=Result.SUCCESS)
    sources = [
        source_of(other.trajectory, other.source_task_id, memory=memory, steps=other.steps)
        for other in earlier.order_by("-run_at")[:MOST_CITED]
    ]
    with recounting(source.trajectory_id for source in sources if source.trajectory_id):
        Source.objects.bulk_create(
            sources,
            update_conflicts=True,
            unique_fields=["memory", "trajectory"],
            update_fields=["withdrawn"],
        )
