"""Filling an empty bank from a whole-bank export: all of it, or nothing."""

import json
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import IO, Any, Literal
from uuid import UUID

from django.db import DataError, IntegrityError, connection
from django.db.models import Model, QuerySet
from pydantic import BaseModel, Field

from memories.access import audit
from memories.access.actors import Actor, Permission
from memories.db import jobs
from memories.db.locks import writing
from memories.db.tables import TABLES
from memories.embedding.backfill import embed_missing
from memories.embedding.store import store_terms
from memories.errors import Conflict, Invalid
from memories.formats.records import Record, Refused
from memories.lessons.schedule import read_in_background
from memories.lessons.shared_words import witness
from memories.lessons.upgrade import upgrade
from memories.models import Bank, Event, Job, Memory, Recording, Retrieval, Status, Trajectory
from memories.models.bank_settings import BankSettings
from memories.models.base import Record as BankRow
from memories.outcomes.task_means import store_means
from memories.privacy.redaction import redact_bank
from memories.schemas.fields import GivenName
from memories.schemas.inputs import parse
from memories.transfer.restored_rows import build
from memories.transfer.restored_settings import describe_changes, with_stricter

BATCH = 200

Ids = dict[type[Model], dict[UUID, UUID]]


class _Tenant(BaseModel):
    overrides: BankSettings
    salt: GivenName
    experiment: int = Field(ge=0, lt=2**31)
    release: Literal["0.1", "0.2"] = "0.1"


class _Header(BaseModel):
    format_version: Literal[1]
    id: UUID
    bank: _Tenant
    rows: int


class _Line(BaseModel):
    table: str
    row: dict[str, Any]


class _Identified(BaseModel):
    id: UUID


def restore_bank(actor: Actor, first: Record, rest: Iterable[Record | Refused]) -> list[str] | None:
    """Restore an export. Return notes on the settings, or None if this bank has restored it before.

    Row ids are kept, unless any is in use on this server.
    """
    actor.require(Permission.ADMINISTER)
    header, notes = parse(_Header, first.body), None
    if not Event.of(actor.bank).filter(action="bank.restored", details__export=str(header.id)).exists():
        _require_empty(actor.bank)
        with tempfile.TemporaryFile("w+") as spool:
            ids = _spool(rest, spool, header.rows)
            notes = _load(actor, header, spool, _renamed(ids) if _any_taken(ids) else ids)
        if set(actor.bank.settings.redact_fields) - set(header.bank.overrides.redact_fields):
            redact_bank(actor)
    embed_missing(actor.bank)
    jobs.nudge()
    return notes


def _require_empty(bank: Bank) -> None:
    if any(model.of(bank).exists() for model in (Memory, Trajectory, Retrieval)):
        raise Conflict(f"An export needs an empty bank, and {bank.name} is not: make one with `bank create`.")


def _spool(records: Iterable[Record | Refused], spool: IO[str], expected: int) -> Ids:
    """Copy the rows to `spool` and return their ids, which must all be known before any row is stored."""
    ids: Ids = {model: {} for model in TABLES.values()}
    count = 0
    for count, record in enumerate(records, 1):  # noqa: B007
        if isinstance(record, Refused):
            raise Invalid(f"Nothing was restored, because of {record.place}: {record.reason}")
        line = parse(_Line, record.body)
        if line.table not in TABLES:
            raise Invalid(f"{record.place}: Unknown table. The export may be from a newer release.")
        if TABLES[line.table] is not Recording:
            row_id = parse(_Identified, line.row).id
            ids[TABLES[line.table]][row_id] = row_id
        spool.write(json.dumps([line.table, line.row, record.place]) + "\n")
    if count != expected:
        raise Invalid(f"Nothing was restored: the export should have {expected:,} rows, and has {count:,}.")
    spool.seek(0)
    return ids


def _any_taken(ids: Ids) -> bool:
    return any(
        model._default_manager.filter(pk__in=batch).exists()
        for model, table in ids.items()
        for batch in _batches(iter(table), 10_000)
    )


def _renamed(ids: Ids) -> Ids:
    return {model: {old: uuid.uuid4() for old in table} for model, table in ids.items()}


def _load(actor: Actor, header: _Header, spool: IO[str], ids: Ids) -> list[str]:
    rows = (_row(actor.bank, line, ids) for line in spool)
    try:
        with writing(actor.bank):
            _require_empty(actor.bank)
            for model, alike in groupby(rows, type):
                for batch in _batches(alike, BATCH):
                    QuerySet(model).bulk_create(batch)
            for memories in _batches(iter(Memory.of(actor.bank)), BATCH):
                store_terms(memories)
            for run in (
                Trajectory.of(actor.bank).select_related("recording").exclude(recording=None).iterator(BATCH)
            ):
                witness(run)
            read_in_background(actor.bank)
            store_means(Retrieval.of(actor.bank))
            connection.check_constraints()
            if Trajectory.of(actor.bank).filter(recording=None).exists():
                raise Invalid("Nothing was restored: a trajectory has no recording.")
            notes = _take_settings(Bank.objects.get(id=actor.bank.id), header.bank)
            audit.record(actor, "bank.restored", actor.bank, export=str(header.id), rows=header.rows)
    except (IntegrityError, DataError) as error:
        raise Invalid(f"Nothing was restored: {str(error).splitlines()[0]}.") from None
    actor.bank.refresh_from_db()
    vars(actor.bank).pop("settings", None)
    return notes


def _take_settings(bank: Bank, exported: _Tenant) -> list[str]:
    """Apply the export's settings, except where the bank's are stricter, then upgrade older rows."""
    own, overrides = bank.settings, with_stricter(exported.overrides, chosen=bank.settings)
    Bank.objects.filter(id=bank.id).update(**dict(exported) | {"overrides": overrides})
    upgrade(bank.id)
    return describe_changes(own, exported.overrides, Bank.objects.get(id=bank.id).settings)


def _row(bank: Bank, line: str, ids: Ids) -> Model:
    table, values, place = json.loads(line)
    try:
        row = build(TABLES[table], values, ids)
    except Invalid as error:
        raise Invalid(f"Nothing was restored, because of {place}: {error}") from None
    if isinstance(row, BankRow):
        row.bank_id = bank.id
    if isinstance(row, Job) and row.status == Status.PROCESSING:
        row.status = Status.QUEUED
    return row


def _batches(items: Iterator[Any], size: int) -> Iterator[list[Any]]:
    while batch := list(islice(items, size)):
        yield batch
