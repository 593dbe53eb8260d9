import pytest

from memories.db import jobs
from memories.formats.messages import read_messages
from memories.llm import contrast
from memories.models import Memory, Outcome, Source
from memories.pipeline import workers
from tests.fixtures import chat, drain
from tests.harness.llm import LESSON
from tests.memories.llm.helpers import GUARDRAIL, fresh, later, lessons, memories, titles
from tests.stories import checkout

TASK = "Apply my discount coupon to my order"
FIVE = lessons(*({"title": f"Coupon lesson {letter}"} for letter in "abcde"))


def test_a_posted_run_becomes_a_retrievable_lesson(agent, each_llm):
    each_llm.script("distill", lessons({"steps": [2, 4, 99]}))
    run = agent.record(checkout(1))
    assert (run["status"], run["verdict"]["source"], run["note"]) == ("done", "llm", "")
    [memory] = memories(agent)
    assert (memory["origin"], memory["kind"], memory["context"]) == ("llm", "strategy", LESSON["context"])
    assert Source.objects.get().steps == [2, 4]
    assert agent.titles(TASK) == [LESSON["title"]]


@pytest.mark.parametrize(
    ("outcome", "kinds"), [("success", ["strategy"] * 3), ("failure", ["guardrail"] * 2)]
)
def test_a_reported_outcome_sets_the_lessons_kind_and_number(agent, llm, outcome, kinds):
    llm.script("distill", FIVE)
    agent.record(checkout(1), outcome=outcome)
    assert [memory["kind"] for memory in memories(agent)] == kinds


@pytest.mark.parametrize(
    "evidence", [[], [99], [0], [2], [7]], ids=["none", "invented", "task", "error", "claim"]
)
def test_a_success_without_evidence_is_unknown_and_teaches_nothing(agent, llm, evidence):
    llm.script("judge", {"outcome": "success", "confidence": 1, "evidence": evidence})
    run = agent.record(checkout(1))
    assert run["verdict"]["outcome"] == "unknown" and "unknown" in run["note"] and not llm.calls("distill")


def test_a_failing_distiller_does_not_have_the_run_judged_again(agent, llm):
    llm.script("distill", "", "", lessons({}))
    run = agent.record(checkout(1))
    later()
    later()
    assert fresh(agent, run)["memory_ids"] and len(llm.calls("judge")) == 1


def test_a_run_posted_three_times_is_read_and_credited_once(admin, agent, llm):
    admin.add(**GUARDRAIL)
    receipt = agent.retrieve(GUARDRAIL["title"])["id"]
    for _ in range(3):
        agent.record(checkout(1), external_id="r1", outcome="success", retrieval_ids=[receipt])
        agent.post("/verdicts", {"external_id": "r1", "outcome": "success"})
    drain()
    assert (len(llm.calls("judge")), len(llm.calls("distill")), Outcome.objects.count()) == (1, 1, 1)


def test_the_quick_queue_credits_a_reported_outcome_and_never_calls_the_model(admin, agent, llm):
    memory = admin.add(**GUARDRAIL)
    receipt = agent.retrieve(GUARDRAIL["title"])["id"]
    agent.post("/trajectories", {"messages": checkout(1), "outcome": "success", "retrieval_ids": [receipt]})
    admin.post("/consolidations")
    workers.work(seconds=60, queue=jobs.QUICK)
    assert admin.memory(memory)["usage_count"] == 1 and not llm.requests
    assert (workers.count_due(9, jobs.QUICK), workers.count_due(9, jobs.SLOW)) == (0, 2)


def test_rule_made_lessons_gain_support_but_no_new_ones_are_made(agent, llm, settings):
    llm.script("distill", {"lessons": []})
    for order in (1, 2):
        agent.record(checkout(order), outcome="success", domain="new")
    assert not memories(agent)
    settings.LLM = ""
    for order in (1, 2):
        agent.record(checkout(order), outcome="success", domain="old")
    llm.plug_into(settings)
    agent.record(checkout(3), outcome="success", domain="old")
    assert Memory.objects.exclude(error="").get().source_count == 3


def test_a_stated_lesson_is_kept_beside_the_models(agent, llm):
    agent.record(checkout(1), outcome="success", lessons=[GUARDRAIL])
    assert {memory["origin"] for memory in memories(agent)} == {"agent", "llm"}


def test_a_run_with_no_steps_and_no_feedback_costs_no_call(agent, llm):
    for fields in ({}, {"outcome": "failure"}):
        assert "no steps" in agent.record([], task=TASK, **fields)["note"]
    assert not llm.requests


@pytest.mark.parametrize("model", ["openai:mock", ""])
def test_our_own_calls_posted_as_runs_are_skipped(agent, llm, settings, model):
    agent.record(checkout(1))
    settings.LLM = model
    for request in list(llm.requests):
        messages = [*request.body["messages"], {"role": "assistant", "content": "{}"}]
        run = agent.record(messages, outcome="success", lessons=[GUARDRAIL])
        assert "own LLM calls" in run["note"]
    assert len(llm.requests) == 2 and titles(agent) == [LESSON["title"]]


def test_runs_that_repeat_our_block_and_a_system_prompt_add_nothing(agent, llm):
    agent.record(checkout(0), outcome="success")
    block = agent.retrieve(TASK, preview=True)["prompt"]
    system = {"role": "system", "content": f"You are a shop assistant. {GUARDRAIL['content']}\n{block}"}
    reworded = {
        "title": "Get the store's coupons before you apply a coupon",
        "content": "Take the id for `apply_coupon` from what `list_coupons` returns for that store.",
    }
    llm.script("distill", lessons({}, reworded, GUARDRAIL))
    for order in range(1, 31):
        assert "shown" in agent.record([system, *checkout(order)], outcome="success")["note"]
    assert [memory["source_count"] for memory in memories(agent)] == [1]
    assert LESSON["title"] not in llm.requests[-1].text


def test_a_lesson_shown_by_receipt_gains_no_support_but_one_found_again_does(agent, llm):
    agent.record(checkout(1), outcome="success")
    agent.record(checkout(2), outcome="success", retrieval_ids=[agent.retrieve(TASK)["id"]])
    assert Memory.of(agent.bank).get().source_count == 1
    agent.record(checkout(3), outcome="success")
    assert Memory.of(agent.bank).get().source_count == 2


def test_a_lesson_that_opposes_what_was_shown_is_no_echo(admin, agent, llm):
    admin.add("Always retry a payment after a timeout")
    receipt = agent.retrieve("Retry a payment after a timeout")["id"]
    never = "Never retry a payment after a timeout"
    llm.script("distill", lessons({"title": never, "content": never, "context": "After a timeout"}))
    assert agent.record(chat("Pay the bill"), outcome="failure", retrieval_ids=[receipt])["memory_ids"]


def test_correcting_a_verdict_redoes_the_lessons(admin, llm):
    run = admin.record(checkout(1))
    llm.script("distill", {"lessons": [GUARDRAIL]})
    admin.put(f"/trajectories/{run['id']}/verdict", {"outcome": "failure"})
    assert not memories(admin)
    drain()
    assert titles(admin) == [GUARDRAIL["title"]] and len(llm.calls("judge")) == 1


def test_replacing_a_run_redoes_its_verdict_and_lessons(agent, llm):
    agent.record(checkout(1), external_id="r1")
    llm.script("judge", {"outcome": "failure"})
    llm.script("distill", {"lessons": [GUARDRAIL]})
    run = agent.record(checkout(1, recovers=False), external_id="r1")
    assert run["verdict"]["outcome"] == "failure" and titles(agent) == [GUARDRAIL["title"]]


def test_deleting_a_run_removes_its_lessons_but_not_its_spend(admin, llm):
    run = admin.record(checkout(1))
    admin.delete(f"/trajectories/{run['id']}")
    assert not Memory.objects.exists() and admin.get("/llm-usage")["tokens_today"] > 0


def test_a_retry_after_adding_an_llm_has_it_read_the_run(admin, llm, settings):
    settings.LLM = ""
    run = admin.record(checkout(1))
    llm.plug_into(settings)
    for lesson in (LESSON, GUARDRAIL):
        llm.script("distill", {"lessons": [lesson]})
        admin.post(f"/trajectories/{run['id']}/retry")
        drain()
        assert fresh(admin, run)["verdict"]["source"] == "llm"
        assert [memory.title for memory in Memory.objects.filter(origin="llm")] == [lesson["title"]]


def test_a_contrast_shows_both_sides_and_gives_at_most_three_lessons(bank, llm):
    llm.script("contrast", {"lessons": [GUARDRAIL | {"kind": "guardrail"}, *FIVE["lessons"]]})
    won, lost = read_messages(checkout(1)), read_messages(checkout(2, recovers=False))
    drawn = contrast(bank, TASK, [*[("success", won)] * 60, ("failure", lost)])
    assert [lesson.kind for lesson in drawn] == ["guardrail", "strategy", "strategy"]
    assert "Attempt 1: success" in llm.requests[0].text and "Attempt 2: failure" in llm.requests[0].text
