"""A person's guardrail against a pattern or a recurring error. It is served at once: they approved it."""

from collections.abc import Iterable
from uuid import UUID

from django.utils import timezone

from memories.access.actors import Actor, Permission
from memories.db.locks import writing
from memories.embedding.store import Vectors
from memories.lessons.adding import Added, draft, store_drafts, unseen_drafts
from memories.lessons.schedule import request_mining
from memories.lessons.sources import support, vouch
from memories.lessons.status import restore_memory
from memories.models import DECIDED, Finding, Memory, Pattern, Result, Trajectory
from memories.models.failures import LATEST_RUNS
from memories.rules.failures.wording import draft_guardrail
from memories.rules.text import digest
from memories.schemas.inputs import Guardrail, Lesson, parse

# Its sources are how retrieval finds it for tasks like theirs.
MOST_SOURCES = 20


def proposed_wording(pattern: Pattern) -> dict[str, str]:
    """What to show a person. The LLM's words are served only if they send them back."""
    return {**draft_guardrail(pattern.fact), **pattern.diagnosis.get("guardrail", {})}


def guard_pattern(actor: Actor, pattern_id: UUID, given: Guardrail) -> Added:
    """Make the pattern's guardrail, or return the one that it has. A retired one is replaced."""
    pattern = Pattern.of(actor.bank).find(pattern_id)
    memory = _drafted(
        actor, pattern.domain, draft_guardrail(pattern.fact) | given.model_dump(exclude_none=True)
    )
    vectors = Vectors().load(unseen_drafts(actor.bank, [memory]))
    with writing(actor.bank):
        pattern = Pattern.of(actor.bank).find(pattern_id)
        if pattern.memory and pattern.memory.status != Memory.Status.RETIRED:
            return Added(pattern.memory, created=False)
        failed = Trajectory.objects.filter(DECIDED, outcome=Result.FAILURE)
        sightings = pattern.sightings.filter(trajectory__in=failed).select_related("trajectory")
        latest = sightings.order_by("-trajectory__started_at")[:MOST_SOURCES]
        added = _store(
            actor, memory, vectors, [(s.trajectory, [] if s.step is None else [s.step]) for s in latest]
        )
        if added.memory.status == Memory.Status.RETIRED:  # it was made before, in the same words
            added = Added(restore_memory(actor, added.memory.id), created=True)
        runs = Trajectory.of(actor.bank).filter(domain=pattern.domain, reading__isnull=False)
        Pattern.objects.filter(id=pattern.id).update(
            memory=added.memory,
            guarded_at=timezone.now(),
            runs_before=runs.exclude(outcome=Result.ABORTED)[:LATEST_RUNS].count(),
            seen_before=pattern.sightings.count(),
            runs_since=0,
            seen_since=0,
        )
        request_mining(actor.bank.id, pattern.domain)
    return added


def guard_error(actor: Actor, domain: str, signature: str, given: Guardrail) -> Added:
    """Make the lesson of an error that has none, or return its lesson. Rules leave a person's text alone."""
    memory = _drafted(actor, domain, given.model_dump(exclude_none=True))
    memory.signature, memory.digest, memory.edited = signature, digest(signature), True
    vectors = Vectors().load(unseen_drafts(actor.bank, [memory]))
    with writing(actor.bank):
        findings = Finding.of(actor.bank).filter(domain=domain, signature=signature)
        latest = list(findings.select_related("trajectory").order_by("-run_at")[:MOST_SOURCES])
        memory.error = next((finding.details.get("error", "") for finding in latest), "")
        return _store(actor, memory, vectors, [(finding.trajectory, finding.steps) for finding in latest])


def _drafted(actor: Actor, domain: str, wording: dict[str, str]) -> Memory:
    actor.require(Permission.CURATE)
    lesson = parse(Lesson, {**wording, "kind": "guardrail"}).redacted(actor.bank.settings.redact_fields)
    memory = draft(actor, lesson, origin=Memory.Origin.PERSON, domain=domain)
    memory.approved = True
    return memory


def _store(
    actor: Actor, memory: Memory, vectors: Vectors, runs: Iterable[tuple[Trajectory, list[int]]]
) -> Added:
    [added] = store_drafts(actor, [memory], vectors)
    if added.created:
        vouch(actor, memory)
        for run, steps in runs:
            support(run, {memory.id: steps}, shared=True)
        memory.refresh_from_db()
    return added
