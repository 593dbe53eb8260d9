"""Signed-in people, and a way to read what a page says."""

import html
import re
from html.parser import HTMLParser

from django.test import Client

from memories.access.actors import Actor
from memories.access.addresses import bank_path
from memories.access.members import create_user, grant
from memories.models import Mining, Pattern

PASSWORD = "a dummy password"
ALWAYS, NEVER = "Always squash commits before merging", "Never squash commits before merging"


def join(bank, role, name=None):
    return create_user(Actor.operator(bank), name=name or role, role=role, password=PASSWORD).user


class Tab(Client):
    """A client on one bank, in which a test may write "/memories" for "/banks/acme/memories"."""

    def __init__(self, bank):
        super().__init__()
        self.bank = bank

    def generic(self, method, path, *arguments, **options):
        whole = path if path.startswith("/banks/") else address(self.bank, path)
        return super().generic(method, whole, *arguments, **options)


def address(bank, path="/"):
    return bank_path(bank.name) + path.removeprefix("/")


def signed_in(bank, role, name=None):
    return _as(join(bank, role, name), Tab(bank))


def member_of(*banks, role="admin", name="maya"):
    """A client that sends each address exactly as it is written."""
    user = join(banks[0], role, name)
    for bank in banks[1:]:
        grant(Actor.operator(bank), user=user, role=role)
    return _as(user, Client())


def _as(user, client):
    client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")
    return client


def words(response):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", response.text)).split())


def href(response, text):
    """Where the first link that starts with this text leads."""
    return html.unescape(re.search(rf'href="([^"]*)"[^>]*>{re.escape(text)}', response.text)[1])


class _Forms(HTMLParser):
    """Each form's address, and what a browser would send from its controls."""

    def __init__(self):
        super().__init__()
        self.found, self._area, self._select = [], None, None

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.found.append((given.get("action"), {}))
        elif tag == "textarea":
            self._area = given["name"]
        elif tag == "select":
            self._select = given["name"]
        elif tag == "option" and ("selected" in given or self._select not in self.found[-1][1]):
            self.found[-1][1][self._select] = given["value"]
        elif tag == "input" and "name" in given and (given.get("type") != "checkbox" or "checked" in given):
            self.found[-1][1][given["name"]] = given.get("value", "on" if "checked" in given else "")

    def handle_data(self, data):
        if self._area:
            self.found[-1][1][self._area], self._area = data, None


def send(page, form, **typed):
    """Send the first form of a page that has `form` in its address or as its section. Follows redirects.

    None means the form that posts to the page itself.
    """
    parser = _Forms()
    parser.feed(page.text)
    action, fields = next((a, f) for a, f in parser.found if _is_meant(form, a, f))
    return page.client.post(action or page.wsgi_request.get_full_path(), fields | typed, follow=True)


def _is_meant(form, action, fields):
    return (
        action is None and "once" in fields
        if form is None
        else form in (action or "") or form == fields.get("section")
    )


def contradict(api, a=ALWAYS, b=NEVER):
    first, second = api.add(a, domain="git"), api.add(b, domain="git")
    api.post(f"/memories/{first['id']}/links", {"target_id": second["id"], "kind": "contradicts"})
    return next(p for p in api.get("/contradictions", status="open")["items"] if p["a"]["id"] == first["id"])


def plant_pattern(bank, run, text="pay"):
    """A pattern that one run shows. It stands until the run's domain is searched again."""
    figures = {
        "basis": "within_tasks",
        "difference": 0.3,
        "low": 0.1,
        "high": 0.5,
        "diagnosis": {"cause": text},
    }
    pattern = Pattern.objects.create(
        bank=bank, domain=run["domain"], kind="called", tool=text, status="done", **figures
    )
    pattern.sightings.create(trajectory_id=run["id"], step=1)
    Mining.objects.update(status="done")
    return pattern.id


def run_experiment(admin, *, helps):
    """Ten tasks or more in each arm, each tried twice. Memory decides every outcome."""
    admin.patch("/bank", {"holdout_rate": 0.5})
    tasks = {True: 0, False: 0}
    while min(tasks.values()) < 10:
        for _ in range(2):
            receipt = admin.retrieve("Ship it", task_id=f"task {sum(tasks.values())}", domain="web")
            outcome = "failure" if receipt["holdout"] == helps else "success"
            admin.post(f"/retrievals/{receipt['id']}/outcome", {"outcome": outcome})
        tasks[receipt["holdout"]] += 1
