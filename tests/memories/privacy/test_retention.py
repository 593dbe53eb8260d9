import io
from datetime import timedelta

import pytest
from django.db.models import F

from memories.access.actors import Actor
from memories.lessons.schedule import request_consolidation
from memories.models import Matts, Outcome, Retrieval, SourceTask, Trajectory, Verdict
from memories.privacy import retention
from memories.runs.management import relearn
from memories.tasks import daily
from memories.transfer.importing import import_file
from tests.fixtures import chat, drain
from tests.memories.privacy.support import figures, found, stored
from tests.memories.views.support import words
from tests.stories import checkout

OLD = ["marzipan", "zanzibar", "okapi", "gondola"]


def pass_days(bank, days):
    for model in (Trajectory, Retrieval, Verdict, Outcome, Matts, SourceTask):
        model.objects.update(created_at=F("created_at") - timedelta(days=days))
    daily()
    request_consolidation(Actor.system(bank, "schedule"), "daily")
    drain()


@pytest.fixture
def runs(admin):
    admin.add("Read the coupon's terms first")
    group, runs = admin.post("/matts", {"task": "The gondola coupon"}), []
    for number in range(3):
        admin.retrieve("Read the okapi coupon's terms first", external_id=str(number))
        fields = {"task": "A marzipan coupon", "metadata": {"city": "zanzibar"}, "matts_id": group["id"]}
        lessons = [{"title": f"Lesson {'ABC'[number]}", "content": ["Wash.", "Count.", "Sing."][number]}]
        runs.append(
            admin.record(
                checkout(number), external_id=str(number), outcome="success", lessons=lessons, **fields
            )
        )
    admin.post(f"/matts/{group['id']}/finish")
    admin.consolidate()
    return runs


@pytest.fixture
def expired(admin, runs, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 2)
    before = figures(admin)
    admin.patch("/bank", {"retention": {"run_days": 30, "receipt_days": 30}})
    pass_days(admin.bank, 31)
    return before


def test_text_stays_by_default_and_until_its_own_day(admin, runs):
    pass_days(admin.bank, 400)
    assert found(OLD, stored()) == OLD
    admin.patch("/bank", {"retention": {"run_days": 402, "receipt_days": 399}})
    pass_days(admin.bank, 0)
    assert found(OLD, stored()) == ["marzipan", "zanzibar", "gondola"]


def test_text_goes_and_nothing_is_unlearned_then_or_later(admin, runs, expired):
    assert found(OLD, stored()) == []
    assert figures(admin) == expired
    admin.post(f"/trajectories/{runs[0]['id']}/retry", expect=409)
    assert relearn(Actor.operator(admin.bank), Trajectory.objects.all()) == 0
    Retrieval.objects.update(created_at=F("created_at") + timedelta(days=31))  # or its credits would decay
    admin.put(f"/trajectories/{runs[-1]['id']}/verdict", {"outcome": "success", "feedback": "A fine okapi"})
    pass_days(admin.bank, 1)
    assert figures(admin) == expired
    assert found(OLD, stored()) == []


def test_the_same_task_and_the_same_run_can_come_again(admin, runs, expired):
    assert admin.record(checkout(9), task="A marzipan coupon")["status"] == "done"
    replaced = admin.record(chat("Ship it"), external_id="0")
    assert (replaced["status"], replaced["expired"]) == ("done", False)


def test_pages_and_exports_go_on_working(admin, owner, outsider, runs, expired):
    run, memory = f"/trajectories/{runs[0]['id']}", f"/memories/{runs[0]['memory_ids'][0]}"
    assert "passed this bank’s retention" in words(owner.get(run))
    pages = ["/", "/trajectories", "/retrievals", "/errors", "/activity/matts", "/activity/log", f"{run}/raw"]
    pages += [memory, f"{memory}/sources", f"{memory}/uses"]
    assert [path for path in pages if owner.get(path).status_code != 200] == []
    exports = {
        form: owner.post("/settings/data/export", {"format": form}).getvalue()
        for form in ("jsonl", "csv", "markdown", "skill")
    }
    assert all(exports.values())
    list(import_file(Actor.operator(outsider.bank), "bank.jsonl", io.BytesIO(exports["jsonl"])))
    assert figures(outsider) == expired


def test_the_data_page_sets_it(owner, admin):
    owner.post("/settings/data", {"section": "retention", "retention.run_days": "90"})
    assert admin.get("/bank")["retention"] == {"run_days": 90, "receipt_days": None}
    admin.patch("/bank", {"retention": {"run_days": 0}}, expect=422)


def test_it_never_waits_for_the_llm(admin, llm):
    admin.patch("/bank", {"daily_token_budget": 0, "retention": {"run_days": 30}})
    run = admin.record(checkout(1), task="A marzipan coupon")
    assert run["status"] == "queued"
    pass_days(admin.bank, 31)
    assert found(OLD, stored()) == [] and llm.requests == []
