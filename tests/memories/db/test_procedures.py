"""An erasure, a withdrawal and a restore that are killed at any step end as if they had not been."""

import json
from contextlib import suppress
from io import BytesIO
from itertools import count

import pytest
from django.db import transaction
from django.utils import timezone

from memories.access.actors import Actor
from memories.db import jobs
from memories.models import Event, Parcel, Procedure, Trajectory
from memories.privacy import erasure, withdrawal
from memories.transfer import parcels
from memories.transfer.importing import import_file
from tests.fixtures import drain
from tests.memories.db.tallied import assert_tallies_agree
from tests.memories.outcomes.test_figures import assert_as_if_recomputed
from tests.memories.privacy.support import figures, stored
from tests.memories.transfer.test_export import exported, fill
from tests.stories import checkout


class Killed(BaseException):
    pass


def kill_at(number, work):
    """Do `work` until its step of that number begins. Return whether it came so far."""
    steps, renew = count(1), jobs.renew

    def dying(job):
        if next(steps) == number:
            raise Killed
        renew(job)

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        patch.setattr(jobs, "renew", dying)
        patch.setattr(jobs, "_postpone", lambda *arguments: None)  # a killed process hands nothing back
        work()
        return False
    return True


def let_the_workers_finish():
    Procedure.objects.update(due_at=timezone.now())
    drain()


def endings(work, describe, *, every):
    """What `describe` says after the work went undisturbed, and after it was killed at each such step."""
    found = []
    for number in count(0, every):
        with transaction.atomic():
            was_killed = kill_at(number, work)
            let_the_workers_finish()
            assert_as_if_recomputed()
            assert_tallies_agree()
            assert not Procedure.objects.exclude(status="done", target="", notes={}).exists()
            found.append(describe())
            transaction.set_rollback(True)
        if number and not was_killed:
            break
    return found


def logged(action):
    return list(Event.objects.filter(action=action).values_list("author", "details"))


@pytest.fixture
def shop(admin, agent):
    lesson = admin.add("Apply the discount coupon to the order")
    for order in range(7):
        api, subject = (agent, "ada") if order < 5 else (admin, "bo")
        api.retrieve(lesson["title"], external_id=f"r{order}", subject_id=subject)
        api.record(checkout(order), external_id=f"r{order}", outcome="success", subject_id=subject)
    agent.post("/verdicts", {"external_id": "r6", "outcome": "failure"})
    agent.add("Greet the customer by name")
    drain()


def erase_ada(admin):
    return erasure.erase(Actor.for_key(admin.key), erasure.Erasure(subject_id="ada"))


def test_an_erasure(admin, shop):
    def describe():
        return figures(admin), logged("subject.erased"), "cpn_12" in stored()

    first, *others = endings(lambda: erase_ada(admin), describe, every=3)
    assert (first[1][0][1]["trajectories"], first[2]) == (5, False)
    assert len(others) > 2
    assert all(other == first for other in others)


def test_asking_again_takes_an_erasure_over_and_counts_all_of_it(admin, shop):
    assert kill_at(4, lambda: erase_ada(admin))
    assert 2 < Trajectory.objects.count() < 7
    admin.record(checkout(9), subject_id="ada")
    assert admin.post("/erasures", {"subject_id": "ada"})["trajectories"] == 6
    assert (Trajectory.objects.count(), len(logged("subject.erased"))) == (2, 1)


def test_a_withdrawal(admin, agent, shop):
    def withdraw():
        withdrawal.withdraw_key(Actor.for_key(admin.key), agent.key.id)

    first, *others = endings(withdraw, lambda: (figures(admin), logged("key.withdrawn")), every=11)
    assert {"trajectories": 5, "verdicts": 1}.items() <= first[1][0][1].items()
    assert len(others) > 2
    assert all(other == first for other in others)


@pytest.fixture
def export(admin, monkeypatch):
    fill(admin)
    monkeypatch.setattr(parcels, "ROWS", 3)
    return exported(admin)


def restore(api, export):
    api.bank.refresh_from_db()
    return list(import_file(Actor.operator(api.bank), "bank.jsonl", BytesIO(export)))


def test_a_restore(admin, outsider, export):
    def describe():
        return figures(outsider), len(logged("bank.restored")), Parcel.objects.count()

    found = endings(lambda: restore(outsider, export), describe, every=11)
    assert len(found) > 3
    assert all(ending == (figures(admin), 1, 0) for ending in found)


def test_a_bank_is_closed_until_its_restore_is_whole(admin, outsider, export):
    assert kill_at(8, lambda: restore(outsider, export))
    assert Trajectory.of(outsider.bank).exists()
    assert "being restored" in outsider.get("/trajectories", expect=503)["detail"]
    outsider.post("/retrieve", {"query": "Apply a coupon"}, expect=503)
    assert outsider.client.post("/api/v1/imports", {"file": BytesIO(export)}).status_code == 200
    assert figures(outsider) == figures(admin)


def test_a_row_that_postgres_refuses_late_undoes_the_restore(outsider, export):
    header, *lines = map(json.loads, export.splitlines())
    twice = [header | {"rows": header["rows"] + 1}, *lines, lines[-1]]
    before = figures(outsider), Event.objects.count()
    [refused] = restore(outsider, "\n".join(map(json.dumps, twice)).encode())
    assert refused.reason.startswith("Nothing was restored: duplicate key")
    assert (figures(outsider), Event.objects.count()) == before
    assert_tallies_agree()
