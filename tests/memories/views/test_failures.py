import pytest

from tests.fixtures import chat, drain, mine
from tests.memories.views.support import href, send, words
from tests.stories import checkout, refunds, uneventful

SENTENCE = "refund_order was called on a record whose sealed is no ."


@pytest.fixture
def shop(admin):
    for run in refunds():
        admin.post("/trajectories", run)
    for order in range(1001, 1013):
        admin.post(
            "/trajectories",
            {
                "messages": uneventful(),
                "outcome": "success",
                "agent": "greeter",
                "task_id": order,
                "domain": "shop",
            },
        )
    mine()


def test_the_worst_agent_its_commonest_failure_and_a_run_are_three_clicks_away(viewer, shop):
    overview = viewer.get("/")
    assert "Agent Domain Success rate clerk shop 63% of 32 greeter" in words(overview)
    board = viewer.get(href(overview, "clerk"))
    row = viewer.get(href(board, "<code>refund_order"))
    run = viewer.get(address := href(row, "Please refund"))
    assert address.endswith("?step=3#step-3")
    assert f"goes with failure: {SENTENCE}" in words(run)
    compared = viewer.get(href(run, "Compare with a success"))
    assert "A call to refund_order is extra" in words(compared) and "They part here" in words(compared)


def test_the_pages_show_the_figures_of_the_api(viewer, admin, shop):
    admin.record(uneventful(), outcome="failure", domain="shop")
    report = admin.get("/analytics/failures")
    [pattern] = report["items"]
    counts = "{tasks} tasks {failures} of {runs}".format_map(pattern)
    for path in ("/", "/failures"):
        page = viewer.get(path)
        assert "Of {failures} failed runs , a pattern shows in {explained}.".format_map(report) in words(page)
        assert "Nothing explains 1 (8%)" in words(page)
        assert f"{SENTENCE} Silent pattern · shop · {counts}" in words(page)
        assert "1–13 of 13" in words(viewer.get(href(page, "13 failed runs")))
    assert f"fail {pattern['difference']:.0%} points".replace("%", "") in words(
        viewer.get(f"/failures/{pattern['id']}")
    )

    tasks = viewer.get("/tasks?show=flaky")
    assert f"of {admin.get('/analytics/tasks', show='flaky')['count']}" in words(tasks)
    assert "shop · 1001 3 1 2 Compare" in words(tasks)
    assert "1–3 of 3" in words(viewer.get(href(tasks, "Please refund order A1001")))

    gap = admin.get("/analytics/agents", a="clerk", b="greeter")
    points = round(-100 * gap["difference"])
    said = (
        f"On the {gap['tasks']} tasks that both ran, clerk succeeds {points} points less often than greeter"
    )
    assert said in words(viewer.get("/agents?a=clerk&b=greeter"))
    assert "Choose two different agents" in words(viewer.get("/agents?a=clerk&b=clerk"))


def test_a_guardrail_is_made_in_one_step_and_once(reviewer, viewer, admin, shop):
    row = reviewer.get(path := href(reviewer.get("/failures"), "Make a guardrail"))
    assert "A reviewer or an admin can make one" in words(viewer.get(path))
    assert send(row, "guardrail", title=" ").status_code == 422
    assert "The guardrail is saved" in words(send(row, "guardrail"))
    assert "has a lesson already" in words(send(row, "guardrail", content="From a second tab."))
    [made] = admin.get("/memories", kind="guardrail")["items"]
    assert (made["title"], made["status"]) == ("Check `sealed` before `refund_order`", "active")
    assert "Too early to tell" in words(reviewer.get("/failures"))


def test_a_guardrail_against_an_error_is_served_on_that_error_and_kept_as_written(reviewer, agent):
    for order in (1, 2):
        agent.record(chat("Pay", ("pay", {"order": order}, "Error: the till is locked")), outcome="failure")
    row = reviewer.get(href(reviewer.get("/failures"), "Make a guardrail"))
    assert href(row, "Pay").endswith("#step-1")
    send(row, "guardrail", content="Ask a manager for the key.")
    agent.record(chat("Pay", ("pay", {}, "Error: the till is locked")), outcome="failure")
    assert "Ask a manager for the key." in agent.retrieve("Pay")["prompt"]
    agent.record(
        chat("Pay", ("pay", {}, "Error: the till is locked"), ("pay", {"key": "k"}, "ok")), outcome="success"
    )
    assert (
        "Ask a manager for the key." in agent.retrieve("Error: the till is locked", trigger="error")["prompt"]
    )
    assert "Served" in words(reviewer.get("/failures"))


def test_an_error_that_goes_with_failure_outranks_a_commoner_one_that_does_not(viewer, agent):
    for number in range(16):
        calls = [("ping", {}, "Error: slow down")] * (number % 4 > 0) + [("pay", {}, "Error: declined")] * (
            number < 4
        )
        agent.post(
            "/trajectories",
            {
                "messages": chat("Pay", *calls),
                "task_id": number,
                "outcome": "failure" if number < 4 else "success",
            },
        )
    drain()
    said = words(viewer.get("/failures"))
    assert said.index("declined") < said.index("slow down")
    assert "an error that goes with failure in 4 more" in said


def test_a_run_without_a_twin_says_so(viewer, agent):
    run = agent.record(uneventful(), outcome="failure")
    assert "Compare with" not in words(viewer.get(f"/trajectories/{run['id']}"))
    assert "Nothing to compare it with" in words(viewer.get(f"/trajectories/{run['id']}/compare"))


def test_until_one_is_credited_the_best_supported_memories_stand_in_and_say_so(viewer, agent):
    for order in (1, 2):
        agent.record(checkout(order), outcome="success")
    said = words(viewer.get("/"))
    assert (
        "so these are the best supported" in said
        and "apply_coupon: coupon is not valid for this store 2" in said
    )
