import pytest

from tests.memories.views.support import ALWAYS, NEVER, contradict, href, send, words
from tests.stories import forced_push


def test_a_stale_decision_names_who_decided_first(owner, reviewer, admin):
    pair = contradict(admin)
    reviewer.post(f"/review/{pair['id']}", {"decision": "keep_a"})
    page = owner.post(f"/review/{pair['id']}", {"decision": "keep_b"}, follow=True)
    assert "rita has already decided this pair" in words(page)
    assert admin.memory(pair["a"])["status"] == "active"


def test_a_text_that_changed_after_it_was_read_is_not_decided(reviewer, admin):
    pair = contradict(admin)
    seen = reviewer.get("/review").context["seen"]
    admin.patch(f"/memories/{pair['a']['id']}", {"content": "Something else."})
    page = reviewer.post(f"/review/{pair['id']}", {"decision": "keep_a", "seen": seen}, follow=True)
    assert "edited after you opened it" in words(page)
    assert admin.get("/stats")["open_contradictions"] == 1


def test_a_refused_merge_keeps_its_text(reviewer, admin):
    merge = {"decision": "merge", "title": "x" * 301, "content": "Squash only fixups."}
    page = reviewer.post(f"/review/{contradict(admin)['id']}", merge)
    assert page.status_code == 422
    assert "Squash only fixups." in words(page)


@pytest.mark.parametrize(("decision", "status"), [("keep", "active"), ("retire", "retired")])
def test_a_pending_memory_is_decided_and_undone(reviewer, admin, agent, decision, status):
    admin.patch("/bank", {"require_approval": True})
    memory = agent.add("Pin versions")
    assert "awaits approval" in words(reviewer.get("/review"))
    assert "Undo" in words(reviewer.post(f"/review/{memory['id']}", {"decision": decision}, follow=True))
    assert admin.memory(memory)["status"] == status
    reviewer.post(f"/review/{memory['id']}/undo")
    assert admin.memory(memory)["status"] == "pending"


def test_a_harmful_memory_is_asked_about_until_someone_keeps_it(reviewer, admin):
    memory = admin.add("Force push")
    for _ in range(12):
        admin.post(f"/memories/{memory['id']}/outcomes", {"outcome": "failure"})
    assert "This memory looks harmful" in words(reviewer.get("/review"))
    assert "queue is clear" in words(
        reviewer.post(f"/review/{memory['id']}", {"decision": "keep"}, follow=True)
    )
    assert "This memory looks harmful" in words(reviewer.post(f"/review/{memory['id']}/undo", follow=True))


def test_a_held_lesson_says_why(owner, admin):
    [lesson] = admin.record(forced_push())["memory_ids"]
    for path in ("/review", f"/memories/{lesson}"):
        assert "It switches off a check: <code>--force</code>." in owner.get(path).text


def open_form(client, pair, form):
    return client.get("/review", {"item": pair["id"], "form": form})


def served(admin):
    return admin.titles("Squash commits before merging?", domain="git")


def test_keeping_both_needs_two_different_conditions(reviewer, admin):
    pair = contradict(admin)
    page, action = open_form(reviewer, pair, "keep_both"), f"/review/{pair['id']}"
    assert "Say when it applies" in words(send(page, action, context_a="On main"))
    assert "does not tell them apart" in words(send(page, action, context_a="On main", context_b="on main."))
    assert len(served(admin)) == 1
    assert "Kept both" in words(send(page, action, compatible="on"))
    assert len(served(admin)) == 2


def test_both_kept_by_a_program_without_conditions_are_not_served_together(admin):
    pair = contradict(admin)
    assert admin.post(f"/contradictions/{pair['id']}/resolve", {"decision": "keep_both"})["exclusive"]
    assert served(admin) == [ALWAYS]
    admin.patch(f"/memories/{pair['b']['id']}", {"context": "On a release branch"})
    assert len(served(admin)) == 2


def test_a_merge_keeps_conditions_domain_and_pin_and_needs_new_text(reviewer, admin):
    pair = contradict(admin)
    admin.patch(f"/memories/{pair['a']['id']}", {"context": "On main", "domain": "git.hub.a"})
    admin.patch(
        f"/memories/{pair['b']['id']}", {"context": "In forks", "domain": "git.hub.b", "pinned": True}
    )
    page, action = open_form(reviewer, pair, "merge"), f"/review/{pair['id']}"
    assert "still says both things" in words(send(page, action))
    send(page, action, content="Squash only fixups.")
    [merged] = admin.get("/memories", status="active")["items"]
    assert (merged["context"], merged["domain"], merged["pinned"]) == ("On main; In forks", "git.hub", True)


@pytest.mark.parametrize(("decision", "restored"), [("keep_a", "b"), ("retire_both", "ab"), ("merge", "ab")])
def test_bringing_back_what_a_decision_took_out_reopens_the_pair(admin, decision, restored):
    pair = contradict(admin)
    merged = {"merged": {"title": "Tidy history", "content": "Ask the team."}} if decision == "merge" else {}
    admin.post(f"/contradictions/{pair['id']}/resolve", {"decision": decision, **merged})
    for side in restored:
        admin.post(f"/memories/{pair[side]['id']}/restore")
    assert admin.get("/stats")["open_contradictions"] == 1
    assert not {ALWAYS, NEVER} <= set(served(admin))


def test_past_decisions_are_listed_and_each_can_be_undone(reviewer, admin, agent):
    pair = contradict(admin)
    admin.patch(f"/memories/{pair['b']['id']}", {"title": ALWAYS})
    admin.patch("/bank", {"require_approval": True})
    pending = agent.add("Pin versions")
    reviewer.post(f"/review/{pair['id']}", {"decision": "keep_b"})
    reviewer.post(f"/review/{pending['id']}", {"decision": "keep"})
    admin.patch(f"/memories/{pending['id']}", {"pinned": True})

    history = reviewer.get("/review/history")
    assert f"Kept B, “{NEVER}” and retired A, “{ALWAYS}”. rita" in words(history)
    for item in (pair, pending):
        assert "The decision is undone" in words(send(history, f"/review/{item['id']}/undo"))
    assert (admin.memory(pair["a"])["status"], admin.memory(pending)["status"]) == ("active", "pending")
    assert words(reviewer.get("/review/history")).count("No longer stands") == 2


def test_served_for_now_is_said_only_of_what_is_served(reviewer, admin):
    pair = contradict(admin)
    assert words(reviewer.get("/review", {"item": pair["id"]})).count("Served for now") == 1
    stronger = admin.add("Squash when asked", domain="git")
    admin.patch(f"/memories/{stronger['id']}", {"pinned": True})
    admin.post(f"/memories/{stronger['id']}/links", {"target_id": pair["a"]["id"], "kind": "contradicts"})
    assert "Served for now" not in words(reviewer.get("/review", {"item": pair["id"]}))


def test_an_edit_returns_to_the_queue(reviewer, admin):
    pair = contradict(admin)
    saved = send(reviewer.get(href(reviewer.get("/review"), "Edit")), None, context="On main")
    assert saved.context["item"].id.hex == pair["id"].replace("-", "")
    elsewhere = reviewer.get(f"/memories/{pair['a']['id']}/edit", {"next": "https://example.com/review"})
    assert "example.com" not in href(elsewhere, "Cancel")


def test_a_merge_into_one_of_the_two_keeps_the_others_standing_until_it_is_undone(admin):
    pair = contradict(admin)
    admin.patch(f"/memories/{pair['b']['id']}", {"always": True})
    admin.post(f"/contradictions/{pair['id']}/resolve", {"decision": "keep_both"}, expect=422)
    merged = {"title": ALWAYS, "content": ALWAYS}
    admin.post(f"/contradictions/{pair['id']}/resolve", {"decision": "merge", "merged": merged})
    assert admin.memory(pair["a"])["always"]
    admin.post(f"/contradictions/{pair['id']}/undo")
    assert not admin.memory(pair["a"])["always"]
