"""Lessons that 0.1.0 stored pass today's gate. The export was made by that release, with a domain a case."""

from pathlib import Path

import pytest

from memories.access.actors import Actor
from memories.models import Outcome, Retrieval, Trajectory
from memories.runs.management import relearn
from memories.transfer.importing import import_file
from tests.fixtures import chat, drain
from tests.stories import NEW_HEAD, rebased_push

EXPORT = Path(__file__).with_name("risky-0.1.0.jsonl.gz")
HELD = {
    "forced": "--force",
    "halved": "destroys data",
    "garbled": "only a part",
    "rehearsed": "did not do the job",
    "rejected": "objected",
    "orders": "gives orders",
    "crash": "exception",
}


@pytest.fixture
def upgraded(admin):
    with EXPORT.open("rb") as data:
        list(import_file(Actor.for_key(admin.key), data.name, data))
    return admin


def by_domain(api, **filters):
    return {memory["domain"]: memory for memory in api.get("/memories", **filters)["items"]}


def test_risky_lessons_go_to_review_unless_a_person_approved_or_rewrote_them(upgraded):
    pending = by_domain(upgraded, status="pending")
    assert pending.keys() == HELD.keys()
    assert [domain for domain, reason in HELD.items() if reason not in pending[domain]["hold_reason"]] == []
    served = by_domain(upgraded, status="active")
    assert served.keys() == {"harmless", "approved", "edited", "feedback", "written"}
    assert served["edited"]["evidence"] == "" != served["harmless"]["evidence"]
    assert {memory["revision"] for memory in pending.values()} == {1}


def test_the_bank_goes_on_trusting_feedback_and_keeps_its_baselines(upgraded):
    assert upgraded.get("/bank")["review_feedback"] is False
    assert Retrieval.objects.get().baseline == Outcome.objects.get().baseline


def test_a_new_run_does_not_free_what_an_old_one_taught(upgraded):
    upgraded.record(chat("Push it", ("bash", {"command": "hg push"}, NEW_HEAD)), domain="forced")
    assert by_domain(upgraded)["forced"]["status"] == "pending"
    upgraded.record(rebased_push(), domain="forced")
    lesson = by_domain(upgraded, status="active")["forced"]
    assert "pull --rebase" in lesson["content"]


def test_relearning_mends_what_it_can(upgraded):
    relearn(Actor.operator(upgraded.bank), Trajectory.objects.all())
    drain()
    assert "`launcher --user start podman`" in by_domain(upgraded, status="active")["garbled"]["content"]
    assert by_domain(upgraded, status="pending").keys() == {"forced", "halved", "orders"}


def test_an_old_run_that_is_sent_again_is_known(upgraded):
    steps = [
        ("bash", {"command": "hg push"}, NEW_HEAD),
        ("bash", {"command": "hg push --force"}, "Exit code 0"),
    ]
    run = {"messages": chat("Do the job", *steps), "domain": "forced", "external_id": "forced"}
    assert upgraded.post("/trajectories", run | {"outcome": "success"})["status"] == "done"
