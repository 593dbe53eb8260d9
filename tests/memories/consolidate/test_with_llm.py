import re

import pytest

from memories.consolidate import synthesis as stage
from memories.models import Link, Trajectory
from tests.fixtures import drain
from tests.harness.llm import LESSON, Fault
from tests.memories.distill.test_matts import CAREFUL, HASTY, run_group
from tests.memories.llm.helpers import GUARDRAIL, fresh, memories
from tests.stories import checkout

BACKUP = "Back up the database before running a migration"
DUMP = "Take a database dump before you migrate the schema"
ALWAYS, NEVER = "Always squash commits before merging", "Never squash commits before merging"


def says(relation, *, number=1, **fields):
    return {"pairs": [{"number": number, "relation": relation, **fields}]}


def statuses(api):
    return sorted(memory["status"] for memory in memories(api))


def synthesis(*runs):
    return {"lessons": [GUARDRAIL | {"kind": "guardrail", "runs": list(runs)}]}


@pytest.fixture
def runs(admin, llm):
    llm.script("distill", {"lessons": []})
    return [admin.record(checkout(order), outcome="failure", domain="shop") for order in range(3)]


def test_the_llm_merges_a_paraphrase_with_one_call_and_it_can_be_undone(admin, each_llm):
    older, newer = admin.add(BACKUP), admin.add(DUMP)
    each_llm.script("classify", says("duplicate"))
    assert admin.consolidate()["duplicates_merged"] == len(each_llm.requests) == 1
    assert admin.memory(newer)["merged_into"] == older["id"]
    admin.post(f"/memories/{newer['id']}/restore")
    admin.consolidate()
    assert statuses(admin) == ["active", "active"]


def test_a_contradiction_is_queued_with_the_llms_reason(admin, llm):
    admin.add(BACKUP)
    admin.add(DUMP)
    llm.script("classify", says("contradiction", reason="They name different tools.", confidence=0.7))
    admin.consolidate()
    [pair] = admin.get("/contradictions", status="open")["items"]
    assert (pair["reason"], pair["score"]) == ("They name different tools.", 0.7)


@pytest.mark.parametrize(
    ("relation", "kind", "source"),
    [
        ("refines", "refines", DUMP),
        ("refined_by", "refines", BACKUP),
        ("entails", "entails", DUMP),
        ("entailed_by", "entails", BACKUP),
    ],
)
def test_a_link_points_the_way_that_the_llm_says(admin, llm, relation, kind, source):
    ids = {title: admin.add(title)["id"] for title in (BACKUP, DUMP)}
    llm.script("classify", says(relation, confidence=0.73))
    admin.consolidate()
    [link] = admin.get(f"/memories/{ids[DUMP]}/links")["items"]
    assert (link["kind"], link["source_id"], link["confidence"]) == (kind, ids[source], 0.73)


def test_a_merge_with_a_number_that_was_not_offered_is_not_made(admin, llm):
    for title in (BACKUP, DUMP, f"{BACKUP} in production", f"{DUMP} on staging"):
        admin.add(title)
    llm.script("classify", says("duplicate", number=41))
    run = admin.consolidate()
    assert re.search(r"^3\. ", llm.requests[-1].text, re.MULTILINE)
    assert (run["status"], run["duplicates_merged"], statuses(admin)) == ("done", 0, ["active"] * 4)


def test_a_link_with_a_number_that_was_not_offered_is_not_made(admin, llm):
    admin.add(BACKUP)
    admin.add(DUMP)
    llm.script("classify", says("entails", number=41, confidence=0.73))
    assert admin.consolidate()["status"] == "done" and llm.requests
    assert not Link.objects.filter(confidence=0.73).exists()


@pytest.mark.parametrize(
    ("titles", "asked"),
    [
        (("Flush the DNS cache after changing a record", "Quote CSV fields that hold commas"), 0),
        ((BACKUP, "Run each migration inside a transaction"), 1),
        ((ALWAYS, NEVER), 1),
    ],
    ids=["unrelated", "too unlike", "opposed"],
)
def test_a_wrong_merge_is_refused(admin, llm, titles, asked):
    for title in titles:
        admin.add(title)
    llm.script("classify", says("duplicate"))
    admin.consolidate()
    assert (statuses(admin), len(llm.requests)) == (["active", "active"], asked)


def test_rules_class_a_pair_when_the_reply_is_unusable(admin, llm):
    admin.add(ALWAYS)
    admin.add(NEVER)
    llm.script("classify", "I would rather not say.")
    assert admin.consolidate()["contradictions_found"] == len(llm.requests) == 1


def test_an_outage_leaves_the_consolidation_waiting(admin, llm):
    admin.add(ALWAYS)
    admin.add(NEVER)
    llm.fault = Fault(503)
    run = admin.consolidate()
    assert (run["status"], run["contradictions_found"]) == ("queued", 0) and run["error"]


def test_a_synthesized_lesson_cites_its_runs_which_are_read_once(admin, llm, runs):
    llm.script("synthesize", synthesis(1, 2))
    assert [admin.consolidate()["memories_synthesized"] for _ in range(2)] == [1, 0]
    [memory] = memories(admin)
    assert (memory["kind"], memory["origin"], memory["domain"]) == ("guardrail", "llm", "shop")
    cited = [run for run in (fresh(admin, run) for run in runs) if run["memory_ids"]]
    assert [run["insights"][-1]["kind"] for run in cited] == ["synthesized"] * 2
    assert len(llm.calls("synthesize")) == 1
    for run in cited:
        admin.delete(f"/trajectories/{run['id']}")
    assert not memories(admin)


def test_a_synthesized_lessons_kind_is_read_in_any_case(admin, llm, runs):
    llm.script("synthesize", {"lessons": [LESSON | {"kind": "Guardrail", "runs": [1, 2]}]})
    admin.consolidate()
    assert [memory["kind"] for memory in memories(admin)] == ["guardrail"]


@pytest.mark.parametrize("reply", [synthesis(1), synthesis(1, 1), synthesis(1, 41), "No."])
def test_a_synthesis_that_rests_on_fewer_than_two_offered_runs_is_dropped(admin, llm, runs, reply):
    llm.script("synthesize", reply)
    assert admin.consolidate()["status"] == "done"
    assert llm.calls("synthesize") and not memories(admin)


def test_a_synthesis_is_dropped_if_one_of_its_runs_was_deleted_meanwhile(admin, llm, runs, monkeypatch):
    twin, ask = admin.record(checkout(0), outcome="failure", domain="shop"), stage._ask

    def ask_then_delete(offered):
        lessons = ask(offered)
        admin.delete(f"/trajectories/{twin['id']}")
        return lessons

    monkeypatch.setattr(stage, "_ask", ask_then_delete)
    llm.script("synthesize", synthesis(1, 2))
    assert admin.consolidate()["status"] == "done"
    assert Trajectory.objects.count() == 3 and not memories(admin)


def test_the_llm_contrasts_a_groups_rollouts_until_they_end_alike(admin, llm):
    llm.script("distill", {"lessons": []})
    llm.script("contrast", {"lessons": [LESSON]})
    group, rollouts = run_group(admin, [(CAREFUL, "success", {}), (HASTY, "failure", {})])
    [memory] = memories(admin)
    assert (memory["origin"], memory["source_count"], group["memory_ids"]) == ("llm", 2, [memory["id"]])
    [request] = llm.calls("contrast")
    assert "validate_catalogue" in request.text and "force_unlock" in request.text
    admin.put(f"/trajectories/{rollouts[0]['id']}/verdict", {"outcome": "failure"})
    drain()
    assert not memories(admin) and len(llm.calls("contrast")) == 1


def test_a_bank_that_does_not_use_the_llm_learns_by_rules_even_while_it_is_down(admin, outsider, llm):
    llm.fault = Fault(503)
    assert outsider.record(checkout(1))["status"] == "queued"
    llm.requests.clear()
    admin.patch("/bank", {"use_llm": False})
    for outcome in (None, "success", "failure", "success"):
        assert admin.record(checkout(1), outcome=outcome)["memory_ids"]
    assert run_group(admin, [(CAREFUL, "success", {}), (HASTY, "failure", {})])[0]["memory_ids"]
    admin.add(ALWAYS)
    admin.add(NEVER)
    assert admin.consolidate()["contradictions_found"] == 1
    assert not llm.requests
