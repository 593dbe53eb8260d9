"""A window's runs, counted once for all the figures on a page."""

from dataclasses import dataclass
from typing import Self

from analytics.buckets import Buckets
from analytics.success_rates import Tally, add_up, add_up_by, verdict_counts
from analytics.windows import Window
from memories.models import Bank
from memories.runs.counts import count_runs


@dataclass(frozen=True)
class Census:
    total: Tally
    by_domain: dict[str, Tally]
    buckets: Buckets
    over_time: list[Tally]
    """One tally for each of the buckets."""

    @classmethod
    def take(cls, bank: Bank, window: Window) -> Self:
        runs = window.period.runs(bank)
        buckets = Buckets.spanning(runs, "started_at")
        slot = buckets.slot("started_at")
        if buckets.are_whole_days:
            counts = count_runs(bank, window.period, "domain", slot=slot)
        else:
            counts = verdict_counts(runs.annotate(slot=slot), "domain", "slot")
        slots = add_up_by(counts, "slot")
        over_time = [slots.get(slot, Tally()) for slot in range(len(buckets))]
        return cls(add_up(counts), add_up_by(counts, "domain"), buckets, over_time)
