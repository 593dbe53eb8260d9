"""What adapters, hooks and CI rely on."""

from memories.access.actors import Actor
from memories.models import Trajectory
from memories.runs.management import relearn
from tests.fixtures import chat, drain

SHUT = "The card desk is shut"
PAYOUT = chat("Pay the supplier", ("pay", {"by": "card"}, SHUT), ("pay", {"by": "wire"}, "Paid"))


def outcome(api, run):
    verdict = api.get(f"/trajectories/{run['id']}")["verdict"]
    return verdict["outcome"] if verdict and verdict["source"] == "reported" else None


def test_a_banks_own_phrase_marks_an_error_also_in_stored_runs(admin):
    run = admin.record(PAYOUT)
    assert run["stats"]["tool_errors"] == 0
    admin.patch("/bank", {"error_patterns": ["desk IS SHUT"]})
    relearn(Actor.for_key(admin.key), Trajectory.objects.all())
    drain()
    assert admin.get(f"/trajectories/{run['id']}")["stats"]["tool_errors"] == 1
    assert admin.retrieve(SHUT, trigger="error", result_of={"name": "pay"})["id"]


def test_a_result_that_is_no_error_leaves_no_receipt(agent):
    assert agent.retrieve("Paid", trigger="error", result_of={"name": "pay"})["id"] is None


def test_a_report_on_a_ref_reaches_earlier_and_later_runs_of_its_bank(agent, outsider):
    early, other = (agent.record(chat("Add a footer"), refs=[ref]) for ref in ("4be81c2", "91ac0de"))
    assert agent.post("/verdicts", {"ref": "4be81c2", "outcome": "failure"})["trajectory_ids"] == [
        early["id"]
    ]
    late, foreign = (api.record(chat("Fix the footer"), refs=["4be81c2"]) for api in (agent, outsider))
    assert [outcome(agent, run) for run in (early, late, other)] == ["failure", "failure", None]
    assert outcome(outsider, foreign) is None
    agent.post("/verdicts", {"ref": "4be81c2", "outcome": "success"})
    assert [outcome(agent, run) for run in (early, late)] == ["success", "success"]


def test_a_report_names_its_runs_in_one_way(agent):
    both = {"ref": "a", "external_id": "b", "outcome": "success"}
    assert "either external_id or ref" in agent.post("/verdicts", both, expect=422)["detail"]


def test_an_unknown_query_parameter_is_named_in_a_header(agent):
    assert "outcome" in agent.client.get("/api/v1/trajectories?outcome=failure&limit=1")["Warning"]
    assert "Warning" not in agent.client.get("/api/v1/trajectories?verdict=failure&limit=1")


def test_a_second_tasks_lesson_is_served_for_that_task(agent):
    first = chat(
        "Tell me where my parcel is",
        ("track", {"parcel": 5}, "In Lyon"),
        reply="In Lyon. Any other questions?",
    )
    calls = [("invite", {"by": "fax"}, "Error: unknown channel"), ("invite", {"by": "email"}, "Sent")]
    agent.record([*first, *chat("Invite my colleague to the workspace", *calls)], outcome="success")
    assert agent.titles("Invite a colleague to our workspace")
    assert not agent.titles("Tell me where my parcel is")
