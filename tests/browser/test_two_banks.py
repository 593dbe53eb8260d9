"""One person with two tabs on two banks. Forms are found by crawling, so that a new one is tried too."""

import secrets
from contextlib import contextmanager
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import connection, transaction
from django.urls import resolve
from playwright.sync_api import expect

from memories.access.actors import Actor
from memories.access.banks import create_bank
from memories.access.members import create_user
from memories.models import Bank, Member, Status, Trajectory
from tests.fixtures import Api, chat
from tests.memories.api.doors import PARAMETER, doors
from tests.memories.api.world import SECRET, contents, furnish
from tests.memories.views.support import PASSWORD, address, contradict, member_of, plant_pattern
from tests.memories.views.test_stale_actions import CHANGES

NAME = "Café 東京 v2.1"
TYPED = {
    **dict.fromkeys(("title", "content", "reason", "query", "context_a"), "Tag each release"),
    **dict.fromkeys(("new_password1", "new_password2"), "another dummy password"),
    "old_password": PASSWORD,
    "name": "newcomer",
    "subject_id": "one",
    "confirmation": NAME,
}
UPLOAD = {"name": "a.jsonl", "mimeType": "text/plain", "buffer": b'{"title": "Sign", "content": "Sign it."}'}
BUTTONS = "form:not([method=dialog]) button:not([type=button], [data-opens])"
DESCRIBE = """buttons => buttons.map((button) => ({
    method: button.form.getAttribute("method") ?? "get",
    action: new URL(
        button.getAttribute("formaction") ?? button.form.getAttribute("action") ?? "", location
    ).href,
    section: button.form.querySelector("[name=section]")?.value ?? "",
    label: button.textContent.trim(),
    value: button.name === "format" ? button.value : "",
}))"""


def route(url):
    match = resolve(unquote(urlsplit(url).path))
    return match.route.removeprefix("banks/<str:bank>/")


def stock(api, person):
    """Fill a bank with something for every form to act on, and give the pages that only a form leads to."""
    furnish(api)
    create_user(Actor.operator(api.bank), name=f"guest-{api.key.id}", role="viewer", password=None)
    pair = contradict(api, "Always rebase", "Never rebase")
    edited = api.add("Float versions")
    api.patch(f"/memories/{edited['id']}", {"title": "Pin versions", "pinned": True})
    labelled, failed, plain = (api.record(chat(task)) for task in ("Label it", "Break it", "Ship it"))
    Trajectory.objects.filter(id=failed["id"]).update(status=Status.FAILED)
    api.patch("/bank", {"require_approval": True})
    pending = Api(api.bank, "agent").add("Cache the wheels")
    api.patch("/bank", {"require_approval": False})
    Bank.objects.filter(id=api.bank.id).update(is_demo=True)
    sent = {
        f"/review/{pair['id']}": {"decision": "keep_a"},
        f"/trajectories/{labelled['id']}/label": {"outcome": "success"},
    }
    return [
        *(person.post(address(api.bank, path), form)["Location"] for path, form in sent.items()),
        *(address(api.bank, f"/memories/{row['id']}") for row in (edited, pair["a"], pair["b"], pending)),
        address(api.bank, f"/review?item={pending['id']}"),
        address(api.bank, f"/failures/{plant_pattern(api.bank, plain)}"),
    ]


def crawl(tab, starts, *, within):
    """One of each kind of button that sends a form, as (its page, its place there, what it is)."""
    queue, kinds_of_page, found = list(starts), set(), {}
    while queue:
        url = queue.pop(0)
        assert tab.goto(url).ok, url
        for place, button in enumerate(tab.locator(BUTTONS).evaluate_all(DESCRIBE)):
            kind = (route(button["action"]), *(button[name] for name in ("section", "label", "value")))
            if kind[0] != "sign-out":
                found.setdefault(kind, (url, place, button))
        for link in tab.locator("a[href]").evaluate_all("links => links.map((link) => link.href)"):
            query = parse_qs(urlsplit(link).query)
            kind = link.startswith(within) and (route(link), *query.get("form", ()), *query.get("status", ()))
            if kind and kind not in kinds_of_page:
                kinds_of_page.add(kind)
                queue.append(link)
    return list(found.values())


@contextmanager
def snapshot():
    """Gives a function that puts every row back. The server has its own connection, so no rollback could."""
    columns = {
        model._meta.db_table: ", ".join(f'"{f.column}"' for f in model._meta.fields if not f.generated)
        for model in (*apps.get_app_config("memories").get_models(), User, Session)
    }

    @transaction.atomic
    def restore():
        for table, names in columns.items():
            cursor.execute(f"DELETE FROM {table}; INSERT INTO {table} ({names}) TABLE kept_{table}")

    with connection.cursor() as cursor:
        for table, names in columns.items():
            cursor.execute(f"CREATE TEMPORARY TABLE kept_{table} AS SELECT {names} FROM {table}")
        try:
            yield restore
        finally:
            cursor.execute("DISCARD TEMPORARY")


def fill_in(form, section):
    typed = TYPED | (CHANGES[section][2] if section else {})
    if form.locator("[name=prefix]").count():
        typed["prefix"] = form.locator("label code").text_content()
    for choice in form.locator("select[name=examples]").all():
        choice.select_option(typed["examples"])
    for name in form.locator("input:visible, textarea:visible").evaluate_all("all => all.map((f) => f.name)"):
        field = form.locator(f'[name="{name}"]')
        if name == "file":
            field.set_input_files(UPLOAD)
        elif name == "selected":
            field.evaluate_all("boxes => boxes.forEach((box) => (box.checked = true))")
        elif name in typed and field.get_attribute("type") == "checkbox":
            field.set_checked(bool(typed[name]))
        elif name in typed:
            field.fill(typed[name])


def press(tab, place, button):
    """Fill in the button's form and send it. Gives the server's answer."""
    control = tab.locator(BUTTONS).nth(place)
    control.evaluate("(button) => button.closest('details')?.setAttribute('open', '')")
    fill_in(control.locator("xpath=ancestor::form"), button["section"])
    landing = tab.expect_download() if button["value"] else tab.expect_navigation()
    with landing, tab.expect_response(lambda answer: answer.request.is_navigation_request()) as answer:
        # Script hides the Apply button of a filter, which a click could then not reach.
        control.click() if control.is_visible() else control.evaluate("(button) => button.click()")
    return answer.value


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
