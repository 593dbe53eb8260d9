from unittest.mock import patch

from django.db.models import F
from psycopg import Cursor

from memories.judge.fitting import MAX_AGE
from memories.judge.heuristic import judge_by_heuristic
from memories.models import FittedJudge, Judge, Trajectory, Verdict
from tests.fixtures import chat, drain

DELIVERED = chat("Send the parcel", ("deliver", {}, "ok"), reply="It is on its way.")
DISCARDED = chat("Send the parcel", ("discard", {}, "ok"), reply="That is gone now.")
BROKEN = chat("Send the parcel", ("deliver", {}, "Error: the depot is closed"))


def teach(api, pairs):
    for number in range(pairs):
        for messages, outcome in ((DELIVERED, "success"), (DISCARDED, "failure")):
            body = {"messages": messages, "outcome": outcome, "task_id": f"{outcome} {number}"}
            api.post("/trajectories", body | {"domain": "post"})


def said(api, messages, domain="post"):
    return api.record(messages, domain=domain)["verdict"]["outcome"]


def test_a_rule_decides_a_run_in_a_new_bank(agent):
    verdict = agent.record(BROKEN)["verdict"]
    assert (verdict["outcome"], verdict["source"]) == ("failure", "heuristic")


def test_labels_teach_only_their_own_domain_and_bank(agent, outsider):
    assert said(agent, DELIVERED) == "unknown"
    teach(agent, 16)
    assert [said(agent, DELIVERED), said(agent, DISCARDED)] == ["success", "failure"]
    assert [said(agent, DELIVERED, "freight"), said(outsider, DELIVERED)] == ["unknown", "unknown"]


def test_a_live_run_profits_from_an_import_that_is_still_queued(agent):
    teach(agent, 16)
    Trajectory.objects.update(bulk=True)
    assert said(agent, DISCARDED) == "failure"


def test_late_verdicts_switch_off_a_rule(admin):
    runs = [admin.record(BROKEN, domain="post") for _ in range(2)]
    for run in runs:
        admin.put(f"/trajectories/{run['id']}/verdict", {"outcome": "success"})
    assert said(admin, BROKEN) == "unknown"


def test_verdicts_of_judges_are_no_labels(agent):
    for _ in range(2):
        agent.record(BROKEN, domain="post", outcome="success")
    Trajectory.objects.update(verdict_source=Judge.LLM)
    FittedJudge.objects.all().delete()
    assert said(agent, BROKEN) == "failure"


def test_a_retried_run_is_judged_without_its_own_label(admin):
    run = admin.record(BROKEN, domain="post", outcome="success")
    assert said(admin, BROKEN) == "unknown"
    admin.post(f"/trajectories/{run['id']}/retry")
    drain()
    assert Verdict.objects.get(trajectory=run["id"], source=Judge.HEURISTIC).outcome == "failure"


def test_deleted_runs_leave_the_judge_once_it_is_old(admin):
    run = admin.record(BROKEN, domain="post", outcome="success")
    admin.delete(f"/trajectories/{run['id']}")
    FittedJudge.objects.update(created_at=F("created_at") - MAX_AGE)
    assert said(admin, BROKEN) == "failure"


def test_a_fresh_judge_takes_one_query(agent):
    agent.record(DELIVERED, outcome="success")
    agent.record(DELIVERED)
    run = Trajectory.objects.select_related("bank", "recording").get(id=agent.record(DELIVERED)["id"])
    with patch.object(Cursor, "execute", autospec=True, side_effect=Cursor.execute) as execute:
        judge_by_heuristic(run, run.recording.transcript, {})
    assert execute.call_count == 1


def test_the_report_card_sets_each_judge_beside_the_commoner_outcome(agent, reader, outsider):
    agent.record(BROKEN, domain="post", outcome="failure")
    for _ in range(2):
        run = agent.record(DELIVERED, domain="post", outcome="success")
    agent.record(BROKEN, domain="freight", outcome="success")
    agent.record(BROKEN, domain="post")
    Verdict.objects.create(bank=agent.bank, trajectory_id=run["id"], source=Judge.LLM, outcome="success")
    fields = ("judge", "domain", "runs", "decided", "agreed", "agreement", "majority_on_decided")
    grades = reader.get("/analytics/judges")["items"]
    assert [tuple(grade[field] for field in fields) for grade in grades] == [
        ("heuristic", None, 4, 2, 1, 0.5, 0.5),
        ("heuristic", "freight", 1, 1, 0, 0, 1),
        ("heuristic", "post", 3, 1, 1, 1, 0),
        ("llm", None, 1, 1, 1, 1, 1),
        ("llm", "post", 1, 1, 1, 1, 1),
    ]
    assert (grades[0]["coverage"], grades[0]["majority"]) == (0.5, 0.75)
    assert outsider.get("/analytics/judges")["items"] == []
