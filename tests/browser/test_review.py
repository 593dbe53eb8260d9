from playwright.sync_api import expect

from tests.browser.keyboard import press
from tests.memories.views.support import ALWAYS, NEVER, contradict


def flag_the_squash_lessons(api):
    for title in (ALWAYS, NEVER):
        api.post("/memories", json={"title": title, "content": title, "domain": "git"}).raise_for_status()
    assert api.post("/consolidations?wait=60").json()["contradictions_found"] == 1


def served(api):
    found = api.post("/retrieve", json={"query": "squash commits before merging", "domain": "git"}).json()
    return sorted(memory["title"] for memory in found["memories"])


def undo(page, api):
    press(page, "u")
    expect(page.get_by_text("The decision is undone.")).to_be_visible()
    assert served(api) == [ALWAYS]


def test_deciding_a_contradiction_changes_which_lesson_is_served(page, api):
    flag_the_squash_lessons(api)
    assert served(api) == [ALWAYS]
    page.get_by_role("link", name="1 item awaits review").click()
    page.get_by_role("button", name="Keep B").click()
    expect(page.get_by_text("The queue is clear")).to_be_visible()
    assert served(api) == [NEVER]


def test_every_decision_and_its_undo_work_by_keyboard(server, page, api):
    flag_the_squash_lessons(api)
    page.goto(f"{server.url}/review")
    for key, left in (("a", [ALWAYS]), ("b", [NEVER]), ("x", [])):
        press(page, key)
        expect(page.get_by_text("The queue is clear")).to_be_visible()
        assert served(api) == left
        undo(page, api)

    for key, field, left in (
        ("c", "When A applies", [ALWAYS, NEVER]),
        ("m", "Title", ["Squash fixup commits"]),
    ):
        press(page, key)
        expect(page.get_by_label(field)).to_be_focused()
        press(page, "ControlOrMeta+a")
        page.keyboard.type("Squash fixup commits")
        page.keyboard.press("Tab")
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.type("Keep the others apart")
        page.keyboard.press("Control+Enter")
        expect(page.get_by_text("The queue is clear")).to_be_visible()
        assert served(api) == left
        undo(page, api)

    press(page, "?")
    press(page, "x")
    page.get_by_label("Use single-key shortcuts").uncheck()
    page.get_by_role("button", name="Close").click()
    page.keyboard.press("x")
    page.reload()
    expect(page.get_by_text("These memories contradict each other")).to_be_visible()


def test_the_second_reviewer_of_a_pair_is_told_who_came_first(visit, admin):
    contradict(admin)
    first, second = visit("/review", "rita"), visit("/review", "sam")
    press(first, "b")
    expect(first.get_by_text("The queue is clear")).to_be_visible()
    press(second, "a")
    expect(second.get_by_text("rita has already decided this pair: Keep B.")).to_be_visible()
    assert admin.titles(ALWAYS, domain="git") == [NEVER]
