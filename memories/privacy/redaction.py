"""Applying the current redaction rules to all that a bank has stored."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from django.db.models import Model, QuerySet

from memories.access import audit
from memories.access.actors import Actor, Permission
from memories.db import jobs
from memories.db.locks import writing
from memories.db.tables import TABLES
from memories.embedding.backfill import embed_missing
from memories.models import Bank, Event, Job, Label, Recording, Span, Status, Trace
from memories.privacy.redacted_rows import redacted_columns, text_of
from memories.privacy.rederiving import rewrite
from memories.rules.redaction import Redactor
from memories.rules.redaction.known import KnownSecrets
from memories.runs.continuations import join_all

BATCH = 50

_TABLES = {name: model for name, model in TABLES.items() if model is not Event}
_TABLES |= {"trace": Trace, "span": Span, "label": Label}
# Tasks come after the findings and memories that they count. Transcripts come last: they show best what
# is a secret, and a retry after an interruption needs them for that.
_LAST = ("task", "trajectory", "span", "recording")
_ORDER = [*(name for name in _TABLES if name not in _LAST), *_LAST]
_PATHS_TO_BANK: dict[type[Model], str] = {Recording: "trajectory__bank", Span: "trace__bank"}


def redact_bank(actor: Actor) -> Counter[str]:
    """Redact the bank, one transaction per batch, and count changed rows by table. Safe to repeat."""
    actor.require(Permission.ADMINISTER)
    bank = actor.bank
    join_all(bank)
    redactor = Redactor(bank.settings.redact_fields, known=KnownSecrets())
    counts: Counter[str] = Counter()
    if _learn_secrets(bank, redactor):
        counts += _redact_tables(actor, redactor)
        # A worker may have read a row before it changed, and may have written what it read since.
        _restart_jobs(bank)
        counts += _redact_tables(actor, redactor)
    audit.record(actor, "bank.redacted", bank, rows=counts.total(), tables=dict(counts))
    embed_missing(bank)
    return counts


def _learn_secrets(bank: Bank, redactor: Redactor) -> bool:
    """Show the redactor every row, since one may quote a secret that only a later one labels.

    Returns whether there is anything to redact.
    """
    rows = (row for model in _TABLES.values() for batch in _batches(_rows(bank, model)) for row in batch)
    return sum(bool(redacted_columns(row, redactor)) for row in rows) > 0


def _redact_tables(actor: Actor, redactor: Redactor) -> Counter[str]:
    counts: Counter[str] = Counter()
    for name in _ORDER:
        rows = _rows(actor.bank, _TABLES[name])
        for batch in _batches(rows):
            counts[name] += _redact_batch(actor, redactor, rows, batch)
    return counts


def _redact_batch(actor: Actor, redactor: Redactor, rows: QuerySet[Any], batch: list[Model]) -> int:
    """Redact the rows before taking the write lock, and under it redo only those that changed meanwhile."""
    due = {row.pk: (text_of(row), changes) for row in batch if (changes := redacted_columns(row, redactor))}
    if not due:
        return 0
    count = 0
    with writing(actor.bank, hold_intake=True):
        for row in rows.filter(pk__in=due):
            seen, changes = due[row.pk]
            if changes := changes if text_of(row) == seen else redacted_columns(row, redactor):
                rewrite(actor, row, changes)
                count += 1
    return count


def _restart_jobs(bank: Bank) -> None:
    with writing(bank):
        for model in _TABLES.values():
            if issubclass(model, Job):
                jobs.enqueue_all(model.of(bank).filter(status=Status.PROCESSING))


def _rows(bank: Bank, model: type[Model]) -> QuerySet[Any]:
    return QuerySet(model).filter(**{_PATHS_TO_BANK.get(model, "bank"): bank}).order_by("pk")


def _batches(rows: QuerySet[Any]) -> Iterator[list[Model]]:
    ids = list(rows.values_list("pk", flat=True))
    for start in range(0, len(ids), BATCH):
        yield list(rows.filter(pk__in=ids[start : start + BATCH]))
