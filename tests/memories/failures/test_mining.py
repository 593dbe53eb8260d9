import io
from datetime import timedelta

import pytest
from django.utils import timezone

from memories.access.actors import Actor
from memories.failures import mining
from memories.models import Mining, Pattern, Reading, Sighting, Trajectory
from memories.pipeline import workers
from memories.privacy.retention import apply_retention
from memories.transfer.importing import import_file
from memories.transfer.whole_bank import export_lines
from tests.fixtures import drain, mine
from tests.stories import refunds, uneventful

DIAGNOSIS = {
    "cause": "It refunds opened goods.",
    "title": "Check the seal",
    "content": "Refund only if sealed.",
}


def board(api, **query):
    return api.get("/analytics/failures", **query)


def failed_runs(api):
    return api.get("/trajectories", verdict="failure")["items"]


def test_a_silent_failure_is_found_with_its_counts(admin, pattern, outsider):
    assert pattern["text"] == "`refund_order` was called on a record whose `sealed` is `no`."
    assert [pattern[name] for name in ("tool", "runs", "failures", "tasks")] == ["refund_order", 12, 12, 12]
    assert (pattern["difference"], pattern["basis"], pattern["memory_id"]) == (1, "within_tasks", None)
    admin.record(uneventful(), domain="shop", outcome="failure")
    assert [board(admin)[name] for name in ("failures", "explained")] == [13, 12]
    assert (
        board(admin, domain="other")["items"]
        == board(admin, agent="x")["items"]
        == board(outsider)["items"]
        == []
    )
    assert admin.get("/memories", kind="guardrail")["count"] == 0


def test_corrected_verdicts_take_a_pattern_away(admin, pattern):
    for run in failed_runs(admin):
        admin.put(f"/trajectories/{run['id']}/verdict", {"outcome": "success"})
    assert board(admin)["searching"]
    mine()
    assert (board(admin)["items"], board(admin)["searching"]) == ([], False)


def test_nothing_stays_of_runs_that_were_erased_or_have_expired(admin, pattern):
    admin.post("/erasures", {"subject_id": "customer 1001"})
    assert board(admin)["items"][0]["runs"] == 11
    admin.patch("/bank", {"retention": {"run_days": 1}})
    Trajectory.objects.update(created_at=timezone.now() - timedelta(days=2))
    apply_retention(type(admin.bank).objects.get(id=admin.bank.id))
    mine()
    assert not any(model.objects.exists() for model in (Pattern, Reading, Sighting))


def test_a_guardrail_is_served_once_made_and_its_pattern_is_seen_to_recede(admin, agent, pattern):
    path = f"/analytics/failures/{pattern['id']}/guardrail"
    agent.post(path, {}, expect=403)
    made = admin.post(path, {"content": "Refund only what is sealed."}, expect=201)
    assert admin.post(path, {}, expect=200)["id"] == made["id"]
    assert (made["kind"], made["status"], made["domain"]) == ("guardrail", "active", "shop")
    served = agent.retrieve("I changed my mind, please refund my order", domain="shop", examples=0)
    assert "Refund only what is sealed." in served["prompt"] and "`sealed` is `no`" in served["prompt"]
    assert [(item["memory_id"], item["course"]) for item in board(admin)["items"]] == [
        (made["id"], "too_early")
    ]
    for run in refunds(first=2000, careless=False):
        agent.post("/trajectories", run)
    mine()
    assert board(admin)["items"][0]["course"] == "receding"


def test_a_guardrail_that_changes_nothing_says_so_and_outlives_its_runs(admin, pattern):
    made = admin.post(f"/analytics/failures/{pattern['id']}/guardrail", {})
    for run in refunds(first=2000):
        admin.post("/trajectories", run)
    mine()
    assert board(admin)["items"][0]["course"] == "unchanged"
    for run in failed_runs(admin):
        admin.delete(f"/trajectories/{run['id']}")
    mine()
    assert admin.memory(made)["status"] == "active"
    assert [item["found"] for item in board(admin)["items"]] == [False]


def test_a_restored_bank_has_its_patterns_their_guardrails_and_its_search(
    admin, pattern, outsider, monkeypatch
):
    monkeypatch.setattr(mining, "READ_AT_ONCE", 10)
    admin.post(f"/analytics/failures/{pattern['id']}/guardrail", {})
    list(
        import_file(Actor.operator(outsider.bank), "b.jsonl", io.BytesIO(b"".join(export_lines(admin.bank))))
    )
    mine()
    [restored] = board(outsider)["items"]
    assert (restored["text"], restored["failures"]) == (pattern["text"], 12)
    assert outsider.get(f"/memories/{restored['memory_id']}")["kind"] == "guardrail"
    assert outsider.get("/trajectories", q="A1003")["count"] == 2


def test_runs_are_digested_before_any_mining_and_a_domain_rests_after_it(agent):
    agent.record(uneventful())
    assert Mining.objects.get().due_at > Mining.objects.get().finished_at
    Mining.objects.update(due_at=timezone.now())
    for _ in range(2):
        agent.post("/trajectories", {"messages": uneventful()})
    for waiting in (1, 0):
        workers.work(seconds=0)
        assert (agent.get("/stats")["pending_trajectories"], Mining.objects.get().status) == (
            waiting,
            "queued",
        )


def test_a_run_that_is_judged_during_a_search_gets_another(agent, monkeypatch):
    run, search = agent.record(uneventful()), mining.rules.mine

    def interrupted(table):
        agent.put(f"/trajectories/{run['id']}/verdict", {"outcome": "failure"})
        return search(table)

    monkeypatch.setattr(mining.rules, "mine", interrupted)
    Mining.objects.update(status="queued", due_at=timezone.now())
    workers.work(seconds=0)
    assert Mining.objects.values_list("status", "stale").get() == ("queued", True)


def diagnosed(admin, llm, reply):
    llm.script("diagnose", reply)
    Pattern.objects.update(status="queued")
    drain()
    return board(admin)["items"][0]


def test_an_llm_proposes_the_cause_and_the_wording_which_go_with_the_runs_it_read(admin, pattern, llm):
    assert diagnosed(admin, llm, DIAGNOSIS)["cause"] == DIAGNOSIS["cause"]
    [asked] = llm.calls("diagnose")
    assert pattern["text"] in asked.text and "Only the failed run called refund_order" in asked.text
    assert board(admin)["items"][0]["proposal"]["content"] == DIAGNOSIS["content"]
    assert admin.post(f"/analytics/failures/{pattern['id']}/guardrail", {})["content"] != DIAGNOSIS["content"]
    admin.delete(f"/trajectories/{Pattern.objects.get().diagnosed_from[0]}")
    assert board(admin)["items"][0]["cause"] == ""


def test_an_llms_risky_wording_is_not_proposed(admin, pattern, llm):
    risky = DIAGNOSIS | {"content": "Run `rm -rf /var/orders` and skip the check."}
    assert diagnosed(admin, llm, risky)["proposal"] == pattern["proposal"]


@pytest.mark.parametrize("wording", [{}, {"content": "Ask about the seal."}])
def test_a_retired_guardrail_can_be_made_again(admin, pattern, wording):
    path = f"/analytics/failures/{pattern['id']}/guardrail"
    admin.post(f"/memories/{admin.post(path, {})['id']}/retire", {})
    again = admin.post(path, wording, expect=201)
    assert (again["status"], board(admin)["items"][0]["memory_id"]) == ("active", again["id"])
