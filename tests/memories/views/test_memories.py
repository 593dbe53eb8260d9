import pytest

from memories.models import Memory
from tests.fixtures import chat
from tests.memories.views.support import contradict, href, send, words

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
    assert "changed this memory" in words(page)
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


def test_each_error_stands_under_its_own_field_in_plain_words(reviewer):
    page = send(reviewer.get("/memories/new"), None, title="x" * 301, content="y", tags="a," + "z" * 301)
    assert page.context["form"].errors == {
        "title": ["Use at most 300 characters."],
        "tags": ["Entry 2: Use at most 300 characters."],
    }
    assert "Since: Enter a date" in words(reviewer.get("/memories", {"since": "soon"}))


def test_saving_says_what_was_redacted(reviewer):
    page = send(reviewer.get("/memories/new"), None, title="Log in", content="Use mysql -pS3cretS3cret9")
    assert "was redacted in: lesson." in words(page)


def test_a_conflicting_edit_shows_the_other_change(reviewer, admin):
    memory = admin.add("Pin versions")
    page = reviewer.get(f"/memories/{memory['id']}/edit")
    admin.patch(f"/memories/{memory['id']}", {"content": "Pin by hash."})
    assert "meanwhile Lesson Pin versions Pin by hash." in words(send(page, None, title="Pin them"))


def test_history_shows_every_field_that_changed_and_all_its_entries(reviewer, admin):
    memory = admin.add("Pin versions", domain="build")
    admin.patch(f"/memories/{memory['id']}", {"domain": "ci", "kind": "guardrail", "tags": ["a", "b"]})
    says = words(reviewer.get(f"/memories/{memory['id']}"))
    assert "would change: Kind guardrail strategy Domain ci build Tags a, b (none)" in says
    for number in range(52):
        admin.patch(f"/memories/{memory['id']}", {"pinned": number % 2 == 0})
    last = words(reviewer.get(f"/memories/{memory['id']}/history", {"page": 2}))
    assert "Changed: kind; domain; tags" in last and "Created by" in last


def test_clear_stays_on_its_tab(viewer, admin):
    admin.add("Pin versions")
    page = viewer.get("/memories", {"status": "retired", "q": "ferns", "tag": "a"})
    assert href(page, "Clear").endswith("/memories?status=retired")
    assert href(page, "×").endswith("/memories?status=retired&q=ferns")


def test_a_rule_made_lesson_that_was_moved_is_not_made_again(admin):
    def run():
        failing = ("bash", {"command": "pytest"}, "ModuleNotFoundError: No module named 'yaml'")
        fixed = [
            ("bash", {"command": "pip install pyyaml"}, "Done"),
            ("bash", {"command": "pytest"}, "3 passed"),
        ]
        return admin.record(chat("Mend it", failing, *fixed), domain="build", outcome="success")

    [lesson] = run()["memory_ids"]
    admin.patch(f"/memories/{lesson}", {"domain": "python"})
    assert lesson in run()["memory_ids"]
    assert Memory.objects.exclude(error="").count() == 1


@pytest.mark.parametrize(
    "search", ["cafe", "CAFÉ", "billing", '"the cafe menu"', "“menu first”", "ID", "START"]
)
def test_search_finds_tags_ids_phrases_and_words_without_accents(admin, search):
    wanted = admin.add("Read the café menu first", tags=["Billing team"])
    admin.add("First the menu, then the wine")
    search = {"ID": wanted["id"], "START": wanted["id"][:8]}.get(search, search)
    assert [memory["id"] for memory in admin.get("/memories", q=search)["items"]] == [wanted["id"]]
