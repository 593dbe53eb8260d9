from playwright.sync_api import expect

from tests.fixtures import chat
from tests.memories.views.support import ALWAYS, NEVER, contradict


def test_filtering_deciding_labelling_and_trials_need_no_script(visit, admin):
    contradict(admin)
    admin.record(chat("Ship it"))
    page = visit("/memories", "rita", java_script_enabled=False)
    page.get_by_label("Search memories").fill("never")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("td.lead > a")).to_have_text([NEVER])

    page.get_by_role("link", name="Review 1").click()
    page.get_by_role("button", name="Keep B").click()
    expect(page.get_by_text("The queue is clear")).to_be_visible()

    page.get_by_role("link", name="Playground").click()
    page.get_by_label("Task or error").fill(ALWAYS)
    page.get_by_role("button", name="Retrieve").click()
    expect(page.locator("pre")).to_contain_text(NEVER)

    page.get_by_role("link", name="Trajectories").click()
    page.get_by_role("link", name="Label unjudged runs").click()
    page.get_by_role("button", name="It succeeded").click()
    expect(page.get_by_text("Labelled “Ship it” a success.")).to_be_visible()
