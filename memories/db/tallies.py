"""Counting by the tallies of `memories.models.tallies`, and their upkeep."""

from datetime import UTC, datetime, timedelta
from typing import Any

from django.db import connection, transaction
from django.db.models import Count, Func, Q, QuerySet, Sum

from memories.db.sql import fetch
from memories.models import Bank, FixTally, MeanTally, ReceiptTally, RunTally
from memories.models.tallies import Tallied

TALLIES: tuple[type[Tallied], ...] = (RunTally, ReceiptTally, MeanTally, FixTally)
DAY = timedelta(days=1)
# Two statements that each delete many tallies could deadlock.
UPKEEP = {"key": int.from_bytes(b"rbtally")}

FOLD = """
    WITH gone AS (
        DELETE FROM {table} WHERE id = ANY(ARRAY(
            SELECT id FROM (SELECT DISTINCT {part} FROM {table} WHERE NOT folded) loose,
                LATERAL (SELECT id FROM {table} WHERE ({part}) = ({loose_part}) OFFSET 0) alike
        )) RETURNING *
    )
    INSERT INTO {table} ({keys}, {counts}, folded)
    SELECT {keys}, {sums}, true FROM gone GROUP BY {keys} HAVING sum(count) <> 0
"""
COUNT_AGAIN = """
    WITH gone AS (DELETE FROM {table} WHERE bank_id = %(bank)s)
    INSERT INTO {table} ({keys}, count, folded)
    SELECT {values}, count(*), true FROM {source} counted WHERE bank_id = %(bank)s GROUP BY {values}
"""


def count_by(
    rows: QuerySet[Any],
    tallies: QuerySet[Any],
    during: tuple[str, datetime | None, datetime | None],
    *fields: str,
    **computed: Func,
) -> list[dict[str, Any]]:
    """Count the rows whose time field lies in a span: whole days by their tallies, and the ends one by one.

    Give both querysets the same filters. Each result has the fields and a number `n`, and several may agree.
    """
    time, since, until = during
    first, last = since and _midnight(since + DAY - timedelta.resolution), until and _midnight(until)
    if first and last and first >= last:
        first = last = until
    ends = [(start, end) for start, end in ((since, first), (last, until)) if start != end]
    days = tallies.filter(_between(time, first, last)).values(*fields, **computed).annotate(n=Sum("count"))
    parts = (
        rows.filter(_between(time, *end)).order_by().values(*fields, **computed).annotate(n=Count("*"))
        for end in ends
    )
    return [row for row in days.union(*parts, all=True) if row["n"]]


def _midnight(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)


def _between(time: str, start: datetime | None, end: datetime | None) -> Q:
    return Q(**{f"{time}__{lookup}": value for lookup, value in (("gte", start), ("lt", end)) if value})


def fold() -> None:
    """Add up the new tallies, unless another worker is at it. Sums are right without this, only slower."""
    with transaction.atomic(), connection.cursor() as cursor:
        if fetch("SELECT pg_try_advisory_xact_lock(%(key)s)", UPKEEP)[0][0]:
            cursor.execute(";".join(map(_folding, TALLIES)))


@transaction.atomic
def count_again(bank: Bank) -> None:
    """Tally the rows that were stored before there were triggers."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(%(key)s)", UPKEEP)
        for tally in (RunTally, ReceiptTally, MeanTally):
            keys, source = tally.counting.keys, tally.counting.source
            parts = {"keys": ", ".join(keys), "values": ", ".join(keys.values()).format(row="counted")}
            statement = COUNT_AGAIN.format(table=tally._meta.db_table, source=source, **parts)
            cursor.execute(statement, {"bank": bank.id})
    bank.finding_set.filter(run_task=None).update(fix=None)  # the trigger fills them in, and tallies them


def _folding(tally: type[Tallied]) -> str:
    keys, counts = list(tally.counting.keys), ["count", *tally.counting.more]
    return FOLD.format(
        table=tally._meta.db_table,
        part=", ".join(keys[:2]),
        loose_part=", ".join(f"loose.{key}" for key in keys[:2]),
        keys=", ".join(keys),
        counts=", ".join(counts),
        sums=", ".join(f"sum({name})" for name in counts),
    )
