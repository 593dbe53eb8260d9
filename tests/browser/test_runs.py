from playwright.sync_api import expect

from tests.browser.keyboard import press
from tests.fixtures import chat, drain
from tests.memories.views.support import contradict


def verdict(api, run):
    found = api.get(f"/trajectories/{run['id']}")["verdict"]
    return found["outcome"], found["source"]


def test_a_corrected_verdict_moves_the_credit(visit, agent):
    memory = agent.add("Pin versions before a release")
    receipt = agent.retrieve("Pin versions before a release")
    run = agent.record(chat("Release it"), outcome="success", retrieval_ids=[receipt["id"]])
    page = visit(f"/trajectories/{run['id']}", "rita")
    page.get_by_text("Correct verdict").click()
    page.get_by_label("What happened?").fill("The release was rolled back.")
    page.get_by_role("button", name="It failed").click()
    expect(page.get_by_text("Decided by a person.")).to_be_visible()
    page.get_by_role("link", name=memory["title"]).click()
    expect(page.get_by_role("link", name="0 of 1 use")).to_be_visible()


def test_runs_are_labelled_by_keyboard_with_a_way_back(visit, agent):
    oldest, middle, newest = (agent.record(chat(task)) for task in ("Oldest", "Middle", "Newest"))
    guess = verdict(agent, newest)
    page = visit("/trajectories", "rita")
    page.get_by_role("link", name="Label unjudged runs").click()

    def lands_on(key, heading):
        press(page, key)
        expect(page.get_by_role("heading", name=heading)).to_be_visible()

    lands_on("f", "Middle")
    assert verdict(agent, newest) == ("failure", "human")
    lands_on("u", "Newest")
    drain()
    assert verdict(agent, newest) == guess
    lands_on("j", "Middle")
    lands_on("k", "Newest")
    lands_on("j", "Middle")
    lands_on("s", "Oldest")
    lands_on("f", "Newest")
    lands_on("s", "No run is left to label")
    assert [verdict(agent, run)[0] for run in (oldest, middle, newest)] == ["failure", "success", "success"]


def test_new_runs_and_the_queue_count_appear_without_a_reload(visit, page, admin):
    page.clock.install()
    visit("/trajectories", "rita")
    admin.record(chat("Ship it"))
    contradict(admin)
    page.clock.fast_forward(20_000)
    expect(page.get_by_role("link", name="Ship it")).to_be_visible()
    expect(page.get_by_role("link", name="Review 1")).to_be_visible()
