"""One person with two tabs on two banks."""

import secrets

import pytest
from django.conf import settings
from django.contrib.auth.models import User
from playwright.sync_api import expect

from memories.access.banks import create_bank
from memories.models import Bank, Member, Trajectory
from tests.browser.crawling import NAME, crawl, press, route, snapshot, stock
from tests.fixtures import Api
from tests.memories.api.doors import PARAMETER, doors
from tests.memories.api.world import SECRET, contents
from tests.memories.views.support import PASSWORD, address, member_of


def telling_effects(bank):
    return {
        "Erase for good": not Trajectory.of(bank).filter(external_id="one").exists(),
        "Add member": Member.of(bank).filter(user__username="newcomer").exists(),
        "retention": Bank.objects.filter(id=bank.id, overrides__retention__run_days=30).exists(),
    }


@pytest.mark.slow
def test_every_form_acts_on_the_bank_that_its_page_names(live_server, page, admin):
    """The other bank is both the person's first and the one opened last, so any fallback would choose it."""
    other, named = admin.bank, create_bank(NAME)
    person = member_of(other, named)
    stock(admin, person)
    User.objects.filter(username=SECRET).update(username="renamed")  # The next bank needs that name.
    starts = [live_server.url + path for path in (address(named), *stock(Api(named, "admin"), person))]
    session = person.cookies[settings.SESSION_COOKIE_NAME]
    cookies = [{"name": session.key, "value": session.value, "url": live_server.url}]
    browser = page.context.browser.new_context()
    browser.add_cookies(cookies)
    tab, other_tab = browser.new_page(), browser.new_page()

    buttons = crawl(tab, starts, within=starts[0])
    posted_to = {door.path for door in doors() if door.is_page and "POST" in allowed(door, person, named)}
    reached = {"/" + route(button["action"]) for *_, button in buttons if button["method"] == "post"}
    assert reached == posted_to, "Give stock() what the missing form needs in order to appear."

    effects = set()
    with snapshot() as restore:
        before = contents(named), contents(other)
        for url, place, button in buttons:
            tab.goto(url)
            other_tab.goto(live_server.url + address(other, "/settings/data"))
            answer = press(tab, place, button)

            assert answer.status < 400 and answer.url.startswith(starts[0]), button
            assert not tab.locator("p.notice.error, p.notice.warning").count(), button
            assert contents(other) == before[1], button
            changes_it = button["method"] == "post" and button["label"] != "Create bank"
            assert (contents(named) != before[0]) == changes_it, button
            if telling_effects(named).get(name := button["section"] or button["label"]):
                effects.add(name)
            if Bank.objects.filter(id=named.id).exists() and button["label"] != "Create bank":
                assert tab.url.startswith(starts[0]), button
            restore()
            browser.add_cookies(cookies)  # Setting a password gives the session another key.
    assert effects == set(telling_effects(named))
    assert not any(telling_effects(named).values())


def allowed(door, person, bank):
    path = address(bank, PARAMETER.sub(str(bank.id), door.path))
    return person.options(path)["Allow"]


@pytest.mark.slow
def test_a_shared_link_to_a_bank_of_any_name_opens_on_the_real_server(server, page):
    name, user = f"{NAME} {secrets.token_hex(4)}", f"u{secrets.token_hex(4)}"
    server.run("bank", "create", name)
    server.run("user", "create", user, "--bank", name, "--role", "admin", "--password-stdin", input=PASSWORD)
    page.goto(f"{server.url}/banks/{name}/settings/data")
    page.get_by_label("Username").fill(user)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_label("Keep runs (days)").fill("30")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("Retention: saved.")
    expect(page).to_have_title(f"Data · {name} · ReasoningBank")
