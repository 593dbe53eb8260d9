import pytest

from tests.fixtures import chat, drain


def report(api, task_id, outcome, *calls, **fields):
    api.post(
        "/trajectories",
        {"messages": chat(f"Do {task_id}", *calls), "task_id": task_id, "outcome": outcome, **fields},
    )


@pytest.fixture
def rivals(agent):
    """`new` is better on the tasks that both ran, and worse in all, since it alone ran the hard ones."""
    for task in range(10):
        usage = {"input_tokens": 90, "output_tokens": 10, "cost": 0.5}
        report(agent, task, "success" if task < 4 else "failure", agent="bot", version="old", usage=usage)
        report(
            agent, task, "success", ("pay", {}, "Error: no"), agent="bot", version="new", usage={"cost": 0.25}
        )
    for task in range(10, 30):
        report(agent, task, "failure", ("pay", {}, "ok"), agent="bot", version="new")
    report(agent, 0, None, agent="bot", version="old", aborted=True, usage={"cost": 100})


def test_versions_stand_side_by_side_with_the_worst_first(agent, rivals):
    new, old = agent.get("/analytics/agents", by="version")["items"]
    figures = ("name", "runs", "success_rate", "tool_calls", "tool_errors", "tokens", "cost")
    assert [new[name] for name in figures] == [
        "new",
        30,
        pytest.approx(1 / 3),
        1,
        pytest.approx(1 / 3),
        None,
        0.25,
    ]
    assert [old[name] for name in figures] == ["old", 11, 0.4, 0, 0, 100, 0.5]
    assert old["low"] < 0.4 < old["high"]
    assert [(row["name"], row["runs"]) for row in agent.get("/analytics/agents")["items"]] == [("bot", 41)]


def test_two_are_compared_on_the_tasks_that_both_ran(agent, rivals):
    found = agent.get("/analytics/agents", by="version", a="new", b="old")
    assert (found["tasks"], found["difference"]) == (10, pytest.approx(0.6))
    assert 0 < found["low"] < 0.6 < found["high"]
    assert found["measures"]["cost"]["difference"] == -0.25 and "tokens" not in found["measures"]
    stranger = agent.get("/analytics/agents", by="version", a="new", b="nobody")
    assert (stranger["tasks"], stranger["difference"]) == (0, None)
    assert "a and b" in agent.get("/analytics/agents", a="new", expect=422)["detail"]


def test_a_version_filters_wherever_an_agent_does(agent, rivals):
    receipt = agent.retrieve("Pay")
    report(agent, 99, "success", version="old", retrieval_ids=[receipt["id"]])
    agent.retrieve("Pay")
    drain()
    stats = agent.get("/stats", version="old")
    assert (stats["trajectories"], stats["retrievals"], stats["memories"]) == (12, 1, 0)
    assert agent.get("/analytics/domains", version="new")["items"][0]["runs"] == 30
    assert [agent.get("/analytics/errors", version=name)["count"] for name in ("new", "old")] == [1, 0]
    for route in ("lift", "high-value", "failures", "tasks"):
        assert agent.get(f"/analytics/{route}", version="old", model="any")


def test_tasks_that_always_fail_are_told_from_those_that_come_and_go(agent):
    for task, outcomes in {"hard": "fff", "flaky": "fs", "easy": "ss", "once": "f", "": "ff"}.items():
        for outcome in outcomes:
            report(agent, task, {"f": "failure", "s": "success"}[outcome])
    report(agent, "hard", "success", domain="other")
    drain()

    def listed(show):
        rows = agent.get("/analytics/tasks", show=show)["items"]
        return [(row["task_id"], row["task"], row["runs"], row["successes"]) for row in rows]

    assert listed("failing") == [("hard", "Do hard", 3, 0), (None, "Do", 2, 0)]
    assert listed("flaky") == [("flaky", "Do flaky", 2, 1)]
    assert len(listed("all")) == 6


def test_figures_say_when_they_leave_older_runs_out(agent, rivals, monkeypatch):
    assert agent.get("/analytics/agents")["since"] is None
    monkeypatch.setattr("analytics.latest.LATEST_RUNS", 5)
    agents, tasks, failures = (agent.get(f"/analytics/{route}") for route in ("agents", "tasks", "failures"))
    assert agents["since"] == tasks["since"] == failures["since"] is not None
    assert (agents["items"][0]["runs"], tasks["count"], failures["failures"]) == (5, 5, 4)
