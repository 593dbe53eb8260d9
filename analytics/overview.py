"""The four headline figures of the overview page."""

from dataclasses import dataclass

from django.db.models import Count

from analytics.changes import Change, change_in_count, change_in_rate
from analytics.stats import memories_from
from analytics.success_rates import Tally, add_up
from analytics.windows import Window
from memories.models import Bank, Memory
from memories.runs.counts import count_receipts, count_runs, total
from memories.templatetags.ui import counted, link, percent


@dataclass(frozen=True)
class Figure:
    name: str
    label: str
    amount: str
    change: Change | None
    notes: list[tuple[str, str]]
    """The counts behind the figure, as (text, URL that lists those rows)."""


def figures(bank: Bank, window: Window, now: Tally) -> list[Figure]:
    before = add_up(count_runs(bank, window.previous)) if window.previous else None
    return [
        _rate(window, now, before),
        _judged(window, now, before),
        _memories(bank, window),
        _retrievals(bank, window),
    ]


def _rate(window: Window, now: Tally, before: Tally | None) -> Figure:
    basis = f"{now.successes:,} of {counted(now.decided, 'judged run')}" if now.decided else "No judged runs"
    change = change_in_rate(now.success_rate, before.success_rate if before else None)
    href = link("runs", window.query, decided="true")
    return Figure("rate", "Success rate", percent(now.success_rate), change, [(basis, href)])


def _judged(window: Window, now: Tally, before: Tally | None) -> Figure:
    notes = [(f"of {counted(now.runs, 'run')}", link("runs", window.query))]
    if now.unknown:
        guessed = f" ({now.guessed:,} guessed)" if now.guessed else ""
        notes.append(
            (f"{now.unknown:,} awaiting an outcome{guessed}", link("runs", window.query, decided="false"))
        )
    if now.aborted:
        notes.append((f"{now.aborted:,} aborted", link("runs", window.query, verdict="aborted")))
    change = change_in_count(now.decided, before.decided if before else None)
    return Figure("runs", "Judged runs", f"{now.decided:,}", change, notes)


def _memories(bank: Bank, window: Window) -> Figure:
    active = memories_from(bank, window.period).filter(status=Memory.Status.ACTIVE)
    found = active.aggregate(
        total=Count("*"), new=Count("created_at", filter=window.period.during("created_at"))
    )
    held, new = found["total"], found["new"]
    change = change_in_count(held, held - new if window.previous else None)
    everything = ("See all", link("memories", window.period.who))
    recent = (f"{new:,} new", link("memories", window.query))
    return Figure("memories", "Active memories", f"{held:,}", change, [recent, everything])


def _retrievals(bank: Bank, window: Window) -> Figure:
    counts = count_receipts(bank, window.period)
    now, answered = total(counts), sum(row["n"] for row in counts if row["answered"])
    before = total(count_receipts(bank, window.previous)) if window.previous else None
    notes = [
        (f"{answered:,} returned a memory", link("retrievals", window.query, answered="true")),
        ("See all", link("retrievals", window.query)),
    ]
    return Figure("retrievals", "Retrievals", f"{now:,}", change_in_count(now, before), notes)
