import pytest

from tests.fixtures import chat

LOOK = ("get_order", {"order_id": "A1"}, "{}")
OTHER_LOOK = ("get_customer", {"customer_id": "C1"}, "{}")


def ship(
    to="home", items=("x", "y"), note="Sent as the customer asked for it in the chat today", result="ok"
):
    return "ship_order", {"to": to, "items": items, "note": note}, result


def contrast(api, failed, *succeeded):
    for calls in succeeded:
        api.post("/trajectories", {"messages": chat("Ship", *calls), "outcome": "success", "task_id": "t"})
    run = api.post("/trajectories", {"messages": chat("Ship", *failed), "outcome": "failure", "task_id": "t"})
    return api.get(f"/trajectories/{run['id']}/contrast")


def named(found):
    return {
        kind: [(c["tool"], c["step"]) for c in found[kind]]
        for kind in ("missing", "extra", "changed")
        if found[kind]
    }


@pytest.mark.parametrize(
    ("failed", "succeeded", "differences", "parted"),
    [
        ([LOOK], [LOOK, ship()], {"missing": [("ship_order", 3)]}, 3),
        ([OTHER_LOOK, LOOK, ship()], [LOOK], {"extra": [("ship_order", 5), ("get_customer", 1)]}, 1),
        ([LOOK, ship("work")], [LOOK, ship()], {"changed": [("ship_order", 3)]}, 3),
        ([ship(result="Error: no stock")], [ship()], {"changed": [("ship_order", 1)]}, 1),
        (
            [("edit", {"new": "        return a + b"}, "")],
            [("edit", {"new": "        return a - b"}, "")],
            {"changed": [("edit", 1)]},
            1,
        ),
        ([ship("a"), ship("b")], [ship("b")], {"extra": [("ship_order", 1)]}, 1),
        (
            [("bash", {"command": "cd a; make all"}, "")],
            [("bash", {"command": "make test"}, "")],
            {"changed": [("make", 1)]},
            1,
        ),
        (
            [
                LOOK,
                OTHER_LOOK,
                ("think", {}, ""),
                ship(items=("y", "x"), note="It went out just as they had wanted it to go"),
            ],
            [OTHER_LOOK, LOOK, ship()],
            {},
            None,
        ),
    ],
)
def test_calls_that_are_missing_extra_or_changed_are_named(agent, failed, succeeded, differences, parted):
    found = contrast(agent, failed, succeeded)
    assert (named(found), found["parted"]) == (differences, parted)


def test_the_twin_is_the_success_that_differs_least(agent):
    found = contrast(agent, [LOOK, ship("work")], [OTHER_LOOK], [LOOK, ship()], [ship(), ship()])
    assert [call["arguments"] for call in found["changed"]] == [["to"]]
    assert agent.get(f"/trajectories/{found['trajectory_id']}")["stats"]["tool_calls"] == 2


def test_a_twin_is_of_the_same_task_domain_and_bank_and_known_to_have_succeeded(agent, outsider):
    run = agent.record(chat("Ship", LOOK), outcome="failure", task_id="t")
    outsider.record(chat("Ship"), outcome="success", task_id="t")
    for fields in (
        {"task_id": "u"},
        {"task_id": "t", "domain": "other"},
        {"task_id": "t", "outcome": None},
        {},
    ):
        agent.record(chat("Ship", ship()), **{"outcome": "success"} | fields)
    nothing = {"trajectory_id": None, "parted": None, "missing": [], "extra": [], "changed": []}
    assert agent.get(f"/trajectories/{run['id']}/contrast") == nothing


def test_runs_without_a_task_id_are_twins_if_they_were_asked_the_same(agent):
    twin, run = (
        agent.record(chat("Ship", ship()), outcome="success"),
        agent.record(chat("Ship"), outcome="failure"),
    )
    assert agent.get(f"/trajectories/{run['id']}/contrast")["trajectory_id"] == twin["id"]
