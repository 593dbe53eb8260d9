from datetime import timedelta

import pytest
from django.utils import timezone

from memories.consolidate.stage import consolidate
from memories.db import jobs
from memories.lessons import pairs
from memories.lessons.schedule import request_daily_consolidations, runnable_consolidations
from memories.models import Consolidation, Memory, Retrieval
from tests.fixtures import drain

TITLE, CONTENT = "Back up before migrating", "Dump the database before you run a migration."


def twins(api, **fields):
    return api.add(TITLE, CONTENT, **fields), api.add(TITLE.lower(), CONTENT.lower().rstrip("."), **fields)


def report(api, memory, outcome, times=1, **fields):
    for _ in range(times):
        api.post(f"/memories/{memory['id']}/outcomes", {"outcome": outcome, **fields})


def days_ago(days):
    return timezone.now() - timedelta(days=days)


def test_a_duplicate_points_at_the_more_trusted_and_their_figures_pool(admin):
    older, proven = twins(admin)
    report(admin, proven, "success", 2)
    report(admin, older, "failure")
    assert admin.consolidate()["duplicates_merged"] == 1
    assert (admin.memory(older)["status"], admin.memory(older)["merged_into"]) == ("merged", proven["id"])
    assert (admin.memory(proven)["usage_count"], admin.memory(proven)["source_count"]) == (3, 2)
    assert admin.titles(TITLE) == [proven["title"]]


def test_an_undone_merge_parts_the_figures_and_is_not_made_again(admin):
    older, newer = twins(admin)
    admin.consolidate()
    report(admin, newer, "success")
    assert admin.memory(older)["usage_count"] == 1
    admin.post(f"/memories/{newer['id']}/restore")
    assert (admin.memory(older)["usage_count"], admin.memory(older)["source_count"]) == (0, 1)
    assert admin.consolidate()["duplicates_merged"] == 0


def test_deleting_a_survivor_lets_its_duplicate_stand(admin):
    older, newer = twins(admin)
    admin.consolidate()
    admin.delete(f"/memories/{older['id']}")
    assert admin.titles(TITLE) == [newer["title"]]


def test_the_same_lesson_in_two_domains_is_linked_not_merged(admin):
    first = admin.add(TITLE, CONTENT, domain="ops.db")
    admin.add(TITLE, CONTENT, domain="ops.web")
    assert admin.consolidate()["duplicates_merged"] == 0
    assert [link["kind"] for link in admin.get(f"/memories/{first['id']}/links")["items"]] == ["entails"]


def test_lessons_with_different_scopes_both_stay_served(admin):
    titles = {
        admin.add(text)["title"] for text in ("Retry reads on timeout", "Never retry payments on timeout")
    }
    assert admin.consolidate()["contradictions_found"] == 0
    assert set(admin.titles("What to retry on timeout")) == titles


def test_only_new_memories_are_examined(admin):
    admin.add("One")
    admin.consolidate()
    admin.add("Two")
    assert admin.consolidate()["memories_examined"] == 1


def test_every_twentieth_new_memory_starts_a_run(agent):
    agent.post("/memories/batch", {"items": [{"title": f"Lesson {n}", "content": "Text"} for n in range(19)]})
    assert agent.get("/consolidations")["count"] == 0
    agent.add("The twentieth")
    assert [run["trigger"] for run in agent.get("/consolidations")["items"]] == ["growth"]


def test_the_daily_run_comes_once_and_decays_figures(agent, monkeypatch):
    memory = agent.add(TITLE)
    report(agent, memory, "success")
    half_a_year_on = days_ago(-180)
    monkeypatch.setattr(timezone, "now", lambda: half_a_year_on)
    request_daily_consolidations()
    Consolidation.objects.update(created_at=half_a_year_on)
    drain()
    request_daily_consolidations()
    assert agent.get("/consolidations")["count"] == 1
    assert agent.memory(memory)["confidence"] == pytest.approx(0.5 + 0.25 / 2.5)


def test_a_bank_has_one_consolidation_at_a_time(admin):
    admin.post("/consolidations")
    assert jobs.claim(runnable_consolidations())
    admin.post("/consolidations")
    assert Consolidation.objects.count() == 2
    assert not jobs.claim(runnable_consolidations())


def test_a_run_that_is_killed_midway_is_resumed_and_its_late_worker_writes_nothing(admin, monkeypatch):
    for domain in "abc":
        twins(admin, domain=domain)
    run = admin.post("/consolidations")
    killed, real = jobs.claim(runnable_consolidations()), pairs.apply

    def apply_then_die(actor, memory, classed):
        tally = real(actor, memory, classed)
        if memory.domain == "b":
            raise SystemExit
        return tally

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(pairs, "apply", apply_then_die)
        jobs.perform(killed, consolidate)
    assert Memory.objects.filter(status="merged").count() == 1
    Consolidation.objects.update(due_at=days_ago(1))
    successor = jobs.claim(runnable_consolidations())
    jobs.perform(killed, consolidate)
    assert Memory.objects.filter(status="merged").count() == 1
    jobs.perform(successor, consolidate)
    assert admin.get(f"/consolidations/{run['id']}")["duplicates_merged"] == 3


@pytest.mark.parametrize(("tasks", "pruned"), [(9, 0), (10, 1)])
def test_a_memory_is_pruned_as_harmful_after_ten_tasks(admin, agent, tasks, pruned):
    memory = agent.add(TITLE)
    report(agent, memory, "failure", tasks)
    assert admin.consolidate()["memories_pruned"] == pruned
    assert agent.memory(memory)["retired_reason"].startswith("Harmful") == bool(pruned)


def test_pruning_leaves_what_a_person_wrote_pinned_or_restored(admin, agent):
    written, pinned, restored = admin.add("Water plants"), agent.add("Feed the cat"), agent.add("Lock doors")
    admin.patch(f"/memories/{pinned['id']}", {"pinned": True})
    for memory in (written, pinned, restored):
        report(agent, memory, "failure", 10)
    assert admin.consolidate()["memories_pruned"] == 1
    admin.post(f"/memories/{restored['id']}/restore")
    assert admin.consolidate()["memories_pruned"] == 0


@pytest.mark.parametrize(("age", "failures", "pruned"), [(91, 2, 1), (89, 2, 0), (91, 1, 0)])
def test_an_old_memory_with_low_confidence_is_pruned(admin, agent, age, failures, pruned):
    report(agent, agent.add(TITLE), "failure", failures)
    Memory.objects.update(created_at=days_ago(age))
    assert admin.consolidate()["memories_pruned"] == pruned


@pytest.mark.parametrize(
    ("age", "retrievals", "shown", "pruned"),
    [(31, 100, False, 1), (29, 100, False, 0), (31, 99, False, 0), (31, 100, True, 0)],
)
def test_a_memory_that_had_its_chances_and_was_never_served_is_pruned(
    admin, agent, age, retrievals, shown, pruned
):
    agent.add(TITLE, domain="ops")
    Memory.objects.update(created_at=days_ago(age))
    Retrieval.objects.bulk_create(Retrieval(bank=agent.bank, domain="ops") for _ in range(retrievals))
    if shown:
        agent.retrieve(TITLE)
    assert admin.consolidate()["memories_pruned"] == pruned
