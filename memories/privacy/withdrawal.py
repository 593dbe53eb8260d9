"""Withdrawing all that one API key wrote."""

from uuid import UUID

from pydantic import Field

from memories.access import audit
from memories.access.actors import Actor
from memories.access.keys import revoke_key
from memories.db.locks import writing
from memories.lessons.contradictions import between
from memories.lessons.pruning import reprieve
from memories.lessons.removal import purge
from memories.lessons.source_tasks import drop_unused
from memories.lessons.sources import withdraw
from memories.lessons.status import activate, retire
from memories.models import (
    ApiKey,
    Checkpoint,
    Contradiction,
    Evaluation,
    FittedJudge,
    Link,
    Matts,
    Memory,
    Outcome,
    Retrieval,
    Source,
    Trace,
    Trajectory,
    Trial,
    Verdict,
)
from memories.outcomes.baselines import measure_again
from memories.outcomes.figures import recount_sources, refigure
from memories.privacy.edits import undo_decisions, undo_edits
from memories.privacy.receipts import delete_outcomes, delete_receipts
from memories.privacy.reports import release_from, withdraw_verdicts
from memories.runs.management import delete_run
from memories.runs.matts import MATTS_TAG
from memories.schemas.outputs import Output

TAKING_UP = ("edited", "pinned", "approved", "kept", "restored", "made standing")


class Withdrawn(Output):
    trajectories: int
    retrievals: int
    verdicts: int = Field(description="Besides those that went with its runs.")
    outcomes: int = Field(description="Outcomes that the key reported on a memory.")
    links: int
    checkpoints: int
    trials: int = Field(description="Tasks of evaluations.")
    memories: int = Field(description="Deleted: those that it wrote, and those learned from it alone.")
    memories_retired: int = Field(description="Its own that others took up. They can be restored.")
    memories_restored: int = Field(description="Memories that its reports had caused to be pruned.")
    memories_reverted: int = Field(description="Memories in which its changes were undone.")
    decisions: int = Field(description="Contradictions that are open again.")

    def summary(self) -> str:
        return ", ".join(f"{name.replace('_', ' ')}: {count:,}" for name, count in self if count) or "nothing"


def withdraw_key(actor: Actor, key_id: UUID | str) -> Withdrawn:
    """Revoke a key and undo all that it wrote. If this is interrupted, call it again to finish."""
    key, bank = revoke_key(actor, key_id), actor.bank
    curated = _curated_by_others(key)
    counts = {"decisions": undo_decisions(actor, key), "memories_reverted": undo_edits(actor, key)}
    with writing(bank, hold_intake=True):
        memories = Memory.of(bank).count()
        domains = set(Trajectory.of(bank).filter(key=key).values_list("domain", flat=True))
        domains |= set(Verdict.of(bank).filter(key=key).values_list("trajectory__domain", flat=True))
        domains |= set(Retrieval.of(bank).filter(key=key).values_list("trajectory__domain", flat=True))
        counts["retrievals"] = Retrieval.of(bank).filter(key=key).count()
        counts["outcomes"] = delete_outcomes(Outcome.of(bank).filter(key=key, retrieval=None))
        counts["links"] = _withdraw_links(key)
        counts["checkpoints"], _ = Checkpoint.of(bank).filter(key=key).delete()
        counts["trials"], _ = Trial.of(bank).filter(key=key).delete()
        Evaluation.of(bank).filter(key=key, trials=None).delete()
        counts["trajectories"] = _withdraw_runs(actor, key)
        counts["verdicts"] = withdraw_verdicts(key)
        delete_receipts(Retrieval.of(bank).filter(key=key))
        counts["memories_retired"] = _withdraw_memories(actor, key, curated)
        counts["memories"] = memories - Memory.of(bank).count()
        FittedJudge.of(bank).filter(domain__in=domains).delete()
        measure_again(bank, domains, since=key.created_at)
        counts["memories_restored"] = reprieve(actor, since=key.created_at)
        audit.record(actor, "key.withdrawn", key, **counts)
    return Withdrawn(**counts)


def _curated_by_others(key: ApiKey) -> set[UUID]:
    """Return the memories that the key added and somebody else has since changed or vouched for."""
    written = Source.of(key.bank).filter(key=key, trajectory=None).values("memory")
    entries = key.bank.revision_set.filter(memory__in=written, action__in=TAKING_UP).exclude(key=key)
    return set(entries.values_list("memory", flat=True))


def _withdraw_runs(actor: Actor, key: ApiKey) -> int:
    own, groups = Trajectory.of(key.bank).filter(key=key), Matts.of(key.bank).filter(key=key)
    shared = Source.of(key.bank).filter(shared=True)
    # An LLM wrote these lessons partly from the key's runs, so withdraw the other runs' support too.
    tainted = shared.filter(trajectory__in=own, memory__origin=Memory.Origin.LLM).values("memory")
    withdraw(shared.filter(memory__in=list(tainted.values_list("memory", flat=True))))
    withdraw(shared.filter(trajectory__matts__in=groups, memory__tags__contains=[MATTS_TAG]))
    runs = list(own)
    for run in runs:
        release_from(run, key)
        delete_run(actor, run.id)
    groups.delete()
    Trace.of(key.bank).filter(key=key).delete()
    return len(runs)


def _withdraw_links(key: ApiKey) -> int:
    links = list(Link.of(key.bank).filter(key=key).select_related("source", "target"))
    Link.of(key.bank).filter(key=key).delete()
    for link in links:
        if link.kind == Link.Kind.CONTRADICTS:
            between(link.source, link.target).filter(status=Contradiction.Status.OPEN).delete()
            # If they really do contradict, consolidation flags them again.
            Memory.objects.filter(id=link.source_id).update(examined=False)
    refigure({link.target_id for link in links})
    return len(links)


def _withdraw_memories(actor: Actor, key: ApiKey, curated: set[UUID]) -> int:
    """Remove the memories that only this key supports. Return how many were retired instead of deleted."""
    sources = Source.of(key.bank).filter(key=key, trajectory=None)
    written = set(sources.values_list("memory", flat=True))
    tasks = set(sources.values_list("source_task", flat=True))
    sources.delete()
    supported = Source.objects.filter(memory__in=written, withdrawn=False).values("memory")
    bare = Memory.objects.filter(id__in=written).exclude(id__in=supported)
    purge(bare.exclude(id__in=curated))
    served = list(bare.filter(status__in=[Memory.Status.ACTIVE, Memory.Status.PENDING]))
    for memory in served:
        for duplicate in memory.duplicates.all():
            activate(actor, duplicate, "unmerged")
        retire(actor, memory, f"All that {key.label} wrote was withdrawn.")
    recount_sources(written)
    drop_unused(tasks)
    return len(served)
