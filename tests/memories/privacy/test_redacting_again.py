"""The `redact` command, on banks that were filled while redaction knew less."""

import json
from contextlib import contextmanager

import pytest

from memories.access.actors import Actor
from memories.db import jobs
from memories.embedding import spaces
from memories.models import Bank, Event, Finding, Memory, MemoryVector, SourceTask, TaskVector, Trajectory
from memories.pipeline.run import screen
from memories.privacy.redaction import redact_bank
from memories.rules.redaction import redactor
from tests.fixtures import chat, drain
from tests.memories.formats.traces import model, root, says, span
from tests.memories.ingest.test_spans import send, wait
from tests.memories.privacy.support import figures, found, pg_dump, stored
from tests.memories.transfer.test_export import exported, restore
from tests.memories.views.support import contradict, words
from tests.stories import checkout

SECRET, OTHER = "Kw" + "sample" + "Zy7", "Jd" + "sample" + "Xe3"
DENIED = "ERROR 1045 (28000): Access denied for user 'app'@'localhost' (using password: NO)"


@contextmanager
def nothing_redacted():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(redactor, "_RULES", [])
        yield


def login(password):
    return f"mysql -u app -p{password} shop"


def fixed_by(password, task="Count the orders"):
    calls = [("bash", {"command": "mysql -u app shop"}, DENIED), ("bash", {"command": login(password)}, "7")]
    return chat(task, *calls)


def redact(api):
    return redact_bank(Actor.operator(Bank.objects.get(id=api.bank.id)))


def put_it_everywhere(admin):
    said = f"Connect with {login(SECRET)} first"
    group = admin.post("/matts", {"task": said})
    lesson = admin.add(said, description=said, context=said, tags=[login(SECRET)], source_task=f"Go. {said}")
    admin.patch(f"/memories/{lesson['id']}", {"content": f"Now {said}", "pinned": True})
    admin.post(f"/memories/{lesson['id']}/outcomes", {"outcome": "success", "description": said})
    admin.retrieve(said, external_id="run-1")
    own = [{"title": "Log in", "content": f"It is {SECRET.lower()}, in some case."}]
    about = {"outcome": "failure", "feedback": said, "metadata": {"how": said}, "matts_id": group["id"]}
    admin.record(fixed_by(SECRET, said), external_id="run-1", lessons=own, **about)
    admin.post("/verdicts", {"external_id": "later", "outcome": "failure", "feedback": said})
    admin.post("/checkpoints", {"session_id": "s", "quality_score": 2, "summary": said})
    pair = contradict(admin, f"Always use {login(SECRET)}", f"Never use {login(SECRET)}")
    admin.post(f"/contradictions/{pair['id']}/resolve", {"decision": "keep_a", "note": said})
    send(admin, [span(2, model([says("user", said)], says("assistant", f"So {SECRET}."))), root()])
    wait(seconds=3)
    return lesson, pair


@pytest.mark.django_db(transaction=True)
def test_a_dump_holds_the_secret_nowhere(admin):
    spaces.prepare()  # a test that commits leaves every table empty
    with nothing_redacted():
        lesson, pair = put_it_everywhere(admin)
    assert SECRET.lower() in pg_dump()

    counts = redact(admin)

    assert SECRET.lower() not in pg_dump()
    assert counts.keys() >= {"recording", "memory", "revision", "task", "span", "retrieval", "contradiction"}
    assert Event.objects.get(action="bank.redacted").details == {"rows": counts.total(), "tables": counts}
    assert not redact(admin)
    assert MemoryVector.objects.count() == Memory.objects.count()
    assert TaskVector.objects.count() == SourceTask.objects.count()
    assert "Connect with mysql -u app -p[REDACTED:password] shop first" in admin.titles("Connect to mysql")
    assert (admin.memory(lesson)["pinned"], admin.memory(lesson)["usage_count"]) == (True, 2)
    assert admin.post(f"/contradictions/{pair['id']}/undo")["status"] == "open"


def test_keys_and_tallies_lose_it_and_findings_that_become_alike_are_one(admin):
    """Written as rows, since it must hold for the findings of any release."""
    with nothing_redacted():
        run = Trajectory.objects.get(id=admin.record(fixed_by("swordfish"))["id"])
        run.findings.update(variant="options:+-pswordfish")
        for password in (SECRET, OTHER):
            signature = f"v1:error:sh:{login(password)} failed"
            run.findings.create(bank=run.bank, domain="", kind="error", signature=signature)
            run.source_task.errors[signature] = 1
        run.source_task.save()

    redact(admin)

    assert found(["swordfish", SECRET.lower(), OTHER.lower()], stored()) == []
    assert SourceTask.objects.get().errors == dict.fromkeys(
        run.findings.values_list("signature", flat=True), 1
    )
    assert run.findings.count() == 2


def test_restoring_an_older_export_leaves_it_in_no_variant(admin):
    with nothing_redacted():
        admin.record(fixed_by(SECRET))
        [finding] = Finding.objects.all()
        finding.variant = f"options:+-p{SECRET}"
        finding.details["fix"] = f"run `mysql` with `-p{SECRET}`"
        finding.save()

    copy, refused = restore(exported(admin))

    assert refused == []
    assert Finding.of(copy.bank).get().variant == "options:+-p[REDACTED:password]"


def test_a_lesson_loses_it_after_its_transcript_has_gone(admin):
    with nothing_redacted():
        admin.add("Denied", "If `mysql` fails, run `mysql` with `-pswordfish`.")
        admin.add("A swordfish is a fish")
    redact(admin)
    assert {memory["content"] for memory in admin.get("/memories")["items"]} == {
        "If `mysql` fails, run `mysql` with `-p[REDACTED:password]`.",
        "A swordfish is a fish",
    }


def test_lessons_and_tasks_that_differed_only_in_a_secret_become_one(admin):
    with nothing_redacted():
        for password in (SECRET, OTHER):
            lesson = admin.add(f"Use {login(password)}")
            admin.post(f"/memories/{lesson['id']}/outcomes", {"outcome": "success"})
            admin.record(chat(f"Run {login(password)}"))

    redact(admin)

    [survivor] = admin.get("/memories", status="active")["items"]
    assert survivor["usage_count"] == 2
    assert SourceTask.objects.get().runs == 2
    admin.add(f"Use {login('third-one')}")
    admin.record(chat(f"Run {login('third-one')}"))
    assert (Memory.objects.count(), SourceTask.objects.count()) == (2, 1)


def test_a_run_that_is_sent_again_stays_one_run_with_its_verdict(admin):
    with nothing_redacted():
        run = admin.record(fixed_by(SECRET), external_id="run-1")
    admin.put(f"/trajectories/{run['id']}/verdict", {"outcome": "success"})
    redact(admin)

    again = admin.record(fixed_by(SECRET), external_id="run-1")

    assert (again["id"], again["verdict"]["outcome"], again["status"]) == (run["id"], "success", "done")
    assert SECRET.lower() not in stored()


def test_a_worker_that_had_read_the_secret_writes_nothing(admin):
    with nothing_redacted():
        admin.post("/trajectories", {"messages": fixed_by(SECRET, f"Use {login(SECRET)}")})
    held = jobs.claim(Trajectory.objects.select_related("recording"))

    redact(admin)
    jobs.perform(held, screen)
    drain()

    assert Finding.objects.exists()
    assert SECRET.lower() not in stored()


def test_fields_that_were_named_later_go_and_our_own_keys_stay(admin):
    lookup = ("find", {"address": "9 Larch Way"}, json.dumps({"address": "9 Larch Way", "city": "Leeds"}))
    run = admin.record(checkout(1) + chat("Where?", lookup), metadata={"address": "9 Larch Way"})
    admin.patch("/bank", {"redact_fields": ["address", "text", "tool", "error"]})

    assert redact(admin) == {"recording": 1}

    assert found(["larch", "leeds"], stored()) == ["leeds"]
    assert admin.get(f"/trajectories/{run['id']}")["insights"] == run["insights"]


def test_what_holds_no_secret_and_other_banks_stay_as_they_are(admin, outsider, owner):
    with nothing_redacted():
        outsider.record(fixed_by(SECRET))
    for number in (1, 2, 3):
        failing = ("set_password", {"user": number}, "Error: timeout")
        admin.record(chat(f"Reset {number}", failing, failing), external_id=f"ada{number}@example.com")
    admin.record(fixed_by(SECRET), outcome="success")
    before = figures(admin)
    assert "set_password: “timeout”" in [memory["title"] for memory in before["memories"]]

    assert not redact(admin)

    assert figures(admin) == before
    assert SECRET.lower() in stored()
    assert "Redacted what was stored again (rows: 0)" in words(owner.get("/activity/log"))
