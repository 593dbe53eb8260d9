from random import Random

import pytest

from memories.formats.messages import read_messages
from reasoningbank.demo import agent, llm_agent
from reasoningbank.demo.report import conclusion
from reasoningbank.demo.service import TRAPS, Service
from reasoningbank.demo.tasks import Step, Task, draw_task
from tests.memories.rules.runs import learn

REFUND = Task("billing", "Refund it.", (Step("issue_refund", {"invoice_id": "INV-1"}),))
ADVICE = "Failed: `issue_refund` with “403”\nWorked: `issue_refund(csrf_token=<from get_session>)`"


def attempt(task, *, seed=0, before="", on_error=""):
    """Whether the task got done, and the conversation."""
    service, prompts = Service(Random(seed)), {"task": before, "error": on_error}
    talk = agent.work(task, tools=service.call, recall=lambda _, when: prompts[when], chance=Random(seed))
    return all(step.tool in service.done for step in task.steps), talk


def tools_called(talk):
    return [call["function"]["name"] for message in talk.messages for call in message.get("tool_calls", [])]


def test_every_action_fails_as_the_manual_has_it_and_takes_no_effect():
    actions = {step.tool: step for seed in range(100) for step in draw_task(Random(seed)).steps[1:]}
    service = Service(Random(0))
    assert actions.keys() == TRAPS.keys()
    assert not any(service.call(*step).ok for step in actions.values())
    assert not service.done


def test_a_token_from_another_task_is_refused():
    one, other = Service(Random(1)), Service(Random(2))
    assert not other.call("issue_refund", {"csrf_token": one.csrf_token}).ok
    assert one.call("issue_refund", {"csrf_token": one.csrf_token}).ok


def test_knowing_nothing_the_agent_is_sometimes_lucky_and_keeps_its_budget():
    results = [attempt(draw_task(Random(seed)), seed=seed) for seed in range(200)]
    assert 0.15 < sum(done for done, _ in results) / 200 < 0.5
    assert max(talk.calls for _, talk in results) == agent.CALL_BUDGET


def test_advice_before_the_task_avoids_the_error():
    done, talk = attempt(REFUND, before=ADVICE)
    assert done
    assert tools_called(talk) == ["get_session", "issue_refund"]


def test_advice_after_the_error_is_followed_at_once():
    done, talk = attempt(REFUND, on_error=ADVICE)
    assert done
    assert tools_called(talk) == ["issue_refund", "get_session", "issue_refund"]


def test_wrong_advice_is_followed_too_and_costs_calls():
    _, talk = attempt(REFUND, before="Failed: `issue_refund`\nWorked: `reboot`, then the same call")
    assert tools_called(talk)[:3] == ["reboot", "issue_refund", "issue_refund"]


def test_advice_about_another_tool_changes_nothing():
    _, advised = attempt(REFUND, before=ADVICE.replace("issue_refund", "send_invoice"))
    assert tools_called(advised) == tools_called(attempt(REFUND)[1])


def test_the_agent_keeps_nothing_between_tasks():
    _, first = attempt(REFUND)
    attempt(REFUND, before=ADVICE)
    assert attempt(REFUND)[1].messages == first.messages


@pytest.mark.parametrize("tool", TRAPS)
def test_the_fix_that_the_rules_read_from_a_lucky_run_gets_the_next_one_past_the_trap(tool):
    step = next(step for seed in range(100) for step in draw_task(Random(seed)).steps if step.tool == tool)
    task = Task("any", "Do it.", (step,))
    attempts = (attempt(task, seed=seed) for seed in range(100))
    lucky = next(talk for done, talk in attempts if done and len(talk.failed_tools) > 1)
    [lesson] = learn(read_messages(lucky.messages))
    done, talk = attempt(task, before=lesson.content)
    assert done
    assert not talk.failed_tools


@pytest.mark.parametrize(
    ("low", "high", "words"), [(0.01, 0.3, "helped"), (-0.01, 0.3, "no gain"), (-0.3, -0.01, "worse")]
)
def test_the_conclusion_follows_the_interval(low, high, words):
    assert words in conclusion(low, high)


def test_an_llm_can_do_the_work_and_pass_on_a_token(bank, llm):
    service = Service(Random(0))
    refund = {"tool": "issue_refund", "arguments": {"csrf_token": service.csrf_token}}
    llm.script(
        "demo",
        {"tool": "refund"},
        {"tool": "issue_refund"},
        {"tool": "get_session"},
        refund,
        {"tool": "done"},
    )
    talk = llm_agent.work(bank, REFUND, tools=service.call, recall=lambda _, when: ADVICE * (when == "error"))
    assert service.done == {"get_session", "issue_refund"} and talk.failed_tools == ["refund", "issue_refund"]
    assert ADVICE not in llm.requests[0].text and ADVICE in llm.requests[2].text
    assert service.csrf_token in llm.requests[3].text
