"""A conversation that is sent again after each turn."""

from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from memories.models import Continuation, Event
from memories.runs.continuations import join_quiet
from tests.fixtures import drain
from tests.memories.privacy.support import stored
from tests.memories.transfer.test_export import exported


def turns(count):
    def noise(turn):
        return " ".join(f"w{hash((turn, word)) % 10**9}" for word in range(30))

    said = ((("user", f"Question{turn}. {noise(turn)}"), ("assistant", "Noted.")) for turn in range(count))
    return [{"role": role, "content": text} for turn in said for role, text in turn]


def send(api, count, **fields):
    run = api.post("/trajectories", {"messages": turns(count), "external_id": "chat", **fields})
    drain()
    return run


def written(work):
    def position():
        return connection.connection.execute("SELECT pg_current_wal_insert_lsn() - '0/0'").fetchone()[0]

    before = position()
    work()
    return position() - before


def test_it_is_logged_once_and_reads_whole_after_every_turn(agent):
    for count in range(18, 30):
        run = agent.get(f"/trajectories/{send(agent, count)['id']}")
        assert [step["text"] for step in run["transcript"]["steps"]] == [
            each["content"] for each in turns(count)
        ]
    assert list(Event.objects.filter(action__startswith="run.").values_list("action")) == [("run.recorded",)]


def test_a_turn_writes_little_of_a_long_conversation(agent):
    whole = written(lambda: send(agent, 300))
    assert min(written(lambda count=count: send(agent, count)) for count in (301, 302, 303)) < whole / 10


@pytest.fixture
def continued(admin):
    send(admin, 30, subject_id="ada")
    run = send(admin, 32, subject_id="ada")
    assert Continuation.objects.exists()
    return run


def test_its_last_turns_are_found_once_it_is_quiet(admin, continued):
    Continuation.objects.update(created_at=timezone.now() - timedelta(minutes=6))
    join_quiet()
    assert not Continuation.objects.exists()
    assert admin.get("/trajectories", q="question31")["count"] == 1
    assert len(admin.get(f"/trajectories/{continued['id']}")["transcript"]["steps"]) == 64


def test_its_last_turns_are_exported_and_erased_with_it(admin, continued):
    assert b"Question31" in exported(admin)
    admin.post("/erasures", {"subject_id": "ada"})
    assert "question31" not in stored()


def test_a_change_to_an_earlier_turn_replaces_it(admin, continued):
    run = send(admin, 31, subject_id="ada")
    assert len(admin.get(f"/trajectories/{run['id']}")["transcript"]["steps"]) == 62
    assert Event.objects.filter(action="run.replaced").count() == 1
    assert "question31" not in stored()
