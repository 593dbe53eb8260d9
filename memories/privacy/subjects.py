"""Finding what a bank holds about one customer."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Q, QuerySet

from memories.models import Bank, Checkpoint, Retrieval, Span, Trace, Trajectory, Verdict
from memories.privacy.vocabulary import own_words

RUN_TEXTS = ("task", "feedback", "solution", "recording__data", "recording__metadata", "recording__lessons")


@dataclass(frozen=True)
class Dossier:
    """One customer's rows. They are selected by id, so that deleting some does not hide the others."""

    bank: Bank
    runs: QuerySet[Trajectory]
    receipts: QuerySet[Retrieval]
    verdicts: QuerySet[Verdict]
    traces: QuerySet[Trace]
    checkpoints: QuerySet[Checkpoint]
    external_ids: set[str]
    refs: set[str]

    def tasks(self) -> set[str]:
        return {*self.runs.values_list("task", flat=True), *self.receipts.values_list("query", flat=True)}

    def words(self) -> set[str]:
        said = [
            self.runs.values_list(
                *RUN_TEXTS, "external_id", "task_id", "verdicts__feedback", "verdicts__solution"
            ),
            self.receipts.values_list("query", "external_id", "task_id"),
            self.verdicts.values_list("feedback", "solution"),
        ]
        return {word for rows in said for row in rows.iterator(50) for word in own_words(row)}


def compile_dossier(
    bank: Bank, subject: str, *, external_ids: Iterable[str] = (), refs: Iterable[str] = ()
) -> Dossier:
    """Collect the subject's rows. A conversation is theirs if its run, a receipt or a span names them.

    Pass the `external_ids` and `refs` of any of their rows that are already gone.
    """
    named = Retrieval.of(bank).filter(subject=subject)
    spans = Span.objects.filter(trace__bank=bank)
    traced = set(spans.filter(data__contains=subject).values_list("trace", flat=True))
    runs = Trajectory.of(bank).filter(
        id__in={
            *Trajectory.of(bank).filter(subject=subject).values_list("id", flat=True),
            *named.filter(trajectory__subject="").values_list("trajectory", flat=True),
            *Trace.objects.filter(id__in=traced).exclude(run=None).values_list("run", flat=True),
        }
    )
    external_ids = {
        *external_ids,
        *runs.values_list("external_id", flat=True),
        *named.filter(trajectory=None).values_list("external_id", flat=True),
        *(_external_id(data) for data in spans.filter(trace__in=traced).values_list("data", flat=True)),
    } - {""}
    for trace_id, data in spans.filter(trace__pending=True).values_list("trace", "data").iterator(200):
        if _external_id(data) in external_ids:
            traced.add(trace_id)
    refs = {*refs, *(ref for listed in runs.values_list("refs", flat=True) for ref in listed)}
    waiting = Q(trajectory=None, external_id__in=external_ids)
    theirs = (Q(subject=subject), Q(trajectory__in=runs), waiting & ~Q(external_id=""))
    receipts = {pk for rows in theirs for pk in Retrieval.of(bank).filter(rows).values_list("id", flat=True)}
    return Dossier(
        bank,
        runs=runs,
        receipts=Retrieval.of(bank).filter(id__in=receipts),
        verdicts=Verdict.of(bank).filter(waiting | Q(trajectory=None, ref__in=refs)),
        traces=Trace.of(bank).filter(Q(id__in=traced) | Q(run__in=runs)),
        checkpoints=Checkpoint.of(bank).filter(session_id__in=external_ids),
        external_ids=external_ids,
        refs=refs,
    )


def _external_id(span: str) -> str:
    operation = json.loads(span)
    labels = operation["resource_labels"]["values"] | operation["labels"]["values"]
    return str(labels.get("external_id", ""))
