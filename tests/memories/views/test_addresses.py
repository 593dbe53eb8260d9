"""A page's address names its bank, and those that name none lead to one that does."""

import html
import re
from urllib.parse import parse_qs, urlsplit

import pytest

from memories.access.actors import Actor
from memories.access.banks import create_bank
from memories.access.members import find_user, grant
from memories.access.removal import delete_bank
from memories.models import Bank
from tests.fixtures import Api, chat
from tests.memories.views.support import PASSWORD, contradict, href, join, member_of, words
from tests.memories.views.test_every_page import QUERIES, fill

NAME, PREFIX = "Café 東京 v2.1", "/banks/Caf%C3%A9%20%E6%9D%B1%E4%BA%AC%20v2.1/"
RETENTION = {"section": "retention", "retention.run_days": "90"}


@pytest.fixture
def second(bank):
    return Api(create_bank(NAME), "admin")


@pytest.fixture
def maya(bank, second):
    return member_of(bank, second.bank)


def overrides():
    return {bank.name: bank.overrides for bank in Bank.objects.all() if bank.overrides}


def test_every_link_poll_and_form_of_every_page_names_its_bank(maya, second):
    ids, elsewhere = fill(second, "first"), set()
    for path in QUERIES:
        page = maya.get(PREFIX + path.format(**ids)[1:]).text
        found = re.findall(r'(?:href|action|hx-get)="([^"?#][^"]*)"', page)
        elsewhere |= {link for link in found if not link.startswith((PREFIX, "/static/"))}
        for form in re.findall(r'<form[^>]* method="post".*?</form>', page, re.DOTALL):
            assert f'name="bank_id" value="{second.bank.id}"' in form, (path, form)
    assert elsewhere == {"/banks/acme/", "/sign-out", "/api/v1/docs"}


def test_no_template_has_a_form_that_leaves_out_the_id_of_its_bank(settings):
    templates = (settings.ASSETS / "templates").rglob("*.html")
    bare = [path.name for path in templates if "csrf_token" in path.read_text()]
    assert bare == ["tokens.html"], 'Write {% include "parts/tokens.html" %} in place of {% csrf_token %}.'


@pytest.mark.parametrize(
    ("path", "current"),
    [
        ("", ["Overview"]),
        ("retrievals", ["Overview"]),
        ("tasks", ["Failures", "Tasks"]),
        ("settings/keys", ["Settings", "Keys"]),
    ],
)
def test_the_menus_mark_the_open_page(maya, path, current):
    marked = re.findall(r'aria-current="true">\s*([^<]*?)\s*<', maya.get(PREFIX + path).text)
    assert sorted(marked) == sorted([NAME, *current])


@pytest.mark.parametrize("path", ["nowhere", "settings/data/erase", "trajectories?since=yesterday"])
def test_an_error_page_leads_back_into_its_bank(maya, path):
    assert href(maya.get(PREFIX + path), "Go to the overview") == PREFIX


def test_a_shared_link_opens_its_bank_through_signing_in(client, bank, second):
    grant(Actor.operator(second.bank), user=join(bank, "viewer", "vic"), role="viewer")
    second.add("Pin versions")
    form = client.get(link := f"{PREFIX}memories?q=pin+versions", follow=True)
    wanted = html.unescape(re.search(r'name="next" value="([^"]*)"', form.text)[1])
    page = client.post("/sign-in", {"username": "vic", "password": PASSWORD, "next": wanted}, follow=True)
    assert page.redirect_chain == [(link, 302)]
    assert "Pin versions" in words(page)


def test_a_form_sent_after_the_session_ended_leads_back_to_its_bank(client, second):
    sign_in = urlsplit(client.post(f"{PREFIX}settings/data", RETENTION)["Location"])
    assert (sign_in.path, parse_qs(sign_in.query)) == ("/sign-in", {"next": [PREFIX]})


def test_an_old_address_leads_to_the_bank_last_opened_and_keeps_its_query(maya):
    assert maya.get("/memories?q=a%26b")["Location"] == "/banks/acme/memories?q=a%26b"
    maya.get(PREFIX)
    maya.get("/banks/acme/review/count", headers={"HX-Request": "true"})
    assert maya.get("/")["Location"] == PREFIX


def test_an_old_link_to_a_row_opens_in_the_bank_that_holds_it(maya, second):
    pair, run = contradict(second), second.record(chat("Ship it"))["id"]
    memory = pair["a"]["id"]
    links = [f"memories/{memory}", f"retrievals?memory={memory}", f"review?item={pair['id']}"]
    for link in [*links, f"trajectories/{run}?step=1", f"trajectories/{run}/raw"]:
        maya.get("/banks/acme/")
        page = maya.get(f"/{link}", follow=True)
        assert (page.redirect_chain, page.status_code) == ([(PREFIX + link, 302)], 200)


def test_an_old_link_does_not_give_away_somebody_elses_bank(maya, outsider):
    link = f"memories/{outsider.add('Pin versions')['id']}"
    page = maya.get(f"/{link}", follow=True)
    assert (page.redirect_chain, page.status_code) == ([(f"/banks/acme/{link}", 302)], 404)


def test_an_old_form_works_for_a_person_with_one_bank(second):
    response = member_of(second.bank).post("/settings/data", RETENTION)
    assert response["Location"] == f"{PREFIX}settings/data"
    assert overrides() == {NAME: {"retention": {"run_days": 90}}}


def test_an_old_form_or_poll_is_refused_for_a_person_with_several(maya, second):
    maya.post("/switch-bank", {"bank": second.bank.id})
    assert "names no bank, and you are a member of several" in words(maya.post("/settings/data", RETENTION))
    assert maya.get("/trajectories", headers={"HX-Request": "true"}).status_code == 409
    assert overrides() == {}


def test_a_page_does_not_act_on_a_later_bank_of_the_same_name(maya, second):
    bank_id = re.search(r'name="bank_id" value="([^"]*)"', maya.get(f"{PREFIX}settings/data").text)[1]
    delete_bank(NAME)
    assert maya.post(f"{PREFIX}settings/data", RETENTION | {"bank_id": bank_id}).status_code == 404
    grant(Actor.operator(create_bank(NAME)), user=find_user("maya"), role="admin")
    refused = maya.post(f"{PREFIX}settings/data", RETENTION | {"bank_id": bank_id})
    assert "deleted and made again" in words(refused)
    assert overrides() == {}


def test_a_message_that_another_banks_page_shows_names_its_own_bank(maya):
    maya.post(f"{PREFIX}settings/data", RETENTION)
    assert f"In the bank {NAME}: Retention: saved." in words(maya.get("/banks/acme/memories"))
    says = words(maya.post(f"{PREFIX}settings/data", RETENTION, follow=True))
    assert "Retention: saved." in says and "In the bank" not in says


def test_a_poll_leaves_a_message_for_the_page_that_awaits_it(maya):
    saved = maya.post(f"{PREFIX}settings/data", RETENTION)
    assert "saved" not in words(maya.get("/banks/acme/trajectories", headers={"HX-Request": "true"}))
    assert "Retention: saved." in words(maya.get(saved["Location"]))


def test_deleting_a_bank_leads_to_another_and_says_which_went(maya):
    maya.get(PREFIX)
    page = maya.post(f"{PREFIX}settings/banks/delete", {"confirmation": NAME}, follow=True)
    assert page.redirect_chain[-1] == ("/banks/acme/", 302)
    assert f"Deleted the bank {NAME}." in words(page) and "In the bank" not in words(page)
