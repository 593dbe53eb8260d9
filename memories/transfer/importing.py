"""Importing a file's runs and memories. A bad record does not stop the good ones."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO
from uuid import UUID

from django.conf import settings
from pydantic import Field, field_validator
from pydantic_core import to_jsonable_python

from memories.access.actors import Actor
from memories.errors import Refusal, Unavailable
from memories.formats.api_records import LENIENT_FIELDS
from memories.formats.files import read_file
from memories.formats.records import Note, Record, Refused
from memories.ingest.runs import claimable_receipts, record_run
from memories.lessons.adding import add_memories
from memories.models import Matts, Memory, Trajectory
from memories.rules.redaction import clean
from memories.rules.text import digest
from memories.schemas.fields import Domain
from memories.schemas.inputs import Input, NewMemory, NewRun, parse
from memories.schemas.outputs import Output
from memories.transfer.restoring import restore_bank

MEMORIES_AT_ONCE = 200


@dataclass(frozen=True)
class Taken:
    row: Trajectory | Memory
    changed: bool


Result = Taken | Refused | Note


class ImportOptions(Input):
    domain: Domain = Field("", description="For the records that name none.")
    encoding: str = Field("", description="Such as `windows-1254`. By default, a table's is guessed.")

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, name: str) -> str:
        try:
            b"a".decode(name or "utf-8", "ignore")
        except (LookupError, ValueError):
            raise ValueError("It is not the name of an encoding, such as windows-1252.") from None
        return name


DEFAULTS = ImportOptions()


def import_file(
    actor: Actor, name: str, data: BinaryIO, options: ImportOptions = DEFAULTS
) -> Iterator[Result]:
    """Import a file. Importing it again changes nothing."""
    batch: list[NewMemory] = []
    occurrences: Counter[str] = Counter()
    limits = {"max_line_bytes": settings.MAX_BODY_BYTES, "max_depth": settings.MAX_NESTING}
    records = read_file(name, data, encoding=options.encoding, **limits)
    for record in records:
        if not isinstance(record, Record):
            yield record
            continue
        if record.kind == "export":
            yield from _restore(actor, record, (item for item in records if not isinstance(item, Note)))
            break
        actor.bank.require_whole()
        body = record.body | {"domain": record.body.get("domain") or options.domain}
        if batch and (record.kind != "memory" or len(batch) == MEMORIES_AT_ONCE):
            yield from _flush(actor, batch)
        try:
            if record.kind == "memory":
                batch.append(parse(NewMemory, body))
            else:
                run = parse(NewRun, body)
                run.external_id = run.external_id or _stable_id(record, occurrences)
                recorded = record_run(actor, _drop_foreign_references(actor, run), bulk=True)
                yield Taken(recorded.run, recorded.changed)
        except Unavailable:
            raise
        except Refusal as refusal:
            yield Refused(record.place, str(refusal))
    yield from _flush(actor, batch)


def _drop_foreign_references(actor: Actor, run: NewRun) -> NewRun:
    """Drop the receipts and MaTTS group that the run cannot claim, since it may come from another bank."""
    if run.retrieval_ids:
        known = claimable_receipts(actor.bank, run)
        run.retrieval_ids = [receipt_id for receipt_id in run.retrieval_ids if receipt_id in known]
    if run.matts_id and not Matts.of(actor.bank).filter(id=run.matts_id).exists():
        run.matts_id = None
    return run


def _restore(actor: Actor, header: Record, rest: Iterator[Record | Refused]) -> Iterator[Result]:
    try:
        notes = restore_bank(actor, header, rest)
    except Unavailable:
        raise
    except Refusal as refusal:
        yield Refused(header.place, str(refusal))
        return
    changed = notes is not None
    yield from map(Note, notes or ())
    for model in (Trajectory, Memory):
        yield from (Taken(row, changed) for row in model.of(actor.bank).only("id").iterator())


def _flush(actor: Actor, batch: list[NewMemory]) -> list[Taken]:
    taken = [Taken(memory, created) for memory, created in add_memories(actor, batch)] if batch else []
    batch.clear()
    return taken


def _stable_id(record: Record, occurrences: Counter[str]) -> str:
    """Derive an id from a run's content. Equal runs in one file get different ids."""
    # Release 0.1.0 read none of these fields, and a file that it imported must get the same ids.
    body = {name: value for name, value in record.body.items() if name not in LENIENT_FIELDS}
    content = digest(json.dumps(body, sort_keys=True, default=to_jsonable_python))[:24]
    occurrences[content] += 1
    return f"import:{content}:{occurrences[content]}"


MAX_IDS = 1000
MAX_REFUSALS = 100


class RefusalOut(Output):
    place: str = Field(description="The file's name, with a line number or an index.")
    reason: str


class ImportOut(Output):
    trajectories: int = 0
    memories: int = 0
    unchanged: int = Field(0, description="How many of those the bank already had.")
    refused: int = 0
    trajectory_ids: list[UUID] = Field([], description=f"The first {MAX_IDS}.")
    memory_ids: list[UUID] = Field([], description=f"The first {MAX_IDS}.")
    refusals: list[RefusalOut] = Field([], description=f"The first {MAX_REFUSALS}.")
    notes: list[str] = Field(
        [],
        description="A table's encoding and ignored columns, or the settings that a restore changed or kept.",
    )

    def add(self, item: Result) -> None:
        if isinstance(item, Refused):
            self.refused += 1
            if self.refused <= MAX_REFUSALS:
                self.refusals.append(RefusalOut(place=clean(item.place), reason=clean(item.reason)))
            return
        if isinstance(item, Note):
            self.notes.append(clean(item.text))
            return
        self.unchanged += not item.changed
        if isinstance(item.row, Trajectory):
            self.trajectories += 1
            ids = self.trajectory_ids
        else:
            self.memories += 1
            ids = self.memory_ids
        if len(ids) < MAX_IDS:
            ids.append(item.row.id)
