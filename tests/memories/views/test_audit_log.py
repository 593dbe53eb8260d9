from datetime import timedelta

from django.utils import timezone

from memories.models import Label
from memories.privacy.retention import apply_retention
from tests.fixtures import chat
from tests.memories.views.support import contradict, send, words

LESSON = {"title": "Ask Zorblatt first", "content": "Zorblatt knows."}


def taught(api, **fields):
    return api.record(chat("Refund the order of Zorblatt"), lessons=[LESSON], outcome="success", **fields)


def test_what_was_deleted_is_still_named_to_an_admin(owner, viewer, admin):
    run, pair = taught(admin, external_id="t-1"), contradict(admin)
    admin.post(f"/contradictions/{pair['id']}/resolve", {"decision": "keep_a"})
    admin.delete(f"/memories/{pair['b']['id']}")
    send(owner.get(f"/trajectories/{run['id']}"), "/delete")

    log = words(owner.get("/activity/log"))
    assert "Deleted a run Refund the order of Zorblatt (t-1) Deleted olga" in log
    assert "Recorded a run Refund the order of Zorblatt (t-1)" in log
    assert "Deleted a memory Ask Zorblatt first Deleted olga" in log
    assert "Created a memory Ask Zorblatt first" in log
    assert f"keep the first of {pair['a']['title']} and {pair['b']['title']} Deleted" in log
    assert admin.get("/events", action="run.deleted", names=True)["items"][0]["names"][0].startswith("Refund")
    assert "Zorblatt" not in viewer.get("/activity/log").text
    assert b"Zorblatt" not in b"".join(admin.client.get("/api/v1/export").streaming_content)


def test_an_erasure_takes_the_names_of_what_was_deleted_before_it(owner, admin):
    admin.delete(f"/trajectories/{taught(admin, subject_id='one')['id']}")
    admin.delete(f"/trajectories/{admin.record(chat('Ship the hat'), subject_id='two')['id']}")
    admin.post("/verdicts", {"external_id": "Zorblatt-2", "outcome": "success"})
    admin.delete(f"/trajectories/{taught(admin, subject_id='one', external_id='Zorblatt-2')['id']}")
    taught(admin, subject_id="one")
    admin.post("/erasures", {"subject_id": "one"})

    log = owner.get("/activity/log").text
    assert "Zorblatt" not in log and "Ship the hat" in log


def test_a_deleted_runs_name_expires_as_the_run_would_have(owner, admin):
    admin.delete(f"/trajectories/{taught(admin)['id']}")
    Label.objects.update(created_at=timezone.now() - timedelta(days=3))
    admin.patch("/bank", {"retention": {"run_days": 2}})
    admin.bank.refresh_from_db()
    vars(admin.bank).pop("settings", None)
    apply_retention(admin.bank)
    assert "Refund the order" not in owner.get("/activity/log").text


def test_peoples_changes_can_be_seen_alone(owner, reviewer, admin):
    [lesson] = taught(admin)["memory_ids"]
    send(reviewer.get(f"/memories/{lesson}/edit"), None, domain="refunds")
    for author in ("*", "rita"):
        log = words(owner.get("/activity/log", {"author": author}))
        assert "Edited a memory Ask Zorblatt first Changed: domain rita" in log
        assert "Recorded a run" not in log
