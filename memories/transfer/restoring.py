"""Filling an empty bank from a whole-bank export: all of it, or nothing.

The bank is closed from the first row to the last, so that nobody sees a part of it.
"""

from collections.abc import Iterable
from typing import Literal
from uuid import UUID

from django.db import DataError, IntegrityError, connection
from django.db.models import QuerySet
from pydantic import BaseModel, Field

from memories.access import audit
from memories.access.actors import Actor, Permission
from memories.db import jobs
from memories.db.locks import writing
from memories.db.procedures import Phase, along, begin, one_step, see_through, step, until_gone
from memories.db.tables import TABLES
from memories.embedding.backfill import embed_missing
from memories.embedding.store import store_terms
from memories.errors import Conflict, Invalid
from memories.formats.records import Record, Refused
from memories.lessons.schedule import read_in_background
from memories.lessons.shared_words import witness
from memories.lessons.upgrade import upgrade
from memories.models import Bank, Event, Memory, Outcome, Procedure, Retrieval, Trajectory
from memories.models.bank_settings import BankSettings
from memories.models.base import Record as BankRow
from memories.outcomes.figures import TRIALS_AT_ONCE, enter
from memories.outcomes.task_means import store_means
from memories.privacy.redaction import redact_bank
from memories.schemas.fields import GivenName
from memories.schemas.inputs import parse
from memories.transfer.parcels import ROWS, packed, unpack
from memories.transfer.restored_settings import describe_changes, with_stricter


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


def restore_bank(actor: Actor, first: Record, rest: Iterable[Record | Refused]) -> list[str] | None:
    """Restore an export. Return notes on the settings, or None if this bank has restored it before."""
    actor.require(Permission.ADMINISTER)
    header, bank = parse(_Header, first.body), actor.bank
    asked = {"kind": Procedure.Kind.RESTORE, "target": str(header.id)}
    if Procedure.of(bank).filter(**asked).exists():
        job = begin(**actor.stamp, **asked)
    elif Event.of(bank).filter(action="bank.restored", details__export=str(header.id)).exists():
        return None
    else:
        _require_empty(bank)
        with packed(rest, header.rows) as parcels, writing(bank, hold_intake=True):
            _require_empty(bank)
            job = begin(**actor.stamp, **asked, notes=header.model_dump(mode="json", exclude_unset=True))
            for parcel in parcels:
                job.parcels.add(parcel, bulk=False)
            _set(bank, is_restoring=True)
    result = see_through(job, PHASES)
    _set(bank)
    if "refusal" in result:
        raise Invalid(result["refusal"])
    return list(result["notes"])


def _require_empty(bank: Bank) -> None:
    Bank.objects.get(id=bank.id).require_whole()
    if any(model.of(bank).exists() for model in (Memory, Trajectory, Retrieval)):
        raise Conflict(f"An export needs an empty bank, and {bank.name} is not: make one with `bank create`.")


def _set(bank: Bank, **changes: object) -> None:
    """Change the bank's row, and read all of it again."""
    if changes:
        Bank.objects.filter(id=bank.id).update(**changes)
    bank.refresh_from_db()
    vars(bank).pop("settings", None)


def _load(job: Procedure) -> None:
    done = int(job.cursor or 0)
    try:
        for end in list(
            job.parcels.filter(id__gt=done, is_whole=True).order_by("id").values_list("id", flat=True)
        ):
            with step(job):
                _store(job, after=done, until=end)
                job.cursor = str(end)
            done = end
    except (IntegrityError, DataError) as error:
        _undo(job, until=done, refusal=f"Nothing was restored: {str(error).splitlines()[0]}.")


def _store(job: Procedure, *, after: int, until: int) -> None:
    for parcel in job.parcels.filter(id__gt=after, id__lte=until).order_by("id").iterator(1):
        rows = unpack(parcel)
        for row in rows:
            if isinstance(row, BankRow):
                row.bank_id = job.bank_id
        TABLES[parcel.table]._default_manager.bulk_create(rows)
    connection.check_constraints()


def _undo(job: Procedure, *, until: int, refusal: str) -> None:
    """Delete the rows that were stored, and skip the other phases."""
    with step(job):
        for parcel in job.parcels.filter(id__lte=until).order_by("-id").iterator(1):
            QuerySet(TABLES[parcel.table]).filter(pk__in=[row.pk for row in unpack(parcel)]).delete()
        job.parcels.all().delete()
        _set(job.bank, is_restoring=False)
        job.result, job.phase = {"refusal": refusal}, len(PHASES)


def _drop_parcels(job: Procedure) -> None:
    until_gone(job, job.parcels.all(), QuerySet.delete, ROWS)


def _index_terms(job: Procedure) -> None:
    along(job, Memory.of(job.bank), "id", lambda ids: store_terms(Memory.objects.filter(id__in=ids)), ROWS)


def _find_witnesses(job: Procedure) -> None:
    def witness_all(ids: list[UUID]) -> None:
        for run in Trajectory.objects.filter(id__in=ids).select_related("recording"):
            witness(run)

    along(job, Trajectory.of(job.bank), "id", witness_all, ROWS)


def _book_outcomes(job: Procedure) -> None:
    along(job, Outcome.of(job.bank), "trial", lambda trials: enter(job.bank_id, trials), TRIALS_AT_ONCE)


@one_step
def _take_settings(job: Procedure) -> None:
    """Apply the export's settings, except where the bank's are stricter, then upgrade older rows."""
    bank, exported = job.bank, _Header.model_validate(job.notes).bank
    _set(bank)
    own = bank.settings
    read_in_background(bank)
    store_means(Retrieval.of(bank))
    _set(bank, **dict(exported) | {"overrides": with_stricter(exported.overrides, chosen=own)})
    upgrade(bank.id)
    _set(bank)
    job.result = {"notes": describe_changes(own, exported.overrides, bank.settings)}


def _redact(job: Procedure) -> None:
    exported = _Header.model_validate(job.notes).bank.overrides
    if set(job.bank.settings.redact_fields) - set(exported.redact_fields):
        redact_bank(Actor.behind(job))


@one_step
def _open(job: Procedure) -> None:
    _set(job.bank, is_restoring=False)
    audit.record(Actor.behind(job), "bank.restored", job.bank, export=job.target, rows=job.notes["rows"])
    jobs.nudge()


def _embed(job: Procedure) -> None:
    embed_missing(job.bank)


PHASES: list[Phase] = [
    _load,
    _drop_parcels,
    _index_terms,
    _find_witnesses,
    _book_outcomes,
    _take_settings,
    _redact,
    _open,
    _embed,
]
