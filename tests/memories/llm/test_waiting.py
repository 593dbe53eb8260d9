from datetime import timedelta

import pytest
from django.db.models import F

from memories import tasks
from memories.db import jobs
from memories.models import LlmCall, Trajectory
from tests.fixtures import chat, drain
from tests.harness.llm import KEY, LESSON, Fault, Text, success
from tests.memories.llm.helpers import fresh, later
from tests.stories import checkout


def post_many(api, count):
    for _ in range(count):
        api.post("/trajectories", {"messages": chat("Apply my coupon"), "outcome": "success"})
    drain()


@pytest.mark.parametrize(
    ("provider", "fault", "cause"),
    [
        ("openai", Fault(0), "cannot be reached"),
        ("openai", Fault(500), "unavailable"),
        ("openai", Fault(429), "rate limit"),
        ("openai", Fault(429, "You exceeded your current quota.", "insufficient_quota"), "credit"),
        ("openai", Fault(401, f"Incorrect API key provided: {KEY}", "invalid_api_key"), "key"),
        ("openai", Fault(404, "No such model.", "model_not_found"), "not found"),
        ("anthropic", Fault(0), "cannot be reached"),
        ("anthropic", Fault(529, "Overloaded", "overloaded_error"), "unavailable"),
        ("anthropic", Fault(429, type="rate_limit_error"), "rate limit"),
        ("anthropic", Fault(400, "Your credit balance is too low.", "invalid_request_error"), "credit"),
        ("anthropic", Fault(401, type="authentication_error"), "key"),
    ],
)
def test_a_run_waits_visibly_through_an_outage(agent, llm, settings, caplog, provider, fault, cause):
    llm.plug_into(settings, provider)
    llm.fault = fault
    run = agent.record(checkout(1))
    for _ in range(jobs.MAX_ATTEMPTS):
        later()
    waiting = fresh(agent, run)
    assert waiting["status"] == "queued" and cause in waiting["error"]
    assert KEY not in waiting["error"] + caplog.text
    assert len(llm.requests) == LlmCall.objects.count() == jobs.MAX_ATTEMPTS + 1
    llm.fault = None
    later()
    assert fresh(agent, run)["memory_ids"]


def test_the_sweep_finishes_a_rate_limited_run_with_no_new_traffic(agent, llm, monkeypatch):
    llm.script("judge", Fault(429), success)
    run = agent.record(checkout(1))
    Trajectory.objects.update(due_at=F("due_at") - jobs.OUTAGE_PAUSE)
    woken = []
    monkeypatch.setattr(jobs, "nudge", lambda queue=jobs.QUICK: woken.append(queue))
    tasks.sweep()
    assert woken == [jobs.SLOW]
    tasks.work(jobs.SLOW)
    assert fresh(agent, run)["status"] == "done"


def test_a_backlog_sends_a_server_that_is_down_one_probe_a_pause(agent, llm):
    llm.fault = Fault(503)
    post_many(agent, 20)
    assert len(llm.requests) == 2
    later()
    assert len(llm.requests) == 3
    assert all("HTTP 503" in run["error"] for run in agent.get("/trajectories")["items"])
    llm.fault = None
    later()
    assert agent.get("/trajectories", status="done")["count"] == 20


def test_retry_after_is_obeyed(agent, each_llm):
    each_llm.script("judge", Fault(429, headers={"Retry-After": 100}), success)
    run = agent.record(checkout(1))
    later(60)
    assert len(each_llm.requests) == 1
    later(60)
    assert fresh(agent, run)["status"] == "done"


def test_one_run_that_breaks_the_server_stops_no_other(agent, llm):
    llm.script("judge", lambda request: Fault(500) if "A13" in request.text else success(request))
    agent.record(checkout(13))
    later()
    assert agent.record(checkout(1))["status"] == "done"


def test_a_spent_budget_pauses_learning_but_not_retrieval_or_other_banks(admin, outsider, llm):
    admin.patch("/bank", {"daily_token_budget": 20_000})
    post_many(admin, 60)
    usage = admin.get("/llm-usage")
    assert 20_000 <= usage["tokens_today"] < 21_000 and "budget" in usage["paused"]
    calls, read = (sum(spend[name] for spend in usage["items"]) for name in ("calls", "input_tokens"))
    assert (calls, read) == (len(llm.requests), sum(request.tokens for request in llm.requests))
    waiting = admin.get("/trajectories", status="queued")["items"]
    assert waiting and all("budget" in run["error"] for run in waiting)
    assert admin.titles("Apply my discount coupon") == [LESSON["title"]]
    assert outsider.get("/llm-usage")["items"] == []
    assert outsider.record(checkout(1))["status"] == "done"
    admin.patch("/bank", {"daily_token_budget": None})
    drain()
    assert admin.get("/trajectories", status="done")["count"] == 60


def test_learning_resumes_when_the_day_turns(admin, llm):
    admin.patch("/bank", {"daily_token_budget": 10})
    run = admin.record(checkout(1))
    assert "budget" in run["error"] and run["verdict"]["source"] == "llm"
    LlmCall.objects.update(created_at=F("created_at") - timedelta(days=1))
    later()
    assert fresh(admin, run)["status"] == "done" and len(llm.requests) == 2


@pytest.mark.parametrize("reply", [Text("Nonsense."), Text('{"lessons": []}', usage=False)])
def test_bad_replies_and_servers_that_report_no_usage_count_too(agent, llm, reply):
    llm.script("distill", reply)
    agent.record(checkout(1), outcome="success")
    assert agent.get("/llm-usage")["tokens_today"] >= llm.requests[0].tokens
