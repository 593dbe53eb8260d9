"""Bringing a file's runs and memories into a bank. Good records are kept whatever the others are."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

from django.conf import settings
from pydantic_core import to_jsonable_python

from memories.access.actors import Actor
from memories.curate.adding import add_memories
from memories.errors import Refusal, Unavailable
from memories.export.restoring import restore_bank
from memories.formats.files import read_file
from memories.formats.records import Record, Refused
from memories.ingest import claimable_receipts, record_run
from memories.inputs import NewMemory, NewRun, parse
from memories.models import Bank, Matts, Memory, Trajectory
from memories.rules.text import digest

MEMORIES_AT_ONCE = 200


@dataclass(frozen=True)
class Taken:
    row: Trajectory | Memory | Bank
    changed: bool
    notes: Sequence[str] = ()
    """For a bank that was restored, what became of its settings."""


def import_file(actor: Actor, name: str, data: BinaryIO, *, domain: str = "") -> Iterator[Taken | Refused]:
    """`domain` is for the records that name none. Importing the same file again changes nothing."""
    batch: list[NewMemory] = []
    occurrences: Counter[str] = Counter()
    records = read_file(name, data, max_line_bytes=settings.MAX_BODY_BYTES, max_depth=settings.MAX_NESTING)
    for record in records:
        if isinstance(record, Refused):
            yield record
            continue
        if record.kind == "export":
            yield from _restore(actor, record, records)
            break
        body = record.body | {"domain": record.body.get("domain") or domain}
        if batch and (record.kind != "memory" or len(batch) == MEMORIES_AT_ONCE):
            yield from _flush(actor, batch)
        try:
            if record.kind == "memory":
                batch.append(parse(NewMemory, body))
            else:
                run = parse(NewRun, body)
                run.external_id = run.external_id or _stable_id(record, occurrences)
                recorded = record_run(actor, _without_strangers(actor, run), bulk=True)
                yield Taken(recorded.run, recorded.changed)
        except Unavailable:
            raise
        except Refusal as refusal:
            yield Refused(record.place, str(refusal))
    yield from _flush(actor, batch)


def _without_strangers(actor: Actor, run: NewRun) -> NewRun:
    """A file may come from another bank: the run is kept, without receipts or a group that it cannot join."""
    if run.retrieval_ids:
        known = claimable_receipts(actor.bank, run)
        run.retrieval_ids = [receipt_id for receipt_id in run.retrieval_ids if receipt_id in known]
    if run.matts_id and not Matts.of(actor.bank).filter(id=run.matts_id).exists():
        run.matts_id = None
    return run


def _restore(actor: Actor, header: Record, rest: Iterator[Record | Refused]) -> Iterator[Taken | Refused]:
    try:
        notes = restore_bank(actor, header, rest)
    except Unavailable:
        raise
    except Refusal as refusal:
        yield Refused(header.place, str(refusal))
        return
    changed = notes is not None
    yield Taken(actor.bank, changed, notes or ())
    yield from (Taken(run, changed) for run in Trajectory.of(actor.bank).iterator())
    yield from (Taken(memory, changed) for memory in Memory.of(actor.bank).iterator())


def _flush(actor: Actor, batch: list[NewMemory]) -> list[Taken]:
    taken = [Taken(memory, created) for memory, created in add_memories(actor, batch)] if batch else []
    batch.clear()
    return taken


def _stable_id(record: Record, occurrences: Counter[str]) -> str:
    """An id for a run that has none. Equal runs in one file stay separate runs."""
    content = digest(json.dumps(record.body, sort_keys=True, default=to_jsonable_python))[:24]
    occurrences[content] += 1
    return f"import:{content}:{occurrences[content]}"
