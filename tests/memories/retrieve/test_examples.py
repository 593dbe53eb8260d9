import json
import re
from datetime import timedelta

import pytest
from django.db.models import F
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memories.db.locks import is_writing
from memories.models import Memory, Trajectory, Word
from memories.privacy.retention import apply_retention
from memories.rules.examples import writing
from memories.rules.examples.path import path_of
from memories.rules.prompt import count_tokens
from tests.fixtures import chat, drain
from tests.memories.api.world import undone
from tests.memories.privacy.support import stored
from tests.stories import ERROR, forced_push

ASKED = "Move the parcel of Wendeline to the northern depot"
QUERY = "SELECT count(*) FROM parcels WHERE state = 'on_hold'"


def moved(owner="Ottoline", parcel="p_902"):
    return chat(
        f"Move the parcel of {owner} to the northern depot",
        ("list_parcels", {"owner": owner}, json.dumps([{"parcel_id": parcel}])),
        ("move_parcel", {"parcel_id": parcel}, "ok"),
    )


def examples(api, query=ASKED, **fields):
    return api.retrieve(query, **fields)["examples"]


def test_a_solved_task_is_shown_masked_for_the_next(agent):
    run = agent.record(moved(), outcome="success")
    reply = agent.retrieve(ASKED)
    [example] = reply["examples"]
    assert (example["trajectory_id"], example["id"]) == (run["id"], run["example_id"])
    assert example["task"] in reply["prompt"] and example["text"] in reply["prompt"]
    assert 'list_parcels(owner="<owner>")' in example["text"] and "begin with list_parcels" in reply["prompt"]
    assert not re.search("Ottoline|p_902", json.dumps(reply))
    assert reply["memories"] == [] and agent.get("/memories")["count"] == agent.get("/stats")["memories"] == 0
    receipt = agent.get(f"/retrievals/{reply['id']}")
    assert (receipt["memory_ids"], receipt["example_ids"]) == ([], [example["id"]])


def test_a_request_that_masking_empties_is_called_a_similar_task(agent):
    agent.record(chat("Run the tests", ("bash", {"command": "pnpm check"}, "ok")), outcome="success")
    assert "[Example] A similar task\n1. bash(" in agent.retrieve("Run the tests")["prompt"]


def test_a_reported_success_is_written_up_once_and_outside_the_lock(agent, monkeypatch):
    locked = []
    monkeypatch.setattr(writing, "path_of", lambda calls: locked.append(is_writing()) or path_of(calls))
    assert agent.record(moved(), outcome="success")["example_id"]
    assert locked == [False]


def test_the_setting_takes_effect_at_once(admin):
    admin.patch("/bank", {"examples": "off"})
    admin.record(moved(), outcome="success")
    assert admin.retrieve(ASKED)["prompt"] == ""
    admin.patch("/bank", {"examples": "verbatim"})
    assert "Ottoline" in examples(admin)[0]["task"] and "p_902" in examples(admin)[0]["text"]


@pytest.mark.parametrize("fields", [{}, {"outcome": "failure"}, {"outcome": "success", "aborted": True}])
def test_only_a_success_that_can_be_believed_makes_one(agent, fields):
    assert agent.record(moved(), **fields)["example_id"] is None


@pytest.mark.parametrize(
    "fields",
    [
        {"query": "How long does an egg boil?"},
        {"query": ERROR, "trigger": "error"},
        {"examples": 0},
        {"max_tokens": 40},
        {"domain": "post.letters"},
        {"task_id": "t1", "exclude_own_task": True},
        {"kind": "guardrail"},
    ],
)
def test_it_is_not_served_where_it_does_not_belong(agent, outsider, fields):
    agent.record(moved(), outcome="success", domain="post.parcels", task_id="t1")
    assert examples(agent, domain="post.parcels") and not examples(outsider)
    assert agent.retrieve(**{"query": ASKED, "domain": "post.parcels"} | fields)["prompt"] == ""


def test_two_of_a_kind_are_never_given_and_the_budget_holds(agent):
    for owner in ("Ottoline", "Barnaby", "Cosima"):
        agent.record(moved(owner), outcome="success")
    agent.add("Move parcels to the northern depot before noon")
    assert len(examples(agent, examples=5)) == 1
    for budget in range(30, 160, 10):
        assert count_tokens(agent.retrieve(ASKED, max_tokens=budget)["prompt"]) <= budget


def test_a_task_keeps_only_a_few(agent):
    made = [agent.record(moved(), outcome="success", external_id=str(n))["example_id"] for n in range(5)]
    assert sum(map(bool, made)) == 3


def test_one_that_deletes_is_shown_only_to_a_task_that_asks_for_that(agent):
    agent.record(chat("Cancel my parcel to the depot", ("delete_parcel", {}, "ok")), outcome="success")
    assert examples(agent, "Please cancel the parcel to the depot")
    assert not examples(agent, "Track my parcel to the depot")


def test_it_takes_the_place_of_lessons_on_the_order_of_calls(agent):
    for n in range(3):
        calls = ("list_parcels", {}, f'["p_90{n}"]'), ("scrap_parcel", {"parcel_id": f"p_90{n}"}, "ok")
        agent.record(chat(f"Scrap the parcel number {n} at the northern depot", *calls), outcome="success")
    agent.record(moved(), outcome="success")
    assert agent.titles(ASKED, examples=0) == ["Steps that lead up to scrap_parcel"]
    assert "scrap" not in agent.retrieve(ASKED, examples=1)["prompt"]


@pytest.mark.parametrize("route", ["with the run", "before it", "after it", "by its id"])
def test_a_solution_stands_for_a_failed_run(agent, route):
    said = {"outcome": "failure", "solution": QUERY}
    if route == "before it":
        agent.post("/verdicts", {"external_id": "r", **said})
    failed = chat("How many parcels are held?", ("sql", {"query": "SELECT 1 FROM boxes"}, "[]"))
    run = agent.record(failed, external_id="r", **(said if route == "with the run" else {}))
    if route == "after it":
        agent.post("/verdicts", {"external_id": "r", **said})
    if route == "by its id":
        agent.put(f"/trajectories/{run['id']}/verdict", said)
    [example] = examples(agent, "Count the parcels that are held")
    assert example["text"] == f"Solution: {QUERY}"
    assert agent.get(f"/trajectories/{run['id']}")["solution"] == QUERY


def test_a_later_solution_replaces_the_first_and_a_receipt_alone_takes_none(agent):
    run = agent.record(moved(), outcome="failure", solution="Call list_depots first.")
    agent.put(
        f"/trajectories/{run['id']}/verdict", {"outcome": "failure", "solution": "Call get_route first."}
    )
    reply = agent.retrieve(ASKED)
    assert [example["text"] for example in reply["examples"]] == ["Solution: Call get_route first."]
    said = {"outcome": "failure", "solution": QUERY}
    assert "solution: " in agent.post(f"/retrievals/{reply['id']}/outcome", said, expect=422)["detail"]


def test_it_has_a_record_and_can_be_retired_for_good(admin):
    run = admin.record(moved(), outcome="success")
    example = {"id": run["example_id"]}
    admin.record(chat(ASKED), outcome="success", retrieval_ids=[admin.retrieve(ASKED)["id"]])
    assert admin.memory(example)["effectiveness"]["successes"] == 1
    admin.patch(f"/memories/{example['id']}", {"title": "Other"}, expect=409)
    admin.post(f"/memories/{example['id']}/retire")
    admin.post(f"/trajectories/{run['id']}/retry")
    admin.record(moved(), outcome="success", external_id="again")
    admin.consolidate()
    assert not examples(admin) and admin.memory(example)["status"] == "retired"
    admin.post(f"/memories/{example['id']}/restore")
    assert examples(admin)


@pytest.mark.parametrize(
    ("messages", "changes"),
    [(moved(), {"require_approval": True}), (forced_push(), {"examples": "verbatim"})],
)
def test_it_waits_for_approval_if_the_bank_or_the_gate_says_so(admin, agent, messages, changes):
    admin.patch("/bank", changes)
    run = agent.record(messages, outcome="success")
    assert not examples(agent, run["task"])
    [waiting] = admin.get("/memories", kind="example", status="pending")["items"]
    admin.post(f"/memories/{waiting['id']}/approve")
    assert examples(agent, run["task"])


def expire(admin, agent, run):
    admin.patch("/bank", {"retention": {"run_days": 1}})
    Trajectory.objects.update(created_at=F("created_at") - timedelta(days=2))
    apply_retention(Trajectory.objects.get().bank)


TAKINGS = {
    "deleted": lambda admin, agent, run: admin.delete(f"/trajectories/{run['id']}"),
    "corrected": lambda admin, agent, run: admin.put(
        f"/trajectories/{run['id']}/verdict", {"outcome": "failure"}
    ),
    "reported": lambda admin, agent, run: agent.post("/verdicts", {"external_id": "r", "outcome": "failure"}),
    "replaced": lambda admin, agent, run: agent.post("/trajectories", {"external_id": "r", "log": "Hello"}),
    "erased": lambda admin, agent, run: admin.post("/erasures", {"subject_id": "otto"}),
    "withdrawn": lambda admin, agent, run: admin.post(f"/keys/{agent.key.id}/withdraw"),
    "expired": expire,
}


@pytest.mark.parametrize("how", TAKINGS)
def test_it_goes_with_its_run_before_any_worker_runs(admin, agent, how):
    run = agent.record(moved(), outcome="success", external_id="r", subject_id="otto")
    assert examples(admin)
    TAKINGS[how](admin, agent, run)
    assert not examples(admin) and not Memory.examples_of(admin.bank).exists()
    if how not in ("corrected", "reported"):
        assert not Word.objects.exists() and "p_902" not in stored()


def test_a_word_is_served_only_while_two_customers_have_it(admin):
    admin.record(moved(), outcome="success", subject_id="otto")
    admin.record(chat("Is the northern depot open?"), subject_id="otto")
    assert "northern" not in examples(admin)[0]["task"]
    admin.record(chat("Is the northern depot open?"), subject_id="wendy")
    assert "northern" in examples(admin)[0]["task"]
    admin.post("/erasures", {"subject_id": "wendy"})
    assert "northern" not in examples(admin)[0]["task"]


def test_a_customer_who_was_named_only_on_the_receipt_is_still_one(agent):
    for task_id in ("t1", "t2"):
        receipt = agent.retrieve(ASKED, subject_id="otto")
        agent.record(moved(), outcome="success", task_id=task_id, retrieval_ids=[receipt["id"]])
    assert "northern" not in agent.retrieve(ASKED)["prompt"]


# Where a customer's word may stand in a run. `{}` is the word.
PLACES = st.sampled_from(
    [
        *("{}", "{}'s", '"{}"', "<{}>", "{}_id", "x-{}", "/srv/{}.txt", "{} 2031-05-01", "[REDACTED:{}]"),
        *("SELECT {} FROM parcels", "SELECT a FROM b WHERE c = '{}'", "cat {} | sort", "{}@example"),
    ]
)
SHAPES = st.sampled_from(
    [lambda text: text, lambda text: [text], lambda text: {text: 1}, lambda text: {"a": text}]
)
CALLS = st.tuples(
    st.sampled_from(["list_parcels", "move_parcel", "bash"]),
    st.sampled_from(["owner", "state", "parcel_id", "command", "query"]),
    SHAPES,
    PLACES,
    PLACES,
)
RUNS = st.tuples(
    st.sampled_from(["ann", "bo"]),
    st.text("qxzжü語7", min_size=3, max_size=6),
    PLACES,
    st.lists(CALLS, min_size=1, max_size=3),
    st.none() | PLACES,
    st.sampled_from([str, str.upper, str.capitalize]),
)


@settings(deadline=None, max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(RUNS, min_size=1, max_size=3))
def test_no_word_of_one_customer_alone_is_ever_served(agent, runs):
    with undone():
        own, tasks = set(), []
        for subject, letters, in_task, calls, in_solution, cased in runs:
            own.add(word := f"{letters}{subject}")
            word = cased(word)
            tasks.append(f"Move the parcel {in_task.format(word)} to the depot")
            made = [
                (tool, {name: shape(given.format(word))}, result.format(word))
                for tool, name, shape, given, result in calls
            ]
            solution = in_solution and f"Move the parcel to the depot with {in_solution.format(word)}"
            body = {"messages": chat(tasks[-1], *made), "solution": solution, "subject_id": subject}
            agent.post("/trajectories", body | {"outcome": "success"})
        agent.post("/trajectories", {"messages": chat("Move the parcel to the depot"), "subject_id": "cy"})
        drain()
        assert Memory.examples_of(agent.bank).exists()
        for task in tasks:
            served = json.dumps(agent.retrieve(task, examples=5), ensure_ascii=False).lower()
            assert not [word for word in own if word in served]


def test_a_customer_who_is_named_after_the_run_is_still_one(agent):
    for task_id in ("t1", "t2"):
        agent.record(moved(), task_id=task_id, external_id=task_id)
        agent.retrieve(ASKED, subject_id="otto", external_id=task_id)
        agent.post("/verdicts", {"external_id": task_id, "outcome": "success"})
    assert "northern" not in examples(agent)[0]["task"]


def test_retiring_holds_against_twins_verdicts_and_a_resent_run(admin):
    first, _ = (admin.record(moved(), outcome="success", external_id=name) for name in "ab")
    admin.post(f"/memories/{first['example_id']}/retire")
    for outcome in ("failure", "success"):
        admin.put(f"/trajectories/{first['id']}/verdict", {"outcome": outcome})
    admin.record(moved(), outcome="success", external_id="a", metadata={"again": True})
    assert not examples(admin)


def test_a_persons_solution_outranks_an_agents(admin, agent):
    run = agent.record(moved())
    for api, tool in ((admin, "get_route"), (agent, "list_depots")):
        api.put(f"/trajectories/{run['id']}/verdict", {"outcome": "failure", "solution": f"Call {tool}."})
    assert "get_route" in examples(agent)[0]["text"]


def test_erasure_reaches_a_run_that_was_shown_the_example(admin):
    admin.patch("/bank", {"examples": "verbatim"})
    admin.record(moved(), outcome="success", subject_id="otto")
    shown = {"role": "system", "content": admin.retrieve(ASKED)["prompt"]}
    admin.record([shown, *chat(ASKED)], subject_id="wendy")
    admin.post("/erasures", {"subject_id": "otto"})
    assert "ottoline" not in stored()
