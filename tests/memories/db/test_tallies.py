from datetime import UTC, datetime, timedelta
from itertools import product

from memories.access.removal import delete_bank
from memories.db import tallies
from memories.lessons import findings
from memories.models import Memory, RunTally, Trajectory
from memories.runs.counts import count_runs, total
from memories.schemas.filters import Period
from tests.fixtures import chat
from tests.memories.db.tallied import assert_tallies_agree

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
TIMES = [NOON + timedelta(hours=hours) for hours in (0, 1, 12, 13, 36, 60, 61)]


def send(api):
    for time in TIMES:
        api.post("/trajectories", {"log": "Done.", "started_at": time.isoformat(), "outcome": "success"})


def test_any_period_is_counted_as_its_rows_would_be(agent, outsider):
    send(agent)
    send(outsider)
    for since, until in product([None, *TIMES], repeat=2):
        period = Period(since=since, until=until)
        assert total(count_runs(agent.bank, period)) == period.runs(agent.bank).count(), period


def test_folding_leaves_one_tally_a_day_and_none_for_what_is_gone(admin):
    send(admin)
    admin.delete(f"/trajectories/{Trajectory.objects.get(started_at=TIMES[4]).id}")
    tallies.fold()
    assert list(RunTally.objects.order_by("started_at").values_list("count", flat=True)) == [2, 2, 2]
    assert_tallies_agree()
    delete_bank(admin.bank.name)
    assert not RunTally.objects.exists()


def test_rare_fixes_still_count_among_the_runs_that_met_an_error(agent, monkeypatch):
    monkeypatch.setattr(findings, "MOST_VARIANTS", 1)
    error = "Error: the store is locked"
    for number, remedy in enumerate(["unlock_store", "unlock_store", "unlock_store", "reset_store"]):
        order = {"order_id": f"A{number}"}
        calls = [("place_order", order, error), (remedy, {}, "ok"), ("place_order", order, "placed")]
        agent.record(chat(f"Place order A{number}", *calls), outcome="success")
    evidence = Memory.objects.get(error__contains="locked").evidence
    assert evidence.startswith("That worked in 3 of the 4 runs that met it")
    assert evidence.endswith("1 more got past it another way.")
