import re
import uuid

import pytest
from django.test import Client

import analytics.urls
import memories.views.urls
from memories.access.actors import Actor
from memories.access.members import create_user, grant, sign_in_path
from tests.fixtures import chat
from tests.memories.views.support import PASSWORD, contradict, join, member_of, signed_in, words

ROUTES = [
    prefix + re.sub(r"<.*?>", str(uuid.UUID(int=1)), str(route.pattern))
    for route in analytics.urls.urlpatterns + memories.views.urls.urlpatterns
    for prefix in ("/", "/banks/acme/")
] + ["/switch-bank"]


@pytest.mark.parametrize("path", ROUTES)
def test_nothing_answers_without_a_session(client, db, path):
    answers = [response for response in (client.get(path), client.post(path)) if response.status_code != 405]
    assert answers
    assert all(response["Location"].startswith("/sign-in?next=") for response in answers)


def test_a_password_signs_in_and_signing_out_ends_the_session(client, bank):
    join(bank, "viewer", "vic")
    response = client.post("/sign-in", {"username": "vic", "password": PASSWORD, "next": "/domains"})
    assert response["Location"] == "/domains"
    assert client.get("/banks/acme/domains").status_code == 200
    client.post("/sign-out")
    assert client.get("/banks/acme/domains").status_code == 302


def test_repeated_wrong_passwords_pause_sign_in(client, bank, settings):
    join(bank, "viewer", "vic")
    for _ in range(settings.AXES_FAILURE_LIMIT):
        client.post("/sign-in", {"username": "vic", "password": "wrong"})
    response = client.post("/sign-in", {"username": "vic", "password": PASSWORD})
    assert response.status_code == 429
    assert "Too many attempts" in words(response)


def test_the_first_admins_link_signs_in_once(client, bank):
    user = create_user(Actor.operator(bank), name="ann", role="admin", password=None).user
    user.is_superuser = True
    user.save()
    link = sign_in_path(user)
    assert "Connect your first agent" in words(client.get(link, follow=True))
    assert "no longer works" in words(Client().get(link))


def test_a_link_replaces_a_lost_password(client, bank):
    user = create_user(Actor.operator(bank), name="ann", role="viewer", password="a lost password").user
    link = sign_in_path(user)
    assert "set a password" in words(client.get(link, follow=True))
    assert Client().get(link).status_code == 403
    client.post("/password", {"new_password1": PASSWORD, "new_password2": PASSWORD})
    user.refresh_from_db()
    assert user.check_password(PASSWORD)


def test_changing_a_password_needs_the_old_one(viewer):
    change = {"old_password": "wrong", "new_password1": "another one", "new_password2": "another one"}
    assert viewer.post("/password", change).status_code == 422


def test_another_banks_rows_do_not_exist(owner, outsider):
    pair, run = contradict(outsider), outsider.record(chat("Ship it"))
    memory, run = f"/memories/{pair['a']['id']}", f"/trajectories/{run['id']}"
    body = {"action": "retire", "decision": "keep_a", "outcome": "failure", "revision": 1}
    reads = [owner.get(path) for path in (memory, f"{memory}/edit", run, f"{run}/raw")]
    paths = (f"{memory}/act", f"{memory}/revert", f"{run}/verdict", f"{run}/delete", f"/review/{pair['id']}")
    assert {response.status_code for response in reads + [owner.post(path, body) for path in paths]} == {404}
    assert member_of(owner.bank).post("/switch-bank", {"bank": outsider.bank.id}).status_code == 404


def test_switching_banks_changes_the_rows_and_the_role(client, bank, outsider):
    user = join(bank, "admin")
    grant(Actor.operator(outsider.bank), user=user, role="viewer")
    outsider.add("Lesson from elsewhere")
    client.post("/sign-in", {"username": "admin", "password": PASSWORD})
    client.post("/switch-bank", {"bank": outsider.bank.id})
    page = words(client.get("/memories", follow=True))
    assert "Lesson from elsewhere" in page
    assert "Write a memory" not in page


def test_a_viewer_is_shown_no_controls_and_refused_every_change(viewer, admin):
    pair, run = contradict(admin), admin.record(chat("Ship it"))
    memory, run, item = f"/memories/{pair['a']['id']}", f"/trajectories/{run['id']}", f"/review/{pair['id']}"
    for path in ("/memories", memory, run, "/review"):
        assert not re.search(
            r"(Retire|Edit|Retry|Delete|Keep A)\b", words(viewer.get(path)).split("Keyboard")[0]
        )
    changes = ["/memories/new", "/memories/act", item, f"{item}/undo"]
    changes += [f"{memory}/{verb}" for verb in ("edit", "act", "revert")]
    changes += [f"{run}/{verb}" for verb in ("verdict", "retry", "delete")]
    assert {viewer.post(path).status_code for path in changes} == {403}


def test_a_form_without_its_token_is_refused(bank):
    client = signed_in(bank, "admin")
    client.handler.enforce_csrf_checks = True
    assert "That form has expired" in words(client.post("/memories/new", {"title": "T", "content": "C"}))


def test_an_unknown_address_and_a_bad_filter_explain_themselves(viewer):
    assert "no such page" in words(viewer.get("/nowhere"))
    response = viewer.get("/trajectories?since=yesterday")
    assert response.status_code == 422
    assert "Since: Enter a date" in words(response)
