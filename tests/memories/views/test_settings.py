import re

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from memories.access.actors import Actor
from memories.access.banks import create_bank
from memories.access.members import create_user, grant
from memories.models import ApiKey, Bank, Member
from tests.memories.views.support import address, join, member_of, send, words

PAGES = ["", "/members", "/keys", "/learning", "/data", "/banks"]
WEIGHTS = {"weights.relevance": "0.65", "weights.recency": "0.15", "weights.confidence": "0.2"}


def member(bank, name):
    return Member.of(bank).get(user__username=name)


def link_in(response):
    return re.search(r"/sign-in/[\w-]+", response.text)[0]


def test_only_admins_see_or_change_settings(reviewer, agent):
    own = member(agent.bank, "rita").id
    actions = ["/data/export", "/banks/delete", "/banks/remove-demo", f"/keys/{agent.key.id}/revoke"]
    actions += [f"/members/{own}/{action}" for action in ("role", "link", "remove")]
    assert {reviewer.get(f"/settings{path}").status_code for path in PAGES} == {403}
    assert {reviewer.post(f"/settings{path}").status_code for path in PAGES + actions} == {403}
    assert reviewer.post("/connect").status_code == 403
    assert not re.search("Settings|Create an agent key", words(reviewer.get("/connect")))


def test_a_key_is_shown_once_and_works_until_it_is_revoked(owner, bank):
    created = owner.post("/settings/keys", {"name": "nightly", "role": "read", "days": 30})
    token, key = re.search(r"rb_[\w-]{40,}", created.text)[0], ApiKey.of(bank).get()
    client = Client(headers={"Authorization": f"Bearer {token}"})
    assert "no-store" in created["Cache-Control"]
    assert token not in owner.get("/settings/keys").text
    assert (key.name, key.role, round((key.expires_at - key.created_at).total_seconds() / 86400)) == (
        "nightly",
        "read",
        30,
    )
    assert client.get("/api/v1/bank").status_code == 200
    owner.post(f"/settings/keys/{key.id}/revoke")
    assert client.get("/api/v1/bank").status_code == 401


def test_another_banks_keys_and_members_do_not_exist(owner, outsider):
    join(outsider.bank, "viewer", "sam")
    sam = member(outsider.bank, "sam").id
    assert owner.post(f"/settings/keys/{outsider.key.id}/revoke").status_code == 404
    for action in ("role", "link", "remove"):
        assert owner.post(f"/settings/members/{sam}/{action}", {"role": "admin"}).status_code == 404


def test_a_new_member_signs_in_by_link_and_can_be_promoted_and_removed(owner, bank):
    added = owner.post("/settings/members", {"name": "nina", "account": "new", "role": "viewer"})
    nina, path = Client(), f"/settings/members/{member(bank, 'nina').id}"
    nina.get(link_in(added))
    assert nina.get("/banks/acme/settings").status_code == 403
    owner.post(f"{path}/role", {"role": "admin"})
    assert nina.get("/banks/acme/settings").status_code == 200
    owner.post(f"{path}/remove")
    assert "You are not in any bank" in words(nina.get("/"))


def test_a_taken_name_lets_nobody_in_unless_that_was_meant(owner, bank, outsider):
    join(outsider.bank, "admin", "sam")
    refused = owner.post("/settings/members", {"name": "sam", "account": "new", "role": "viewer"})
    assert (refused.status_code, Member.of(bank).count()) == (422, 1)
    assert 'value="sam"' in refused.text
    added = owner.post(
        "/settings/members", {"name": "sam", "account": "existing", "role": "viewer"}, follow=True
    )
    assert member(bank, "sam").role == "viewer"
    assert "/sign-in/" not in added.text


def test_an_admin_gets_no_link_to_an_account_that_is_not_their_banks_alone(owner, bank, outsider):
    sam = create_user(Actor.operator(outsider.bank), name="sam", role="admin", password=None).user
    grant(Actor.operator(bank), user=sam, role="viewer")
    join(bank, "viewer", "has-password")
    create_user(Actor.operator(bank), name="first", role="admin", password=None)
    User.objects.filter(username="first").update(is_superuser=True)
    for name in ("sam", "has-password", "first"):
        assert owner.post(f"/settings/members/{member(bank, name).id}/link").status_code == 403


def test_an_unused_link_ends_when_its_person_joins_another_bank(owner, bank, outsider):
    added = owner.post("/settings/members", {"name": "nina", "account": "new", "role": "viewer"})
    grant(Actor.operator(outsider.bank), user=member(bank, "nina").user, role="admin")
    assert Client().get(link_in(added)).status_code == 403


@pytest.mark.parametrize("action", ["role", "remove"])
def test_a_bank_keeps_its_last_admin(owner, bank, action):
    path = f"/settings/members/{member(bank, 'olga').id}/{action}"
    assert "last admin" in words(owner.post(path, {"role": "viewer"}))
    assert member(bank, "olga").role == "admin"
    join(bank, "admin", "second")
    assert owner.post(path, {"role": "viewer"}).status_code == 302


def test_a_bank_is_created_and_deleted_only_by_its_typed_name(owner):
    assert owner.post("/settings/banks/delete", {"confirmation": "acme"}).status_code == 409
    assert owner.post("/settings/banks", {"name": "acme"}).status_code == 422
    owner.post("/settings/banks", {"name": "second"})
    assert owner.post("/banks/second/settings/banks/delete", {"confirmation": "acme"}).status_code == 422
    assert Bank.objects.count() == 2
    owner.post("/banks/second/settings/banks/delete", {"confirmation": "second"})
    assert Bank.objects.get().name == "acme"


def test_a_demo_bank_is_labelled_and_no_other_can_be_removed_as_one(owner, bank):
    demo = create_bank("demo")
    Bank.objects.filter(id=demo.id).update(is_demo=True)
    grant(Actor.operator(demo), user=member(bank, "olga").user, role="admin")
    assert "Simulation" not in words(owner.get("/memories"))
    assert owner.post("/settings/banks/remove-demo").status_code == 409
    assert "Simulation" in words(owner.get("/banks/demo/memories"))
    owner.post("/banks/demo/settings/banks/remove-demo")
    assert Bank.objects.get() == bank


def test_a_section_saves_only_what_was_changed(owner, admin):
    for _ in range(2):
        owner.post("/settings", {"section": "holdout", "holdout_rate": "7"})
    owner.post("/settings", {"section": "ranking", **WEIGHTS, "weights.recency": "0.4"})
    owner.post("/settings/learning", {"section": "llm", "daily_token_budget": "5000"})
    owner.post("/settings/data", {"section": "redaction", "redact_fields": "ssn\r\n\r\n iban "})
    assert admin.get("/bank")["experiment"] == 1
    assert 'value="7"' in owner.get("/settings").text
    assert Bank.objects.get().overrides == {
        "holdout_rate": 0.07,
        "weights": {"recency": 0.4},
        "use_llm": False,
        "daily_token_budget": 5000,
        "redact_fields": ["ssn", "iban"],
    }


@pytest.mark.parametrize(
    ("typed", "says"),
    [
        (dict.fromkeys(WEIGHTS, "0.0"), "must not all be 0"),
        ({"relevance_floor": "7"}, "less than or equal to 1"),
    ],
)
def test_a_refused_setting_keeps_what_was_typed(owner, typed, says):
    response = owner.post("/settings", {"section": "ranking", **WEIGHTS, **typed})
    assert (response.status_code, Bank.objects.get().overrides) == (422, {})
    assert says in words(response)
    assert all(f'name="{name}" value="{value}"' in response.text for name, value in typed.items())


def test_an_upload_says_what_was_taken_and_refused_and_each_export_has_it(owner, admin):
    lines = b'{"title": "Pin versions", "content": "Pin them."}\n{"title": "Cut off\n'
    said = words(owner.post("/settings/data", {"file": SimpleUploadedFile("a.jsonl", lines), "domain": "ci"}))
    assert "0 runs and 1 memory" in said
    assert "Refused 1 record" in said
    assert admin.get("/memories")["items"][0]["domain"] == "ci"
    for form, sign in {
        "jsonl": b"Pin them",
        "csv": b"Pin them",
        "markdown": b"Pin them",
        "skill": b"PK",
    }.items():
        assert sign in owner.post("/settings/data/export", {"format": form}).getvalue()
    assert owner.post("/settings/data", {"domain": "ci"}).status_code == 422


def invitation(page):
    return re.search(r"/sign-in/[\w-]+", page.text)[0]


def test_an_invitation_outlasts_a_preview_and_ends_with_a_password(owner):
    link = invitation(
        send(owner.get("/settings/members"), "/settings/members", name="ina", account="new", role="viewer")
    )
    preview, invitee = Client(), Client()
    preview.get(link, follow=True)
    page = invitee.get(link, follow=True)
    assert "Set password" in words(page)
    assert "too common" in words(send(page, None, new_password1="password", new_password2="password"))
    assert "is saved" in words(
        send(page, None, new_password1="a dummy phrase", new_password2="a dummy phrase")
    )
    assert Client().get(link).status_code == 403
    assert "/sign-in" in preview.get("/")["Location"]


def test_a_second_bank_keeps_the_link_only_if_its_maker_runs_that_bank(bank, outsider):
    def add(client, where, name, account):
        page = client.get(address(where, "/settings/members"))
        return send(page, "/settings/members", name=name, account=account, role="viewer")

    both, other = member_of(bank, outsider.bank), member_of(outsider.bank, name="otto")
    link = invitation(add(both, bank, "ina", "new"))
    assert "Make a new sign-in link" in add(both, outsider.bank, "ina", "existing").text
    assert Client().get(link).status_code == 302

    link = invitation(add(other, outsider.bank, "ivo", "new"))
    assert "no sign-in link that works" in words(add(both, bank, "ivo", "existing"))
    assert Client().get(link).status_code == 403


def test_fields_to_redact_may_stand_on_one_line(owner, admin):
    send(owner.get("/settings/data"), "redaction", redact_fields="address, dob\niban")
    assert admin.get("/bank")["redact_fields"] == ["address", "dob", "iban"]


def test_no_skill_is_explained(owner):
    assert "No lesson is trusted yet" in words(send(owner.get("/settings/data"), "/export", format="skill"))
