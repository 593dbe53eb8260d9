"""Storing spans, and deciding when their trace is worth assembling."""

from collections import defaultdict
from datetime import timedelta
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from memories.access.actors import Actor
from memories.db.locks import storing_run
from memories.formats.otel import limits, spans
from memories.formats.otel.operations import Operation, read_operations
from memories.models import UNFINISHED, Bank, Span, Status, Trace

AFTER_ROOT = timedelta(seconds=2)
AFTER_LATE_SPANS = timedelta(seconds=30)
WITHOUT_ROOT = timedelta(minutes=2)
MOST_DOUBLINGS = 5
KEEP_WITHOUT_CONTENT = timedelta(days=1)


class Received(NamedTuple):
    turned_away: int
    """The spans that were rejected because their trace is full or closed."""
    silent: int
    """The traces that have ended with nothing to make a run of."""


def receive(actor: Actor, sent: list[spans.Span]) -> Received:
    """Store the spans that have ids."""
    traces: dict[str, list[Operation]] = defaultdict(list)
    for operation in read_operations(sent, fields=actor.bank.settings.redact_fields):
        for labels in (operation.labels, operation.resource_labels):
            if subject_id := labels.values.get("subject_id"):
                labels.values["subject_id"] = actor.bank.hash_subject(subject_id)
        traces[operation.trace_id].append(operation)
    with storing_run(actor.bank):
        # Lock the traces in sorted order, so that two requests cannot deadlock.
        stored = [_store(actor, trace_id, traces[trace_id]) for trace_id in sorted(traces)]
    return Received(sum(each.turned_away for each in stored), sum(each.silent for each in stored))


def silent_traces(bank: Bank) -> QuerySet[Trace]:
    """The traces of the last day that ended and made no run."""
    return Trace.of(bank).filter(UNFINISHED, has_root=True, has_content=False)


def _store(actor: Actor, trace_id: str, operations: list[Operation]) -> Received:
    trace, _ = Trace.objects.select_for_update().get_or_create(
        bank=actor.bank, trace_id=trace_id, defaults={**actor.stamp}
    )
    known = trace.spans.filter(span_id__in=[operation.span_id for operation in operations])
    versions = dict(known.values_list("span_id", "version"))
    fresh: dict[str, Operation] = {}
    for operation in operations:
        version = operation.version
        if operation.rank < trace.cutoff and version > versions.get(operation.span_id, ""):
            fresh[operation.span_id], versions[operation.span_id] = operation, version
    if fresh:
        Span.objects.bulk_create(
            [_row(trace, operation, versions[span_id]) for span_id, operation in fresh.items()],
            batch_size=500,
            update_conflicts=True,
            unique_fields=["trace", "span_id"],
            update_fields=["version", "rank", "size", "data"],
        )
        _trim(trace)
        _schedule(trace, list(fresh.values()))
    turned_away = sum(operation.rank >= trace.cutoff for operation in operations)
    return Received(turned_away, silent=trace.has_root and not trace.has_content)


def _row(trace: Trace, operation: Operation, version: str) -> Span:
    data = operation.model_dump_json()
    return Span(
        trace=trace,
        span_id=operation.span_id,
        version=version,
        rank=operation.rank,
        size=len(data),
        data=data,
    )


def _trim(trace: Trace) -> None:
    rows = list(trace.spans.values_list("id", "rank", "size"))
    trace.cutoff = min(trace.cutoff, limits.cutoff((rank, size) for _, rank, size in rows))
    trace.spans.filter(id__in=[row_id for row_id, rank, _ in rows if rank >= trace.cutoff]).delete()


def _schedule(trace: Trace, fresh: list[Operation]) -> None:
    """Restart the trace's delay, and cancel the lease of any worker assembling it without these spans."""
    root = any(not operation.parent_id for operation in fresh)
    local_root = any(operation.remote_parent for operation in fresh)
    if root or (local_root and not trace.has_root):
        trace.has_root, trace.rounds = True, 0
    trace.pending = trace.has_content = trace.has_content or any(op.has_content for op in fresh)
    trace.status, trace.lease, trace.attempts, trace.error = Status.QUEUED, None, 0, ""
    trace.due_at = timezone.now() + _wait(trace)
    trace.save()


def _wait(trace: Trace) -> timedelta:
    """The delay until the trace is due. It doubles with each assembly, since each may cost LLM calls."""
    if not trace.has_content:
        return KEEP_WITHOUT_CONTENT
    if not trace.has_root:
        return WITHOUT_ROOT * (1 << min(trace.rounds, MOST_DOUBLINGS))
    return AFTER_LATE_SPANS * (1 << min(trace.rounds - 1, MOST_DOUBLINGS)) if trace.rounds else AFTER_ROOT
