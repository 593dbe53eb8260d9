from tests.fixtures import chat
from tests.memories.views.support import href, words


def test_a_long_run_is_paged_and_its_first_error_is_one_jump_away(viewer, agent):
    calls = [("look", {"n": n}, "Error: no such row" if n == 700 else "fine") for n in range(1000)]
    path = f"/trajectories/{agent.post('/trajectories', {'messages': chat('Look', *calls)})['id']}"
    first = viewer.get(path)
    assert first.text.count('<section class="step') == 200
    assert "no such row" not in first.text
    assert "n: 700 Error: no such row" in words(viewer.get(path + href(first, "Jump to the first error")))


def test_a_corrected_verdict_is_a_human_one(reviewer, agent):
    run = agent.record(chat("Ship it"), outcome="success")
    reviewer.post(f"/trajectories/{run['id']}/verdict", {"outcome": "failure", "feedback": "It broke."})
    verdict = reviewer.get(f"/trajectories/{run['id']}/raw").json()["verdict"]
    assert (verdict["outcome"], verdict["source"]) == ("failure", "human")


def test_a_retry_queues_the_run_again(reviewer, agent):
    run = agent.record(chat("Ship it"))
    reviewer.post(f"/trajectories/{run['id']}/retry")
    assert agent.get(f"/trajectories/{run['id']}")["status"] == "queued"


def test_only_an_admin_deletes_a_run(owner, reviewer, agent):
    path = f"/trajectories/{agent.record(chat('Ship it'))['id']}"
    assert reviewer.post(f"{path}/delete").status_code == 403
    owner.post(f"{path}/delete")
    agent.get(path, expect=404)


def test_newer_and_older_follow_the_filtered_list(viewer, agent):
    for outcome in ("failure", "success", "failure", "failure"):
        agent.post("/trajectories", {"log": "Tried.", "outcome": outcome, "started_at": "2024-05-01T00:00"})
    first, middle, last = (run.id for run in viewer.get("/trajectories?verdict=failure").context["page"])
    page = viewer.get(f"/trajectories/{middle}?verdict=failure")
    assert (page.context["newer"], page.context["older"]) == (first, last)


def test_a_label_never_replaces_a_verdict_that_came_first(owner, reviewer, viewer, agent):
    run = agent.record(chat("Ship it"))
    path = f"/trajectories/{run['id']}/label"
    assert viewer.post(path, {"outcome": "success"}).status_code == 403
    reviewer.post(path, {"outcome": "failure"})
    assert "rita has already judged" in words(owner.post(path, {"outcome": "success"}, follow=True))
    assert "no longer the one that holds" in words(owner.post(f"{path}/undo", follow=True))
    assert agent.get(f"/trajectories/{run['id']}")["verdict"]["outcome"] == "failure"


def test_a_reviewer_gives_a_solution_and_can_follow_it_to_the_playground(reviewer, agent):
    run = agent.record(chat("How many parcels are held?"))
    said = {"outcome": "failure", "solution": "SELECT count(*)\r\nFROM parcels"}
    page = reviewer.post(f"/trajectories/{run['id']}/verdict", said, follow=True)
    assert "Solution: SELECT count(*) FROM parcels" in words(page)
    [example] = agent.retrieve("Count the parcels held")["examples"]
    assert example["text"] == "Solution: SELECT count(*)\nFROM parcels"
    for path in (f"/memories/{example['id']}", "/playground?query=Count+the+parcels+held"):
        assert "[Example]" in words(reviewer.get(path))
    reviewer.post(f"/memories/{example['id']}/act", {"action": "retire"})
    assert "How many parcels" in words(reviewer.get("/memories?kind=example&status=retired"))
