from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import timedelta
from statistics import mode
from typing import TypeVar

from memories.formats.otel.limits import MAX_CHARS, MAX_STEPS, MAX_TURNS
from memories.formats.otel.operations import Operation
from memories.formats.otel.run_attributes import MAX_RECEIPTS, verdict
from memories.formats.otel.spans import EPOCH
from memories.formats.otel.timeline import read_timeline
from memories.formats.strict_json import Object
from memories.formats.usage import total
from memories.rules.text import digest
from memories.transcript import Transcript

T = TypeVar("T")


def conversation_of(operations: Iterable[Operation]) -> str:
    """A key that a trace shares with the other turns of its conversation, or "" if it names none.

    Turns of different services, or that the caller labelled differently, stay apart.
    """
    ordered = sorted(operations, key=lambda op: (op.start, -op.end, op.span_id))
    if not (naming := next((op for op in ordered if op.session), None)):
        return ""
    labels = _labels(ordered)[0]
    apart = (str(labels.get(name, "")) for name in ("external_id", "domain", "subject_id", "task_id"))
    return digest(naming.session, naming.service, *apart)


def in_parts(turns: Iterable[tuple[T, int]]) -> Iterator[list[T]]:
    """Split a conversation's traces, each given with its size, into runs that are within the limits."""
    part: list[T] = []
    room = MAX_CHARS
    for turn, size in turns:
        if part and (len(part) == MAX_TURNS or size > room):
            yield part
            part, room = [], MAX_CHARS
        part.append(turn)
        room -= size
    if part:
        yield part


def run_body(operations: Iterable[Operation], *, truncated: bool = False) -> Object | None:
    """Build a run's body from its traces' distinct operations, in any order. None if they have no content.

    Non-GenAI spans add no steps or times, so a late one does not cause the run to be judged again.
    """
    ordered = sorted(map(_named_apart, operations), key=lambda op: (op.start, -op.end, op.span_id))
    if not any(op.has_content for op in ordered):
        return None
    task, steps = read_timeline(ordered)
    if not (task or steps):
        return None
    if len(steps) > MAX_STEPS:
        steps, truncated = steps[: MAX_STEPS // 2] + steps[-MAX_STEPS // 2 :], True
    work = [op for op in ordered if op.kind != "other"]
    labels, ignored = _labels(ordered)
    about = {
        "trace_id": work[0].trace_id,
        "models": sorted({op.model for op in work if op.model})[:20],
        "ignored": ignored,
        "truncated": truncated,
    }
    return {
        "transcript": Transcript(steps=steps),
        "task": task,
        "external_id": f"otel:{work[0].trace_id}",
        "agent": _agent(work),
        **_model_and_usage(ordered),
        "metadata": {"otel": {name: value for name, value in about.items() if value}},
        **_times(work),
        **labels,
    }


def _named_apart(op: Operation) -> Operation:
    """A span's id is unique only within its trace."""
    ids = {"span_id": op.trace_id + op.span_id, "parent_id": op.parent_id and op.trace_id + op.parent_id}
    return op.model_copy(update=ids)


def _labels(ordered: list[Operation]) -> tuple[Object, list[str]]:
    """The merged labels and the ignored names. Spans override resources; the last to end (the root) wins."""
    by_end = sorted(ordered, key=lambda op: (op.end, -op.start))
    given = [op.resource_labels for op in by_end] + [op.labels for op in by_end]
    values = {name: value for labels in given for name, value in labels.values.items()}
    evaluated = verdict([evaluation for op in by_end for evaluation in op.evaluations])
    overruled = values.get("outcome") not in (None, evaluated.get("outcome"))
    receipts = sorted({receipt for labels in given for receipt in labels.receipts})[:MAX_RECEIPTS]
    ignored = sorted({name for labels in given for name in labels.ignored})
    return {**({} if overruled else evaluated), **values, "retrieval_ids": receipts}, ignored


def _agent(work: list[Operation]) -> str:
    services = (op.service for op in work if not op.service.startswith("unknown_service"))
    return next((op.agent for op in work if op.agent), "") or next(services, "")


def _model_and_usage(spans: list[Operation]) -> Object:
    """A span's counts may include its children's, so only the innermost spans that have any are added up."""
    parents = {op.span_id: op.parent_id for op in spans}
    outer: set[str] = set()
    for op in spans:
        parent = op.parent_id if op.usage else ""
        while parent and parent not in outer:
            outer.add(parent)
            parent = parents.get(parent, "")
    models = [op.model for op in spans if op.model and op.kind != "other"]
    found = {
        "model": mode(models) if models else "",
        "version": next((op.release for op in spans if op.release and op.kind != "other"), ""),
        "usage": total(op.usage for op in spans if op.span_id not in outer),
    }
    return {name: value for name, value in found.items() if value}


def _times(work: list[Operation]) -> Object:
    if not (timed := [op for op in work if op.start]):
        return {}
    turns = defaultdict(list)
    for op in timed:
        turns[op.trace_id].append(op)
    busy = sum(max(op.end for op in turn) - turn[0].start for turn in turns.values())
    return {"started_at": EPOCH + timedelta(microseconds=timed[0].start // 1000), "duration_ms": busy / 1e6}
