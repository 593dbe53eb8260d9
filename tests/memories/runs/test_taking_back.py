"""Deletes, replacements, merges and undos, where they meet."""

from memories.models import Memory
from tests.memories.distill.test_matts import CAREFUL, TASK, consensus, run_group
from tests.memories.review.test_review import ALWAYS, MERGED, NEVER, decide, served
from tests.stories import uneventful

TITLE, CONTENT = "Back up before migrating", "Dump the database before you run a migration."
LESSON = {"title": TITLE, "content": CONTENT}
TWIN = {"title": TITLE, "content": CONTENT.rstrip(".")}
TRIPLET = {"title": TITLE, "content": CONTENT.replace(".", "!")}


def teach(api, name, *lessons):
    """Report or replace the run of this name. With no lessons, it takes back those that it had."""
    return api.record(uneventful(), external_id=name, lessons=list(lessons))


def learned(api, name, lesson):
    return {"id": teach(api, name, lesson)["memory_ids"][0]}


def succeed(api, memory):
    api.post(f"/memories/{memory['id']}/outcomes", {"outcome": "success"})


def merged_pair(api):
    """A survivor and its duplicate, from the runs `first` and `second`. Each has an outcome."""
    pair = learned(api, "first", LESSON), learned(api, "second", TWIN)
    for memory in pair:
        succeed(api, memory)
    assert api.consolidate()["duplicates_merged"] == 1
    return pair


def chain(api):
    """Three duplicates, each merged into the next."""
    middle, last = api.add(**LESSON), api.add(**TWIN)
    api.consolidate()
    head = api.add(**TRIPLET)
    succeed(api, head)
    api.consolidate()
    assert [api.memory(memory)["merged_into"] for memory in (last, middle)] == [middle["id"], head["id"]]
    return last, middle, head


def test_deleting_the_last_run_that_supports_a_lesson_deletes_it(admin):
    teach(admin, "first", LESSON)
    second = teach(admin, "second", LESSON)
    teach(admin, "first")
    admin.delete(f"/trajectories/{second['id']}")
    assert admin.get("/memories")["count"] == 0


def test_a_lesson_that_was_also_added_by_hand_outlives_its_run(admin):
    run = teach(admin, "first", LESSON)
    for _ in range(2):
        assert admin.post("/memories", LESSON, expect=200)["id"] in run["memory_ids"]
    admin.delete(f"/trajectories/{run['id']}")
    assert [memory["source_count"] for memory in admin.get("/memories")["items"]] == [1]


def test_deleting_a_run_before_it_is_digested_takes_back_its_receipts_credit(admin):
    memory, receipt = admin.add(**LESSON), admin.retrieve(TITLE)["id"]
    admin.post(f"/retrievals/{receipt}/outcome", {"outcome": "success"})
    run = admin.post("/trajectories", {"log": "done", "retrieval_ids": [receipt]})
    admin.delete(f"/trajectories/{run['id']}")
    assert admin.memory(memory)["usage_count"] == 0


def test_deleting_a_run_leaves_another_runs_receipts(admin):
    receipt = admin.retrieve(TITLE, external_id="first")["id"]
    admin.record(uneventful(), retrieval_ids=[receipt])
    admin.delete(f"/trajectories/{teach(admin, 'first')['id']}")
    admin.get(f"/retrievals/{receipt}", expect=200)


def test_a_replacement_that_repeats_its_outcome_does_not_undo_a_correction(agent):
    agent.record(uneventful(), external_id="r1", outcome="success")
    agent.post("/verdicts", {"external_id": "r1", "outcome": "failure"})
    run = agent.record(uneventful("Say goodbye"), external_id="r1", outcome="success")
    assert run["verdict"]["outcome"] == "failure"


def test_a_rollout_that_is_replaced_leaves_its_group_or_joins_it(agent):
    group, _ = run_group(agent, [(CAREFUL, "success", {"external_id": name}) for name in "ab"])
    agent.record(uneventful(), external_id="a")
    assert consensus(agent) == []
    agent.record(CAREFUL, external_id="a", outcome="success", matts_id=group["id"])
    assert len(consensus(agent)) == 1


def test_a_survivor_keeps_its_outcomes_while_its_duplicate_supports_it(admin):
    survivor, _ = merged_pair(admin)
    teach(admin, "first")
    kept = admin.memory(survivor)
    assert (kept["status"], kept["usage_count"], kept["source_count"]) == ("active", 2, 1)


def test_a_survivor_goes_and_comes_back_with_its_duplicates_support(admin):
    survivor, _ = merged_pair(admin)
    teach(admin, "first")
    teach(admin, "second")
    assert admin.memory(survivor)["status"] == "retired"
    teach(admin, "second", TWIN)
    assert admin.memory(survivor)["status"] == "active"


def test_undoing_a_merge_retires_a_survivor_that_only_the_duplicate_supported(admin):
    survivor, duplicate = merged_pair(admin)
    teach(admin, "first")
    admin.post(f"/memories/{duplicate['id']}/restore")
    assert [admin.memory(memory)["status"] for memory in (survivor, duplicate)] == ["retired", "active"]


def test_deleting_a_survivor_does_not_bring_back_a_duplicate_that_lost_its_support(admin):
    survivor, _ = merged_pair(admin)
    teach(admin, "second")
    admin.delete(f"/memories/{survivor['id']}")
    assert admin.titles(TITLE) == []


def test_deleting_the_middle_of_a_chain_does_not_bring_back_a_retired_lesson(admin):
    last, middle, head = chain(admin)
    admin.post(f"/memories/{head['id']}/retire")
    admin.delete(f"/memories/{middle['id']}")
    assert admin.titles(TITLE) == [] and admin.memory(last)["merged_into"] == head["id"]


def test_a_merge_that_is_undone_is_not_made_again_further_up_its_chain(admin):
    last, _, _ = chain(admin)
    admin.post(f"/memories/{last['id']}/restore")
    assert admin.consolidate()["duplicates_merged"] == 0


def test_deleting_what_a_review_merged_puts_its_pair_back_in_the_queue(admin):
    for title in (ALWAYS, NEVER):
        admin.add(title)
    admin.consolidate()
    [pair] = admin.get("/contradictions")["items"]
    admin.delete(f"/memories/{decide(admin, pair, 'merge', merged=MERGED)['merged_id']}")
    assert served(admin) == {ALWAYS: True}


def test_a_survivor_inherits_its_duplicates_open_review(admin):
    older, rival = admin.add(**LESSON), admin.add("Migrating needs no ceremony", "Just run the migration.")
    admin.post(f"/memories/{older['id']}/links", {"target_id": rival["id"], "kind": "contradicts"})
    admin.consolidate()
    proven = admin.add(**TWIN)
    succeed(admin, proven)
    assert admin.consolidate()["duplicates_merged"] == 1
    [pair] = admin.get("/contradictions", status="open")["items"]
    assert {pair["a"]["id"], pair["b"]["id"]} == {proven["id"], rival["id"]}


def test_pruning_leaves_a_memory_that_stands_for_a_persons(admin, agent):
    survivor = agent.add(**LESSON)
    admin.add(**TWIN)
    admin.consolidate()
    for _ in range(10):
        agent.post(f"/memories/{survivor['id']}/outcomes", {"outcome": "failure"})
    assert admin.consolidate()["memories_pruned"] == 0


def test_in_sequence_a_lesson_that_was_merged_is_given_as_its_survivor(admin):
    survivor = admin.add(**LESSON)
    group = admin.post("/matts", {"task": TASK, "mode": "sequential"})
    admin.record(uneventful(), task="Something unrelated", matts_id=group["id"], lessons=[TWIN])
    admin.consolidate()
    assert Memory.objects.filter(status="merged").count() == 1
    given = admin.retrieve(TASK, matts_id=group["id"])["memories"]
    assert [memory["id"] for memory in given] == [survivor["id"]]
