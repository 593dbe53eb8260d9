"""Confidence and effectiveness, and that the stored ones always follow from the outcomes."""

from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memories.models import Link, Memory, Outcome, Source
from memories.rules.confidence import Evidence, compute_figures
from tests.fixtures import drain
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
    evidence = [
        Evidence(
            o.trial, o.task, o.success, o.impact * o.verdict_confidence, o.baseline, o.occurred_at, linked
        )
        for o in Outcome.objects.all()
        if not (linked := o.memory_id not in own) or lineage(o.memory_id)[-1] in heads
    ]
    sources = Source.objects.filter(memory__in=own, withdrawn=False)
    return compute_figures(evidence, now=timezone.now()), len(
        {source.trajectory_id or source.id for source in sources}
    )


TEXTS = [
    "Always squash commits before merging",
    "always squash commits before merging!",
    "ALWAYS squash commits before merging.",
    "Never squash commits before merging",
    "Rebase commits before merging",
]
ACTIONS = ["outcome", "run", "link", "consolidate"] * 2
ACTIONS += ["receipt", "correct", "delete_run", "restore", "retire", "resolve", "undo", "delete"]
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
            }
            attempt("post", f"{memory}/outcomes", body)
        case "run":
            api.retrieve(TEXTS[first], external_id=f"r{second}")
            api.record(uneventful(TEXTS[first]), external_id=f"r{second}", outcome=outcome)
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


@settings(max_examples=20, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(MOVES, min_size=8, max_size=20))
def test_stored_figures_agree_with_the_outcomes_after_any_history(admin, moves):
    with transaction.atomic():
        memories = [admin.add(text) for text in TEXTS]
        for move in moves:
            play(admin, memories, move)
        drain()
        for memory in Memory.objects.all():
            expected, sources = recomputed(memory)
            stored = {name: getattr(memory, name) for name in vars(expected)}
            assert stored.pop("last_used_at") == expected.last_used_at
            assert stored == pytest.approx({name: getattr(expected, name) for name in stored}, abs=1e-4)
            assert memory.source_count == sources
        transaction.set_rollback(True)
