"""Finding every form of the dashboard, and filling it in. A new form is then tried too."""

from contextlib import contextmanager
from urllib.parse import parse_qs, unquote, urlsplit

from django.apps import apps
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import connection, transaction
from django.urls import resolve

from memories.access.actors import Actor
from memories.access.members import create_user
from memories.models import Bank, Status, Trajectory
from tests.fixtures import Api, chat
from tests.memories.api.world import furnish
from tests.memories.views.support import PASSWORD, address, contradict, plant_pattern
from tests.memories.views.test_stale_actions import CHANGES

NAME = "Café 東京 v2.1"
TYPED = {
    **dict.fromkeys(("title", "content", "reason", "query", "context_a"), "Tag each release"),
    **dict.fromkeys(("new_password1", "new_password2"), "another dummy password"),
    "old_password": PASSWORD,
    "context_b": "Tag each merge",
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


def ready(tab, place, button):
    """The button, in view and with its form filled in."""
    control = tab.locator(BUTTONS).nth(place)
    control.evaluate("(button) => button.closest('details')?.setAttribute('open', '')")
    fill_in(control.locator("xpath=ancestor::form"), button["section"])
    return control


def press(tab, place, button):
    """Send the button's form. Gives the server's answer."""
    control = ready(tab, place, button)
    landing = tab.expect_download() if button["value"] else tab.expect_navigation()
    with landing, tab.expect_response(lambda answer: answer.request.is_navigation_request()) as answer:
        # Script hides the Apply button of a filter, which a click could then not reach.
        control.click() if control.is_visible() else control.evaluate("(button) => button.click()")
    return answer.value
