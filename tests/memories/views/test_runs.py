from memories.models import Finding, Trajectory
from tests.fixtures import chat
from tests.memories.views.support import href, send, words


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


def two_errors(admin, task="Mend it"):
    calls = [
        ("bash", {"command": "mkae"}, "bash: mkae: command not found"),
        ("bash", {"command": "pytest"}, "ModuleNotFoundError: No module named 'yaml'"),
        ("bash", {"command": "pip install pyyaml"}, "Done"),
        ("bash", {"command": "pytest"}, "3 passed"),
    ]
    return admin.record(chat(task, *calls), domain="build", outcome="success")


def test_an_errors_list_names_it_and_leads_to_it_and_to_its_fix(viewer, admin):
    run = two_errors(admin)
    finding = Finding.objects.get(signature__contains="ModuleNotFoundError")
    listed = viewer.get("/trajectories", {"domain": "build", "exact": "true", "error": finding.signature})
    assert "Met the error “python: ModuleNotFoundError" in words(listed)
    assert href(listed, "Mend it").endswith("#step-3")
    page = viewer.get(f"/trajectories/{run['id']}", {"error": finding.signature})
    assert href(page, "Jump to this error").endswith("#step-3")
    assert "The fix #5 command: pip install pyyaml" in words(page)


def test_all_domains_ends_a_drill_down(viewer, admin):
    two_errors(admin)
    assert "Mend it" in words(viewer.get("/trajectories", {"domain": "", "exact": "true"}))
    assert "No domain" in words(viewer.get("/trajectories", {"exact": "true"}))


def test_the_failure_filter_counts_what_a_rate_counts(viewer, admin):
    guessed, known = (admin.record(chat(task), outcome="failure") for task in ("Guessed", "Known"))
    Trajectory.objects.filter(id=guessed["id"]).update(verdict_source="heuristic")
    page = viewer.get("/trajectories", {"verdict": "failure"}).context["page"]
    assert ([str(run.id) for run in page], page.paginator.count) == ([known["id"]], 1)


def test_a_long_traceback_keeps_its_last_line(viewer, admin):
    lines = [f'  File "app{number}.py", line 1, in call' for number in range(900)]
    text = "\n".join(["Traceback (most recent call last):", *lines, "KeyError: 'total'"])
    run = admin.record(chat("Mend it", ("bash", {"command": "python app.py"}, text)))
    [output] = [
        step.output for step in viewer.get(f"/trajectories/{run['id']}").context["page"] if step.output
    ]
    assert output.ending.endswith("KeyError: 'total'") and output.hidden.endswith("KeyError: 'total'")


def test_a_correction_names_its_author_and_deleting_keeps_the_filters(owner, admin):
    page = owner.get(f"/trajectories/{two_errors(admin)['id']}", {"domain": "build"})
    corrected = send(page, "/verdict", outcome="failure")
    assert "By olga" in words(corrected) and 'hx-select="#digested"' in corrected.text
    assert send(corrected, "/delete").redirect_chain[-1][0].endswith("/trajectories?domain=build")
