from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from memories.access.actors import Actor
from memories.access.banks import create_bank, first_start
from memories.access.keys import revoke_key
from memories.access.members import create_user, redeem
from memories.errors import Conflict, Invalid
from memories.models import ApiKey


def test_only_a_hash_of_a_key_is_stored(agent):
    assert agent.token not in str(list(ApiKey.objects.values()))


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer rb_wrong", "Basic abc", "Bearer é"])
def test_a_missing_or_unknown_key_is_a_401(bank, header):
    response = Client().get("/api/v1/memories", headers={"Authorization": header})
    assert (response.status_code, response.json()["code"]) == (401, "unauthorized")
    assert "rb_wrong" not in response.text


def test_revoking_a_key_takes_effect_at_once(agent):
    agent.retrieve("anything")
    revoke_key(Actor.operator(agent.bank), agent.key.id)
    assert "revoked" in agent.post("/retrieve", {"query": "anything"}, expect=401)["detail"]


def test_an_expired_key_is_refused(agent):
    ApiKey.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert "expired" in agent.get("/memories", expect=401)["detail"]


def test_a_read_key_may_preview_but_not_retrieve(reader):
    assert reader.retrieve("anything", preview=True)["id"] is None
    assert reader.post("/retrieve", {"query": "anything"}, expect=403)["code"] == "forbidden"


def test_an_agent_key_may_add_but_not_edit(agent):
    memory = agent.add("Pin dependency versions")
    agent.patch(f"/memories/{memory['id']}", {"title": "Mine"}, expect=403)
    agent.delete(f"/memories/{memory['id']}", expect=403)


def test_another_banks_rows_do_not_exist(agent, outsider):
    memory = agent.add("Pin dependency versions")
    receipt = agent.retrieve("Pin dependency versions")
    outsider.get(f"/memories/{memory['id']}", expect=404)
    outsider.post("/trajectories", {"log": "done", "retrieval_ids": [receipt["id"]]}, expect=404)
    assert outsider.titles("Pin dependency versions") == []
    assert outsider.get("/trajectories")["count"] == outsider.get("/memories")["count"] == 0


def test_the_openapi_document_needs_a_key_and_its_viewer_no_other_host(reader):
    assert Client().get("/api/v1/openapi.json").status_code == 401
    assert "/api/v1/retrieve" in reader.get("/openapi.json")["paths"]
    assert "https://" not in reader.client.get("/api/v1/docs").text


def test_the_first_sign_in_link_works_once(db):
    token = first_start().rpartition("/")[2]
    assert redeem(token).memberships.get().role == "admin"
    assert redeem(token) is None


def test_bank_and_user_names_are_checked(bank):
    with pytest.raises(Conflict):
        create_bank(bank.name)
    with pytest.raises(Invalid):
        create_bank("../x")
    with pytest.raises(Invalid, match="too short"):
        create_user(Actor.operator(bank), name="ada", role="viewer", password="x")
