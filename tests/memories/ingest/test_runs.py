from django.apps import apps

from memories.models import Trajectory
from tests.fixtures import chat, drain
from tests.stories import checkout, uneventful


def everything_stored():
    return str([list(model.objects.values()) for model in apps.get_app_config("memories").get_models()])


def test_a_new_run_is_committed_and_queued_before_the_reply(agent):
    run = agent.post("/trajectories", {"messages": checkout(1), "domain": " Shop.EU "}, expect=202)
    assert (run["status"], run["verdict"], run["error"]) == ("queued", None, None)
    assert (run["task"], run["domain"]) == ("Apply my discount coupon to order A1", "shop.eu")
    assert run["stats"] == {"tool_calls": 3, "tool_results": 3, "tool_errors": 1}


def test_a_digested_run_has_its_verdict_insights_and_transcript(agent):
    run = agent.record(checkout(1), outcome="success")
    assert (run["status"], run["verdict"]["source"], run["verdict"]["outcome"]) == (
        "done",
        "reported",
        "success",
    )
    assert "error_recovery" in [insight["kind"] for insight in run["insights"]]
    assert run["transcript"]["format_version"] == 1


def test_a_plain_log_is_a_run(agent):
    run = agent.post("/trajectories", {"log": "$ make\nmake: *** No targets.  Stop.", "task": "Build it"})
    assert run["stats"]["tool_calls"] == 1


def test_the_same_run_again_changes_nothing(agent):
    body = {"messages": checkout(1), "external_id": "r1", "outcome": "success"}
    agent.post("/trajectories", body, expect=202)
    drain()
    before = everything_stored()
    assert agent.post("/trajectories", body, expect=200)["status"] == "done"
    assert everything_stored() == before


def test_other_content_replaces_the_run_and_keeps_a_verdict_sent_apart(agent):
    first = agent.record(uneventful("First task"), external_id="r1")
    agent.put(f"/trajectories/{first['id']}/verdict", {"outcome": "failure"})
    second = agent.record(uneventful("Second task"), external_id="r1")
    assert (second["id"], second["task"], second["verdict"]["outcome"]) == (
        first["id"],
        "Second task",
        "failure",
    )
    assert "First task" not in everything_stored()


def test_secrets_reach_no_table(agent):
    secrets = ["ada@example.com", "sk-ant-api03-" + "a1B2" * 20, agent.token, "4111 1111 1111 1111"]
    text = " and ".join(secrets)
    agent.retrieve(text, subject_id="customer-7")
    agent.add("Mail the customer", text, source_task=text)
    agent.record(
        chat(text, ("send", {"to": text}, f"Error: {text}")),
        task=text,
        feedback=text,
        outcome="failure",
        metadata={"note": text},
        subject_id="customer-7",
        lessons=[{"title": "Check first", "content": text}],
    )
    stored = everything_stored()
    assert [secret for secret in [*secrets, "customer-7"] if secret in stored] == []


def test_the_callers_own_ids_are_not_redacted(agent):
    agent.record(uneventful(), external_id="ada@example.com", task_id="bob@example.com")
    assert Trajectory.objects.values_list("external_id", "task_id").get() == (
        "ada@example.com",
        "bob@example.com",
    )


def test_runs_are_listed_by_filter(agent):
    agent.record(uneventful(), domain="shop.eu", outcome="success", agent="a", started_at="2026-01-01T10:00")
    agent.record(uneventful(), domain="shopping", outcome="failure", agent="b", started_at="2026-02-01T10:00")
    for only in ({"domain": "shop"}, {"verdict": "success"}, {"agent": "a"}, {"until": "2026-01-15"}):
        assert [run["domain"] for run in agent.get("/trajectories", **only)["items"]] == ["shop.eu"]
    page = agent.get("/trajectories", limit=1, offset=1)
    assert (page["count"], page["items"][0]["started_at"]) == (2, "2026-01-01T10:00:00Z")


def test_a_banks_own_fields_are_redacted_on_every_route(admin):
    admin.patch("/bank", {"redact_fields": ["address"]})
    text = 'The parcel bounced from {"address": "9 Quince Lane"}'
    lesson = {"title": text, "content": text, "context": text, "description": text}
    report = {"outcome": "failure", "feedback": text}
    admin.retrieve(text, trigger="error")
    run = admin.record([], task=text, lessons=[lesson], **report)
    admin.put(f"/trajectories/{run['id']}/verdict", report)
    admin.post("/verdicts", {"external_id": "later", **report})
    admin.post("/matts", {"task": text})
    admin.post("/checkpoints", {"session_id": "s", "quality_score": 99, "summary": text})
    memory = admin.add(**lesson, domain="post", source_task=text)
    admin.patch(f"/memories/{memory['id']}", {"content": f"{text} twice"})
    admin.post(f"/memories/{memory['id']}/outcomes", {"outcome": "failure", "description": text})
    assert "bounced" in everything_stored() and "Quince" not in everything_stored()


def test_a_banks_own_fields_are_redacted_in_a_tools_name(admin):
    admin.patch("/bank", {"redact_fields": ["address"]})
    log = 'Action: ship {"address": "9 Quince Lane"}\nAction Input: today\nObservation: It bounced.'
    admin.post("/trajectories", {"log": log}, expect=202)
    assert "bounced" in everything_stored() and "Quince" not in everything_stored()
