import re

import pytest

from memories.models import Consolidation, LlmCall, Matts, Trace, Trajectory
from tests.fixtures import chat, drain
from tests.memories.views.support import words


@pytest.fixture
def failures(agent):
    """A failed job of each kind."""
    agent.post("/trajectories", {"messages": chat("Ship it")})
    agent.post("/matts", {"task": "Sort it"})
    Consolidation.objects.create(bank=agent.bank, trigger="daily")
    Trace.objects.create(bank=agent.bank, trace_id="abc123", pending=True)
    models = (Trajectory, Matts, Consolidation, Trace)
    for model in models:
        model.objects.update(status="failed", error=f"The {model.__name__} broke.")
    return [model.objects.get() for model in models]


def statuses(jobs):
    return [type(job).objects.get(id=job.id).status for job in jobs]


def test_failed_work_says_why_and_is_retried_singly_or_all_at_once(reviewer, failures):
    said = words(reviewer.get("/activity"))
    assert all(job.error in said for job in failures)
    assert all(name in said for name in ("Ship it", "MaTTS group Sort it", "Trace abc123"))
    assert "Consolidation None" not in said
    reviewer.post("/activity/retry", {"job": failures[1].id})
    assert statuses(failures) == ["failed", "queued", "failed", "failed"]
    assert "Queued 3 jobs again" in words(reviewer.post("/activity/retry", follow=True))
    assert statuses(failures) == ["queued"] * 4


def test_a_viewer_can_start_and_retry_nothing(viewer, failures):
    assert "Retry" not in words(viewer.get("/activity"))
    assert "Consolidate now" not in words(viewer.get("/activity/consolidations"))
    assert viewer.post("/activity/retry").status_code == 403
    assert viewer.post("/activity/consolidations/start").status_code == 403


def test_a_retry_leaves_other_banks_alone(reviewer, outsider):
    job = Consolidation.objects.create(bank=outsider.bank, trigger="daily", status="failed")
    reviewer.post("/activity/retry", {"job": job.id})
    assert statuses([job]) == ["failed"]


def test_waiting_work_says_why_and_an_assembled_trace_is_not_waiting(viewer, agent):
    agent.post("/trajectories", {"messages": chat("Ship it")})
    Trajectory.objects.update(error="The budget is spent.")
    Trace.objects.create(bank=agent.bank, trace_id="abc123", pending=False)
    said = words(viewer.get("/activity"))
    assert "1 run The budget is spent." in said
    assert "Traces 0 waiting" in said


def test_a_reviewer_starts_a_consolidation(reviewer, admin):
    admin.add("Pin versions")
    reviewer.post("/activity/consolidations/start")
    drain()
    assert "Examined 1 memory Started by rita" in words(reviewer.get("/activity/consolidations"))


def test_a_matts_group_counts_its_rollouts(viewer, agent):
    group = agent.post("/matts", {"task": "Sort it", "size": 3})
    for outcome in ("success", "failure"):
        agent.record(chat("Sort it", reply=outcome), outcome=outcome, matts_id=group["id"])
    assert "2 of 3 rollouts 1 of 2 judged succeeded" in words(viewer.get("/activity/matts"))


def test_a_session_is_a_line_of_its_scores(viewer, agent):
    for score in (40, 42, 95):
        agent.post("/checkpoints", {"session_id": "monday", "quality_score": score, "summary": "Tidied up."})
    response = viewer.get("/activity/checkpoints")
    assert re.findall(r'cy="([\d.]+)%"', response.text) == ["60.0", "58.0", "5.0"]
    assert "95 Checkpoint Kept, as the quality is exceptional" in words(response)


def test_tokens_are_the_apis_and_stand_against_the_budget(viewer, admin):
    admin.patch("/bank", {"daily_token_budget": 5000})
    for purpose in ("judge", "distill"):
        LlmCall.objects.create(
            bank=admin.bank, purpose=purpose, model="m", input_tokens=900, output_tokens=50
        )
    assert admin.get("/llm-usage")["tokens_today"] == 1900
    assert "1,900 of 5,000 tokens" in words(viewer.get("/activity/tokens"))


def test_the_report_card_is_the_apis(viewer, agent):
    agent.record(chat("Ship it"), outcome="success")
    grade = agent.get("/analytics/judges")["items"][0]
    assert f"{grade['decided']} of {grade['runs']} run" in words(viewer.get("/activity/judges"))


def test_the_audit_log_says_which_label_was_undone(reviewer, agent):
    path = f"/trajectories/{agent.record(chat('Ship it'))['id']}/label"
    reviewer.post(path, {"outcome": "failure"})
    reviewer.post(f"{path}/undo")
    assert "Took back calling a run a failure Ship it rita" in words(reviewer.get("/activity/log"))


def test_the_audit_log_reads_as_sentences_and_narrows_by_topic(viewer, admin):
    admin.add("Pin versions")
    admin.patch("/bank", {"holdout_rate": 0.1})
    said = words(viewer.get("/activity/log"))
    assert f"Changed settings holdout_rate = 0.1 {admin.key.label}" in said
    assert "a memory Pin versions" in said
    narrowed = words(viewer.get("/activity/log?topic=access"))
    assert "Gave vic the viewer role" in narrowed
    assert "Pin versions" not in narrowed
