import pytest
from django.apps import apps
from django.db import connection

from memories.access.removal import delete_bank
from memories.errors import Conflict, Invalid, NotFound
from memories.models import Bank
from reasoningbank.demo import hosting
from tests.fixtures import chat


def row_counts():
    connection.check_constraints()
    return {model.__name__: model.objects.count() for model in apps.get_app_config("memories").get_models()}


def fill(api):
    api.add("Always retry a failed payment")
    api.add("Never retry a failed payment")
    receipt = api.retrieve("Retry a failed payment")
    calls = ("pay", {}, "Error: declined"), ("pay", {"force": True}, "ok")
    api.record(chat("Pay the bill", *calls), outcome="success", retrieval_ids=[receipt["id"]])
    api.consolidate()


def test_deleting_a_bank_takes_all_its_rows_and_no_others(outsider, request):
    fill(outsider)
    before = row_counts()
    admin = request.getfixturevalue("admin")
    fill(admin)
    delete_bank(admin.bank.name)
    assert row_counts() == before
    assert outsider.titles("Retry a failed payment")
    admin.get("/stats", expect=401)


@pytest.mark.parametrize(("name", "refusal"), [("", Invalid), (" ", Invalid), ("acm", NotFound)])
def test_a_bank_is_deleted_only_by_its_name(bank, name, refusal):
    with pytest.raises(refusal):
        delete_bank(name)
    assert Bank.objects.filter(id=bank.id).exists()


def test_the_demo_replaces_its_own_bank(db):
    old, new = hosting.fresh_bank("demo", seed=1), hosting.fresh_bank("demo", seed=1)
    assert Bank.objects.get(name="demo") == new != old
    assert not Bank.objects.get(name="demo").settings.use_llm


def test_the_demo_neither_replaces_nor_removes_a_bank_of_yours(bank):
    with pytest.raises(Conflict, match="--bank"):
        hosting.fresh_bank(bank.name, seed=1)
    with pytest.raises(Conflict):
        hosting.remove_bank(bank.name)
    assert Bank.objects.filter(id=bank.id).exists()
