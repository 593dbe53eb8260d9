import pytest

from tests.memories.views.support import contradict, words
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
