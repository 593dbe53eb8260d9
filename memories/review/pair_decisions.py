"""Deciding a contradiction, and taking the decision back."""

from typing import Any
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from memories.access import audit
from memories.access.actors import Actor
from memories.db.locks import writing
from memories.embedding.store import Vectors, indexed_text
from memories.errors import Conflict, Invalid
from memories.lessons.adding import draft, store_drafts
from memories.lessons.contradictions import between
from memories.lessons.digests import pair_digest
from memories.lessons.editing import reword, vectors_for_rewording
from memories.lessons.history import change
from memories.lessons.schedule import request_consolidation
from memories.lessons.sources import vouch
from memories.lessons.status import activate, merge, retire, set_always, set_pinned
from memories.models import Consolidation, Contradiction, Memory
from memories.rules.domains import lineage
from memories.schemas.inputs import Lesson, Ruling

Decision = Contradiction.Decision
RESOLVED = "contradiction.resolved"
MERGE_UNDONE = "The merge that made it was undone."


def resolve(actor: Actor, pair_id: UUID | str, ruling: Ruling) -> Contradiction:
    ruling = ruling.redacted(actor.bank.settings.redact_fields)
    vectors = _vectors(actor, _find(actor, pair_id), ruling)
    with writing(actor.bank):
        pair = _find(actor, pair_id)
        _require_open(pair)
        before = [_state(memory) for memory in (pair.a, pair.b)]
        flags = [_flags(memory) for memory in (pair.a, pair.b)]
        _carry_out(actor, pair, ruling, vectors)
        pair.undo = {"before": before, "after": _states(pair), "flags": flags}
        pair.status, pair.decision, pair.note = Contradiction.Status.RESOLVED, ruling.decision, ruling.note
        pair.decided_by, pair.decided_at = actor.name, timezone.now()
        pair.decided_texts = pair_digest(pair.a, pair.b)
        is_untold = not ruling.compatible and pair.a.context.casefold() == pair.b.context.casefold()
        pair.exclusive = ruling.decision == "keep_both" and is_untold
        if pair.exclusive and (pair.a.always or pair.b.always):
            raise Invalid("context_a: A standing rule is served whatever else is, so say when each applies.")
        pair.save()
        _log(actor, RESOLVED, pair)
        if any(memory.deferred and memory.status == Memory.Status.ACTIVE for memory in (pair.a, pair.b)):
            request_consolidation(Actor.system(actor.bank, "schedule"), Consolidation.Trigger.GROWTH)
    return _find(actor, pair_id)


def undo(actor: Actor, pair_id: UUID | str) -> Contradiction:
    pair = _find(actor, pair_id)
    vectors = Vectors()
    for memory, was in zip((pair.a, pair.b), pair.undo.get("before", []), strict=False):
        vectors.update(vectors_for_rewording(memory, {"context": was["context"]}))
    with writing(actor.bank):
        pair = _find(actor, pair_id)
        _require_undoable(pair)
        for memory, was in zip((pair.a, pair.b), pair.undo["before"], strict=True):
            reword(actor, memory, {"context": was["context"]}, vectors)
            activate(actor, memory, "reopened", approved=was["approved"], edited=was["edited"], examined=True)
        for memory, flags in zip((pair.a, pair.b), pair.undo.get("flags", []), strict=False):
            if memory == pair.merged:
                _set_flags(actor, memory, **flags)
        if pair.merged and pair.merged not in (pair.a, pair.b):
            retire(actor, pair.merged, MERGE_UNDONE)
        blank = {"decision": "", "note": "", "decided_by": "", "decided_at": None, "decided_texts": ""}
        Contradiction.objects.filter(id=pair.id).update(
            status=Contradiction.Status.OPEN, merged=None, undo={}, exclusive=False, **blank
        )
        _log(actor, "contradiction.undone", pair)
    return _find(actor, pair_id)


def merged_scope(a: Memory, b: Memory) -> dict[str, str]:
    """The condition and the domain of a merged lesson, unless the reviewer gives others."""
    shared = [domain for domain in lineage(a.domain) if domain in lineage(b.domain)]
    return {"context": "; ".join(dict.fromkeys(filter(None, (a.context, b.context)))), "domain": shared[-1]}


def _log(actor: Actor, action: str, pair: Contradiction) -> None:
    audit.record(actor, action, pair, decision=pair.decision, a=str(pair.a_id), b=str(pair.b_id))


def _find(actor: Actor, pair_id: UUID | str) -> Contradiction:
    return Contradiction.of(actor.bank).select_related("a", "b", "merged").find(pair_id)


def _require_open(pair: Contradiction) -> None:
    if pair.status == Contradiction.Status.RESOLVED:
        raise Conflict(f"{pair.decided_by} has already decided this pair: {pair.get_decision_display()}.")
    for name, memory in (("A", pair.a), ("B", pair.b)):
        if memory.status != Memory.Status.ACTIVE:
            raise Conflict(f"Memory {name} is now {memory.status}, so there is nothing left to decide.")


def _require_undoable(pair: Contradiction) -> None:
    if pair.status == Contradiction.Status.OPEN:
        raise Conflict("This pair has not been decided.")
    involved = [memory for memory in (pair.a, pair.b, pair.merged) if memory]
    later = Contradiction.objects.filter(
        Q(a__in=involved) | Q(b__in=involved), decided_at__gt=pair.decided_at
    )
    if later.exists():
        raise Conflict("A later decision involves one of these memories: undo that one first.")
    reflagged = between(pair.a, pair.b).filter(status=Contradiction.Status.OPEN).exists()
    if reflagged or _states(pair) != pair.undo["after"]:
        raise Conflict(
            "One of these memories has been edited, merged, retired or restored since the decision."
        )


def _state(memory: Memory) -> dict[str, Any]:
    state = {name: getattr(memory, name) for name in ("status", "context", "approved", "edited")}
    text = "" if memory.signature and not memory.edited else pair_digest(memory, memory)
    return state | {"text": text}


def _flags(memory: Memory) -> dict[str, bool]:
    return {"pinned": memory.pinned, "always": memory.always}


def _set_flags(actor: Actor, memory: Memory, *, pinned: bool, always: bool) -> None:
    set_pinned(actor, memory, pinned=pinned)
    set_always(actor, memory, always=always)


def _states(pair: Contradiction) -> list[dict[str, Any]]:
    states = [_state(memory) for memory in (pair.a, pair.b)]
    if pair.merged:
        states.append(_state(pair.merged) | {"duplicates": pair.merged.duplicates.count()})
    return states


def _vectors(actor: Actor, pair: Contradiction, ruling: Ruling) -> Vectors:
    vectors = Vectors()
    for memory, context in ((pair.a, ruling.context_a), (pair.b, ruling.context_b)):
        vectors |= vectors_for_rewording(memory, {"context": context} if context else {})
    return vectors.load([indexed_text(_merged_draft(actor, pair, ruling))] if ruling.merged else [])


def _carry_out(actor: Actor, pair: Contradiction, ruling: Ruling, vectors: Vectors) -> None:
    if ruling.decision == "merge":
        _merge_both(actor, pair, ruling, vectors)
        return
    sides = ((pair.a, ruling.context_a, Decision.KEEP_A), (pair.b, ruling.context_b, Decision.KEEP_B))
    for memory, context, alone in sides:
        if ruling.decision in (alone, Decision.KEEP_BOTH):
            reword(actor, memory, {"context": context} if context else {}, vectors)
            change(actor, memory, "kept", note=ruling.note, approved=True)
        else:
            retire(actor, memory, f"{actor.name} retired it in a review. {ruling.note}".strip())


def _merge_both(actor: Actor, pair: Contradiction, ruling: Ruling, vectors: Vectors) -> None:
    [(merged, created)] = store_drafts(actor, [_merged_draft(actor, pair, ruling)], vectors)
    if created:
        vouch(actor, merged)
    elif merged not in (pair.a, pair.b):
        if merged.retired_reason != MERGE_UNDONE:
            raise Conflict(f"merged: Another memory ({merged.id}) says that already.")
        activate(actor, merged, "restored")
    merged = next((memory for memory in (pair.a, pair.b) if memory == merged), merged)
    _set_flags(actor, merged, pinned=pair.a.pinned or pair.b.pinned, always=pair.a.always or pair.b.always)
    for memory in (pair.a, pair.b):
        if memory != merged:
            merge(actor, memory, into=merged, note=ruling.note)
    pair.merged = merged


def _merged_draft(actor: Actor, pair: Contradiction, ruling: Ruling) -> Memory:
    assert ruling.merged
    a, b = pair.a, pair.b
    kind: Any = a.kind if a.kind == b.kind else Memory.Kind.STRATEGY
    given: dict[str, Any] = merged_scope(a, b) | ruling.merged.model_dump(exclude_none=True)
    domain = given.pop("domain")
    lesson = Lesson.model_construct(**given, kind=kind, tags=sorted({*a.tags, *b.tags}))
    memory = draft(actor, lesson, origin=Memory.Origin.PERSON, domain=domain)
    memory.approved = True
    return memory
