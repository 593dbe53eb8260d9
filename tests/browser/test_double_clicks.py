"""A double click on any button does what one click does, and says the same."""

import re
import time

import pytest
from django.conf import settings
from playwright.sync_api import expect

from memories.access.banks import create_bank
from memories.access.keys import hash_token
from memories.models import ApiKey, Bank, Contradiction, Event
from reasoningbank.web import once
from tests.browser.crawling import NAME, crawl, press, ready, snapshot, stock
from tests.fixtures import Api
from tests.memories.views.support import address, contradict, member_of

SECRET_OR_ID = re.compile(r"rb_[\w-]+|/sign-in/[\w-]+")
# Sends the form again while the first request is under way, as a browser without our script does.
TWICE = """async (button) => {
    button.click();
    await new Promise((resolve) => setTimeout(resolve, 30));
    button.click();
}"""


@pytest.fixture
def slow_network(monkeypatch):
    """Answers take long enough for a second click, and the requests that were carried out are counted."""
    answer, requests = once._answer, []

    def slowly(request, get_response):
        requests.append(request.path)
        response = answer(request, get_response)
        time.sleep(0.12)
        return response

    monkeypatch.setattr(once, "_answer", slowly)
    return requests


def result(tab):
    """What the page says of the action, and what the action did."""
    tab.wait_for_load_state()
    said = tab.locator("main :is(h1, [role=status], [role=alert], .refusal)").all_inner_texts()
    done = sorted(Event.objects.values_list("action", flat=True))
    for key in re.findall(r"rb_[\w-]{40,}", " ".join(said)):
        assert ApiKey.objects.filter(digest=hash_token(key)).exists()
    return [SECRET_OR_ID.sub("", text) for text in said], done, Bank.objects.count()


@pytest.mark.slow
def test_every_button_acts_once_and_reports_the_truth(live_server, page, admin, slow_network):
    bank = create_bank(NAME)
    person = member_of(bank, admin.bank)
    starts = [live_server.url + path for path in (address(bank), *stock(Api(bank, "admin"), person))]
    session = person.cookies[settings.SESSION_COOKIE_NAME]
    cookies = [{"name": session.key, "value": session.value, "url": live_server.url}]
    page = page.context.browser.new_page()  # its polls may meet a bank that is being put back
    page.context.add_cookies(cookies)
    buttons = [found for found in crawl(page, starts, within=starts[0]) if found[2]["method"] == "post"]
    assert len(buttons) > 40

    def double_click(tab, place, button):
        control = ready(tab, place, button)
        with tab.expect_event("download" if button["value"] else "load"):
            control.dblclick(delay=20)

    def send_twice(tab, place, button):
        slow_network.clear()
        control = ready(tab, place, button)
        with tab.expect_event("load"):
            control.evaluate(TWICE)
        assert len(slow_network) == 2, button

    with snapshot() as restore:
        for url, place, button in buttons:
            results = []
            for act in (press, double_click) if button["value"] else (press, double_click, send_twice):
                page.goto(url)
                act(page, place, button)
                results.append(result(page))
                restore()
                page.context.add_cookies(cookies)
            assert all(each == results[0] for each in results), (button, [said for said, *_ in results])


def test_a_late_second_click_does_not_decide_the_next_pair(visit, admin):
    for word in ("rebase", "squash"):
        contradict(admin, f"Always {word}", f"Never {word}")
    tab = visit("/review", "rita")
    box = tab.get_by_role("button", name="Keep A").bounding_box()
    tab.mouse.move(box["x"] + 9, box["y"] + 9)
    with tab.expect_navigation():
        tab.mouse.down()
        tab.mouse.up()
    tab.wait_for_timeout(600)
    tab.mouse.down(click_count=2)
    tab.mouse.up(click_count=2)
    tab.get_by_role("link", name="Past decisions").click()
    expect(tab.get_by_role("button", name="Undo")).to_have_count(1)
    assert Contradiction.objects.filter(status="open").count() == 1
