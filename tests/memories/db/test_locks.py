"""A bank whose lock is held holds up nobody for long, and other banks not at all."""

from contextlib import contextmanager

import psycopg
import pytest
from django.db import connection

from memories.db.locks import writing
from memories.embedding.spaces import embed
from memories.embedding.store import Vectors
from memories.lessons.history import change
from memories.lessons.source_tasks import store_tasks, task_key
from memories.models import Memory, TaskVector, Trajectory
from memories.pipeline import workers
from tests.fixtures import drain
from tests.memories.views.support import signed_in
from tests.stories import uneventful

committing = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def impatient(settings):
    settings.LOCK_SECONDS = 0.1


@contextmanager
def locked(bank):
    with psycopg.connect(**connection.get_connection_params()) as other:
        key = bank.id.int >> 65
        other.execute("SELECT pg_advisory_xact_lock(%s), pg_advisory_xact_lock(%s)", [key, ~key])
        yield


def send(api, count):
    for number in range(count):
        api.post("/trajectories", {"messages": uneventful(f"Say hello to team {number}")})


def done(api):
    return Trajectory.of(api.bank).filter(status="done").count()


@committing
def test_a_caller_is_told_to_come_back(admin, outsider):
    memory, owner = admin.add("Tag releases"), signed_in(admin.bank, "admin", "olga")
    with locked(admin.bank):
        replies = [
            admin.client.post("/api/v1/trajectories", {"log": "Done."}, "application/json"),
            admin.client.post(f"/api/v1/memories/{memory['id']}/retire", {}, "application/json"),
            owner.post("/memories/new", {"title": "Sign", "content": "Always.", "kind": "strategy"}),
        ]
        assert admin.titles("Tag releases") == ["Tag releases"]
        outsider.add("Tag releases")
    assert [(reply.status_code, reply["Retry-After"]) for reply in replies] == [(503, "5")] * 3
    assert all("busy" in reply.text for reply in replies)


@committing
def test_a_worker_turns_to_another_bank_and_comes_back(admin, outsider):
    send(admin, 3)
    send(outsider, 3)
    with locked(admin.bank):
        assert workers.work(seconds=60) <= 3 + 2  # one try in the locked bank, and a search for patterns
        assert (done(admin), done(outsider)) == (0, 3)
    drain()
    assert done(admin) == 3
    assert set(Trajectory.objects.values_list("attempts", "error")) == {(1, "")}


def test_banks_take_turns(admin, outsider):
    send(admin, 6)
    send(outsider, 2)
    for _ in range(4):
        workers.work(seconds=0)
    assert (done(admin), done(outsider)) == (2, 2)


def test_code_that_needs_the_lock_checks_for_its_own_bank(admin, outsider):
    memory = Memory.objects.get(id=admin.add("Tag releases")["id"])
    with writing(outsider.bank), pytest.raises(RuntimeError, match="needs the bank's write lock"):
        change(None, memory, "pinned", pinned=True)


def test_no_model_runs_under_the_lock(bank):
    with writing(bank), pytest.raises(RuntimeError, match="too slow"):
        embed(["Tag releases"])


@committing
def test_a_vector_that_was_not_made_in_time_is_made_afterwards(bank):
    with writing(bank):
        store_tasks(bank, [task_key("", "Tag the release")], Vectors())
        assert not TaskVector.objects.exists()
    assert TaskVector.objects.count() == 1
