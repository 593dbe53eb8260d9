"""Erasing all that a bank holds about one customer."""

from contextlib import suppress

from pydantic import Field

from memories.access import audit
from memories.access.actors import Actor
from memories.db.locks import writing
from memories.embedding.backfill import embed_missing
from memories.errors import Unavailable
from memories.lessons.removal import purge
from memories.lessons.source_tasks import tally_errors, task_key
from memories.models import Finding, Matts, Memory, Outcome, SourceTask, Span, Trial
from memories.outcomes.credit import trial_name
from memories.privacy.quotations import find_quotations, remove_quotations
from memories.privacy.receipts import delete_outcomes, delete_receipts
from memories.privacy.subjects import Dossier, compile_dossier
from memories.rules.text import digest
from memories.runs.management import delete_run
from memories.schemas.fields import GivenName
from memories.schemas.inputs import Input
from memories.schemas.outputs import Output


class Erasure(Input):
    subject_id: GivenName = Field(description="As it was sent with runs and retrievals.")


class Erased(Output):
    trajectories: int
    retrievals: int
    spans: int
    verdicts: int = Field(description="Verdicts that waited for a run.")
    trials: int = Field(description="Tasks of evaluations.")
    memories: int
    memories_reworded: int = Field(description="Others support these, so they only lost the subject's words.")


def erase(actor: Actor, erasure: Erasure) -> Erased:
    """Erase the subject in one transaction. The audit log records the counts, but not the subject."""
    bank, subject = actor.bank, actor.bank.hash_subject(erasure.subject_id)
    quotations = find_quotations(compile_dossier(bank, subject))
    with writing(bank, hold_intake=True):
        dossier, memories = compile_dossier(bank, subject), Memory.of(bank).count()
        counts = {
            "trajectories": dossier.runs.count(),
            "retrievals": dossier.receipts.count(),
            "spans": Span.objects.filter(trace__in=dossier.traces).count(),
            "verdicts": dossier.verdicts.count(),
        }
        counts["trials"], _ = Trial.of(bank).filter(subject=subject).delete()
        _delete(actor, dossier)
        counts["memories"] = memories - Memory.of(bank).count()
        counts["memories_reworded"] = remove_quotations(dossier, quotations)
        audit.record(actor, "subject.erased", **counts)
    if counts["memories_reworded"]:
        with suppress(Unavailable):  # else the daily consolidation embeds them
            embed_missing(bank)
    return Erased(**counts)


def _delete(actor: Actor, dossier: Dossier) -> None:
    bank, tasks = actor.bank, dossier.tasks()
    digests = {digest(task_key("", task).text) for task in tasks}
    errors = set(Finding.objects.filter(trajectory__in=dossier.runs).values_list("signature", flat=True))
    for run_id in list(dossier.runs.values_list("id", flat=True)):
        delete_run(actor, run_id)
    delete_receipts(dossier.receipts)
    dossier.verdicts.delete()
    dossier.traces.delete()
    trials = [trial_name(external_id, None) for external_id in dossier.external_ids]
    delete_outcomes(Outcome.of(bank).filter(trial__in=trials))
    reflections = set(dossier.checkpoints.exclude(memory=None).values_list("memory", flat=True))
    dossier.checkpoints.delete()
    purge(Memory.objects.filter(id__in=reflections))
    Matts.of(bank).filter(task__in=tasks, rollouts=None).delete()
    SourceTask.of(bank).filter(digest__in=digests, trajectories=None).delete()
    # Other tasks' `warned` tallies are keyed by these errors' text, so recount them.
    for task in SourceTask.of(bank).filter(warned__has_any_keys=list(errors)).only("id") if errors else ():
        tally_errors(task.id)
