from collections import Counter
from dataclasses import dataclass

from django.db.models import Count

from analytics.changes import Change, change_in_rate
from analytics.stats import memories_from
from analytics.success_rates import Tally, add_up_by
from analytics.windows import Window
from memories.models import Bank, Contradiction, Memory
from memories.runs.counts import count_runs
from memories.schemas.filters import Period


class DomainFigures(Tally):
    domain: str


@dataclass(frozen=True)
class DomainRow:
    domain: str
    tally: Tally
    trend: Change | None
    with_memory: Tally
    without_memory: Tally
    memories: int
    contradictions: int


def domain_figures(bank: Bank, period: Period) -> list[DomainFigures]:
    return busiest_first(_by_domain(bank, period))


def busiest_first(tallies: dict[str, Tally]) -> list[DomainFigures]:
    figures = [DomainFigures.of(tally, domain=domain) for domain, tally in tallies.items()]
    return sorted(figures, key=lambda row: (-row.runs, row.domain))


def domain_table(bank: Bank, window: Window) -> list[DomainRow]:
    """One row for each domain that had a run in the window or has an active memory."""
    counts = count_runs(bank, window.period, "domain", "aided")
    present = add_up_by(counts, "domain")
    aided = add_up_by((row for row in counts if row["aided"]), "domain")
    earlier = _by_domain(bank, window.previous) if window.previous else {}
    active = memories_from(bank, window.period).filter(status=Memory.Status.ACTIVE)
    memories = dict(active.values_list("domain").annotate(n=Count("*")))
    pairs = Contradiction.awaiting(bank).values_list("a__domain", "b__domain")
    contradictions = Counter(domain for pair in pairs for domain in set(pair))

    def row(domain: str) -> DomainRow:
        tally, with_memory = present.get(domain, Tally()), aided.get(domain, Tally())
        return DomainRow(
            domain=domain,
            tally=tally,
            trend=change_in_rate(tally.steady_rate, earlier.get(domain, Tally()).steady_rate),
            with_memory=with_memory,
            without_memory=tally.without(with_memory),
            memories=memories.get(domain, 0),
            contradictions=contradictions[domain],
        )

    return [row(domain) for domain in sorted(present.keys() | memories.keys())]


def _by_domain(bank: Bank, period: Period) -> dict[str, Tally]:
    return add_up_by(count_runs(bank, period, "domain"), "domain")
