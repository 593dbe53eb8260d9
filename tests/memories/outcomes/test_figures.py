"""Confidence and effectiveness, and that the stored ones always follow from the outcomes."""

from collections import defaultdict
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memories.db import tallies
from memories.models import Link, Memory, Outcome, Source
from memories.outcomes.pools import pool
from memories.rules.intervals import beta
from tests.fixtures import drain
from tests.memories.db.tallied import assert_tallies_agree
from tests.stories import ERROR, stuck, uneventful


def report(api, memory, outcome, **fields):
    return api.post(f"/memories/{memory['id']}/outcomes", {"outcome": outcome, **fields})


def test_impact_and_age_set_an_outcomes_weight(agent):
    half_a_year_ago = (timezone.now() - timedelta(days=180)).isoformat()
    after = report(agent, agent.add("One"), "success", impact=0.5, occurred_at=half_a_year_ago)
    assert after["effectiveness"]["score"] == pytest.approx(1.25 / 2.25)
    assert after["confidence"] == pytest.approx(0.5 + 0.125 / 2.25)


def test_the_runs_of_one_task_together_weigh_at_most_one(agent):
    memory = agent.add("One")
    for outcome in ("success", "success", "success", "failure"):
        after = report(agent, memory, outcome, task_id="t")
    assert (after["usage_count"], after["effectiveness"]["score"]) == (4, pytest.approx(1.75 / 3))


def test_the_interval_is_that_of_the_beta_distribution(agent):
    effectiveness = report(agent, agent.add("One"), "success")["effectiveness"]
    assert [effectiveness["low"], effectiveness["high"]] == pytest.approx([0.025**0.5, 0.975**0.5], abs=1e-3)


def test_a_lesson_for_an_error_is_measured_against_runs_that_met_one(agent):
    for order in range(2):
        agent.record(stuck(order), outcome="failure")
    for _ in range(4):
        agent.record(uneventful(), outcome="success")
    for trigger in ("error", "task"):
        agent.post(
            f"/retrievals/{agent.retrieve(ERROR, trigger=trigger)['id']}/outcome", {"outcome": "failure"}
        )
    assert sorted(Outcome.objects.values_list("baseline", flat=True)) == [1 / 4, 5 / 8]


def test_an_outcome_travels_one_hop_at_a_fraction_of_its_weight(agent):
    user, used, further, refined = (agent.add(title) for title in ("One", "Two", "Three", "Four"))
    for source, kind, target in ((user, "uses", used), (used, "uses", further), (user, "refines", refined)):
        agent.post(f"/memories/{source['id']}/links", {"target_id": target["id"], "kind": kind})
    report(agent, user, "success")
    confidences = [agent.memory(memory)["confidence"] for memory in (used, further, refined)]
    assert confidences == pytest.approx([0.5 + 0.075 / 2.15, 0.5, 0.5])
    assert agent.memory(used)["usage_count"] == 0


def recomputed(memory):
    """From whole tables, by plain loops: nothing of the product's own incremental bookkeeping."""
    parent = dict(Memory.objects.values_list("id", "merged_into"))

    def lineage(memory_id):
        return [memory_id, *lineage(parent[memory_id])] if memory_id else []

    own = {other for other in parent if memory.id in lineage(other)}
    links = Link.objects.filter(target__in=own, kind__in=["derived_from", "uses", "applies"])
    heads = {lineage(link.source_id)[-1] for link in links}
    now, by_run, by_task = timezone.now(), {}, defaultdict(list)
    for o in Outcome.objects.all():
        o.is_own, o.weight = o.memory_id in own, o.impact * o.verdict_confidence
        o.rank = (o.is_own, o.weight, o.baseline, o.task, o.success, o.occurred_at)
        if o.is_own or lineage(o.memory_id)[-1] in heads:
            by_run[o.trial] = max(o, by_run.get(o.trial, o), key=lambda each: each.rank)
    for o in by_run.values():
        o.weight *= 0.5 ** ((now - o.occurred_at) / timedelta(days=180)) * (1 if o.is_own else 0.15)
        by_task[o.task].append(o)
    weighed = [(o.weight / max(1, sum(each.weight for each in by_task[o.task])), o) for o in by_run.values()]
    total, won = sum(w for w, _ in weighed), sum(w for w, o in weighed if o.success)
    expected, uses = sum(w * o.baseline for w, o in weighed), [o for o in by_run.values() if o.is_own]
    low, high = beta(1 + won, 1 + total - won)
    confidence = min(1, max(0, 0.5 + (won - expected) / (2 + total)))
    sources = Source.objects.filter(memory__in=own, withdrawn=False)
    return {
        "confidence": confidence,
        "effectiveness": (1 + won) / (2 + total),
        "effectiveness_low": low,
        "effectiveness_high": high,
        "successes": sum(o.success for o in uses),
        "failures": sum(not o.success for o in uses),
        "harmful": len({o.task for o in uses}) >= 10 and high * total < expected,
        "value": 0.7 * confidence + 0.3 * min(len(uses) / 10, 1),
        "source_count": 1 if memory.is_example else len({each.trajectory_id or each.id for each in sources}),
    }


def assert_as_if_recomputed():
    for memory in Memory.objects.all():
        expected = recomputed(memory)
        assert {name: getattr(memory, name) for name in expected} == pytest.approx(expected, abs=1e-4)
        used = Outcome.objects.filter(memory__in=pool([memory.id])).values_list("occurred_at", flat=True)
        assert memory.last_used_at == max(used, default=None)


def test_a_task_that_was_capped_fades_once_it_weighs_less_than_one(agent, monkeypatch):
    memory = agent.add("One")
    for outcome in ("success", "success", "failure"):
        report(agent, memory, outcome, task_id="often")
    today = timezone.now()
    for days in (100, 300, 600):
        monkeypatch.setattr(timezone, "now", lambda days=days: today + timedelta(days=days))
        report(agent, memory, "success")
        assert_as_if_recomputed()


TEXTS = [
    "Always squash commits before merging",
    "always squash commits before merging!",
    "ALWAYS squash commits before merging.",
    "Never squash commits before merging",
    "Rebase commits before merging",
]
ACTIONS = ["outcome", "run", "stuck", "link", "consolidate"] * 2
ACTIONS += ["receipt", "correct", "delete_run", "restore", "retire", "resolve", "undo", "delete", "fold"]
MOVES = st.tuples(
    st.sampled_from(ACTIONS),
    st.integers(0, 4),
    st.integers(0, 4),
    st.sampled_from(["success", "failure"]),
)


def play(api, memories, move):
    """Moves that make no sense in the present state are refused, which is part of the test."""
    action, first, second, outcome = move

    def attempt(method, path, body=None):
        response = getattr(api.client, method)(f"/api/v1{path}", body or {}, content_type="application/json")
        assert response.status_code < 500

    def one_of(path):
        items = api.get(path)["items"]
        return f"{path}/{items[first % len(items)]['id']}" if items else f"{path}/none"

    memory = f"/memories/{memories[first]['id']}"
    decision = ["keep_a", "keep_b", "keep_both", "merge", "retire_both"][second]
    match action:
        case "outcome":
            body = {
                "outcome": outcome,
                "task_id": f"t{second % 2}",
                "external_id": f"r{second}",
                "impact": 0.8,
                "occurred_at": (timezone.now() - timedelta(days=60 * first)).isoformat(),
            }
            attempt("post", f"{memory}/outcomes", body)
        case "run":
            api.retrieve(TEXTS[first], external_id=f"r{second}")
            api.record(uneventful(TEXTS[first]), external_id=f"r{second}", outcome=outcome)
        case "stuck":
            api.record(stuck(first), external_id=f"r{second}", task_id=f"t{first % 2}", outcome=outcome)
        case "fold":
            tallies.fold()
        case "receipt":
            attempt("post", f"/retrievals/{api.retrieve(TEXTS[first])['id']}/outcome", {"outcome": outcome})
        case "correct":
            attempt("put", f"{one_of('/trajectories')}/verdict", {"outcome": outcome})
        case "delete_run":
            attempt("delete", one_of("/trajectories"))
        case "link":
            attempt("post", f"{memory}/links", {"target_id": memories[second]["id"], "kind": "uses"})
        case "consolidate":
            api.consolidate()
        case "restore" | "retire":
            attempt("post", f"{memory}/{action}")
        case "resolve":
            merged = {"title": "Squash fixups before merging", "content": "Only fixups."}
            attempt("post", f"{one_of('/contradictions')}/resolve", {"decision": decision, "merged": merged})
        case "undo":
            attempt("post", f"{one_of('/contradictions')}/undo")
        case "delete":
            attempt("delete", memory)


@pytest.mark.parametrize("histories", [5, pytest.param(30, marks=pytest.mark.slow)])
def test_stored_figures_agree_with_the_outcomes_after_any_history(admin, histories):
    @settings(max_examples=histories, deadline=None, suppress_health_check=list(HealthCheck))
    @given(st.lists(MOVES, min_size=12, max_size=24))
    def check(moves):
        with transaction.atomic():
            memories = [admin.add(text) for text in TEXTS]
            for move in moves:
                play(admin, memories, move)
            drain()
            assert_as_if_recomputed()
            assert_tallies_agree()
            transaction.set_rollback(True)

    check()
