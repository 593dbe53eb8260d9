from tests.fixtures import chat
from tests.memories.views.support import contradict, href, words

FORM = {"title": "Pin versions", "content": "One.\r\nTwo.", "kind": "strategy", "tags": "deps, ci"}


def test_a_written_memory_is_served_exactly_as_its_page_shows(reviewer, agent):
    page = reviewer.post("/memories/new", FORM, follow=True)
    served = agent.retrieve("Pin versions")
    assert page.context["served"] == served["prompt"]
    assert (served["memories"][0]["content"], served["memories"][0]["tags"]) == ("One.\nTwo.", ["deps", "ci"])


def test_a_refused_form_keeps_what_was_typed(reviewer):
    page = reviewer.post("/memories/new", FORM | {"title": "x" * 301})
    assert page.status_code == 422
    assert "at most 300" in words(page)
    assert "One. Two." in words(page)


def test_an_edit_can_be_reverted(reviewer, admin):
    memory = admin.add("Float versions")
    reviewer.post(f"/memories/{memory['id']}/edit", FORM | {"revision": 1})
    assert admin.memory(memory)["title"] == "Pin versions"
    reviewer.post(f"/memories/{memory['id']}/revert", {"revision": 1})
    assert admin.memory(memory)["title"] == "Float versions"


def test_a_stale_edit_warns_before_it_replaces_another(reviewer, admin):
    memory = admin.add("Float versions")
    admin.patch(f"/memories/{memory['id']}", {"title": "Lock versions"})
    page = reviewer.post(f"/memories/{memory['id']}/edit", FORM | {"revision": 1})
    assert "Someone changed this memory" in words(page)
    assert 'name="revision" value="2"' in page.text
    assert admin.memory(memory)["title"] == "Lock versions"


def test_retiring_keeps_its_reason_and_is_reversible(reviewer, admin):
    memory = admin.add("Float versions")
    act = f"/memories/{memory['id']}/act"
    assert "no longer served. Old" in words(
        reviewer.post(act, {"action": "retire", "reason": "Old"}, follow=True)
    )
    reviewer.post(act, {"action": "restore"})
    assert admin.memory(memory)["status"] == "active"


def test_rows_that_a_bulk_action_refused_stay_selected(reviewer, admin):
    pair, other = contradict(admin), admin.add("Float versions")
    admin.post(
        f"/contradictions/{pair['id']}/resolve",
        {"decision": "merge", "merged": {"title": "T", "content": "C"}},
    )
    body = {"action": "retire", "selected": [pair["a"]["id"], other["id"]]}
    page = reviewer.post("/memories/act?status=merged", body, follow=True)
    assert "Retired 1 memory. Could not retire 1 memory." in words(page)
    assert page.text.count("checked") == 1


def test_search_and_filters_narrow_the_list(viewer, admin):
    admin.add("Pin versions", kind="guardrail")
    admin.add("Pin actions")
    admin.add("Cache wheels", kind="guardrail")
    assert [memory.title for memory in viewer.get("/memories?q=pin&kind=guardrail").context["page"]] == [
        "Pin versions"
    ]


def test_a_lesson_links_to_the_run_that_taught_it(viewer, agent):
    run = agent.record(
        chat("Ship it"), outcome="success", lessons=[{"title": "Tag first", "content": "Tag."}]
    )
    page = viewer.get(f"/memories/{run['memory_ids'][0]}")
    assert "Memories produced Tag first" in words(viewer.get(href(page, "Ship it")))
    assert "1–1 of 1" in words(viewer.get(href(page, "1 run")))
