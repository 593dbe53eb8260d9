"""What particular providers send through their OpenAI-compatible routes."""

import json

import pytest

from memories.models import LlmCall
from tests.harness.llm import LESSON, Body, Fault
from tests.stories import checkout

ONE = json.dumps({"lessons": [LESSON]})


def completion(message, *, total=30):
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 10, "completion_tokens": 20, "total_tokens": total}
    about = {"id": "1", "object": "chat.completion", "created": 1, "model": "mock"}
    return Body({**about, "choices": [choice], "usage": usage})


def distilled(agent, llm, *replies):
    llm.script("distill", *replies)
    return agent.record(checkout(1), outcome="success")


def test_reply_tokens_and_effort_can_be_set(agent, llm, settings):
    settings.LLM_REPLY_TOKENS, settings.LLM_EFFORT = 30_000, "low"
    assert distilled(agent, llm, ONE)["memory_ids"]
    [request] = llm.calls("distill")
    assert (request.reply_tokens, request.body["reasoning_effort"]) == (30_000, "low")
    assert "list_coupons" in request.text


def test_effort_reaches_anthropic_too(agent, llm, settings):
    llm.plug_into(settings, "anthropic")
    settings.LLM, settings.LLM_EFFORT = "anthropic:claude-sonnet-5-5", "low"
    assert distilled(agent, llm, ONE)["memory_ids"]
    assert llm.calls("distill")[0].body["output_config"]["effort"] == "low"


def test_a_cap_spent_on_thought_is_retried_with_more_room(agent, llm):
    spent = Fault(400, "Could not finish the message because max_tokens or model output limit was reached.")
    assert distilled(agent, llm, spent, ONE)["memory_ids"]
    first, second = llm.calls("distill")
    assert second.reply_tokens == 2 * first.reply_tokens


@pytest.mark.parametrize(
    "message",
    [
        "The input token count (9000) exceeds the maximum number of tokens allowed (8192).",
        "Input is too long for requested model.",
        "The decoder prompt (length 9000) is longer than the maximum model length of 8192.",
        "max_tokens must be at least 1, got -808.",
        "'max_tokens' or 'max_completion_tokens' is too large: 4000.",
    ],
)
def test_a_request_that_is_too_long_is_retried_smaller(agent, llm, message):
    assert distilled(agent, llm, Fault(400, message), ONE)["memory_ids"]
    first, second = llm.calls("distill")
    assert second.reply_tokens < first.reply_tokens


@pytest.mark.parametrize(
    ("reply", "cause", "waits"),
    [
        (
            Body([{"error": {"message": "API key not valid.", "status": "INVALID_ARGUMENT"}}], 400),
            "the key",
            True,
        ),
        (Body({"error": {"code": 429, "message": "Slow down."}}), "rate limit", True),
        (Body({"error": {"code": 502, "message": "Upstream is down."}}), "unavailable", True),
        (Body({"error": {"message": "No tools here."}}), "No tools here.", False),
        (
            completion({"content": None, "refusal": "I cannot help."}),
            "declined to answer: I cannot help.",
            False,
        ),
    ],
)
def test_each_fault_is_named_and_only_a_passing_one_waits(agent, llm, reply, cause, waits):
    assert cause in distilled(agent, llm, reply)["error"]
    assert bool(LlmCall.objects.get(purpose="distill").outage) == waits


def test_thinking_that_only_the_total_shows_is_counted(agent, llm):
    distilled(agent, llm, completion({"content": ONE}, total=530))
    assert LlmCall.objects.get(purpose="distill").output_tokens == 520


def test_a_query_in_the_base_url_is_kept(agent, llm, settings):
    settings.LLM_BASE_URL += "?api-version=2025-04-01"
    assert distilled(agent, llm, ONE)["memory_ids"]
    assert llm.requests[0].path == "/v1/chat/completions?api-version=2025-04-01"
