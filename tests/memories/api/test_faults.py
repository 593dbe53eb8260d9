"""Ways to lose, leak or miscount what was reported."""

import json
import logging
from uuid import uuid4

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from memories.models import Memory, Retrieval, Trajectory
from memories.transfer.exporting import FORMS
from tests.client.support import LiveBank
from tests.fixtures import chat, drain
from tests.stories import checkout


def test_a_secret_reaches_neither_the_logs_nor_an_export(admin, caplog):
    caplog.set_level(logging.DEBUG)
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    lessons = [{"title": "Push with care", "content": f"Use {token}"}]
    admin.record(
        chat(f"Push with {token}", ("push", {"auth": token}, token)),
        metadata={"note": token},
        lessons=lessons,
    )
    assert token not in admin.post("/trajectories", {"log": token, "outcome": token}, expect=422)["detail"]
    exports = [admin.client.get("/api/v1/export", {"format": form}).getvalue() for form in FORMS]
    assert b"Push with care" in exports[0]
    assert token not in caplog.text and not any(token.encode() in export for export in exports)


@pytest.mark.parametrize("outcome", ["success", "failure"])
def test_an_outcome_with_a_note_and_no_steps_teaches_or_says_why_not(agent, outcome):
    run = agent.record(
        [], task="Refund an order", outcome=outcome, feedback="Read the ledger before a refund."
    )
    assert run["status"] == "done" and (run["memory_ids"] or run["note"])
    stats = agent.get("/stats")
    assert stats["trajectories"] == Trajectory.objects.count() == 1
    assert stats["memories"] + stats["pending_memories"] == Memory.objects.count() == len(run["memory_ids"])


def test_a_deletion_that_names_nothing_is_refused(admin):
    admin.record(checkout(1))
    admin.delete("/trajectories", expect=405)
    admin.delete("/memories", expect=405)
    for body in ({}, {"subject_id": ""}, {"subject_id": " "}):
        admin.post("/erasures", body, expect=422)
    assert Trajectory.objects.count() == 1


def test_an_import_keeps_a_run_whose_receipts_it_cannot_all_claim(agent, outsider):
    free, taken, foreign = (api.retrieve("Ship it")["id"] for api in (agent, agent, outsider))
    agent.record(chat("Ship it"), retrieval_ids=[taken])
    line = json.dumps(
        {"log": "Done.", "retrieval_ids": [str(uuid4()), free, taken, foreign], "matts_id": str(uuid4())}
    )
    first, again = (
        agent.client.post("/api/v1/imports", {"file": SimpleUploadedFile("runs.jsonl", line.encode())}).json()
        for _ in range(2)
    )
    assert (first["trajectories"], first["refused"], again["unchanged"]) == (1, 0, 1)
    assert str(Retrieval.objects.get(trajectory=first["trajectory_ids"][0]).id) == free


def test_a_late_outcome_shows_the_status_of_the_work_that_it_starts(agent):
    late = {"external_id": "one", "outcome": "success"}
    assert agent.post("/verdicts", late, expect=202, wait=1)["status"] is None
    agent.record(checkout(1), external_id="one")
    assert agent.post("/verdicts", late | {"outcome": "failure"})["status"] == "queued"
    drain()
    assert agent.post("/verdicts", late | {"outcome": "failure"})["status"] == "done"


def test_both_late_outcomes_can_be_waited_for(server):
    live = LiveBank(server)

    def waited(path, **body):
        return live.http.post(path, json=body, params={"wait": 60}).raise_for_status().json()

    receipt = live.post("/retrieve", query="Apply my coupon", external_id="one")
    run = waited("/trajectories", messages=checkout(1), external_id="one")
    verdict = waited("/verdicts", external_id="one", outcome="failure", feedback="List the coupons first.")
    assert verdict == {
        "external_id": "one",
        "outcome": "failure",
        "ref": "",
        "trajectory_id": run["id"],
        "trajectory_ids": [run["id"]],
        "status": "done",
    }
    credited = waited(f"/retrievals/{receipt['id']}/outcome", outcome="success")
    assert (credited["id"], credited["outcome"], credited["status"]) == (receipt["id"], "success", "done")
