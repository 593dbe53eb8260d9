import asyncio
import subprocess
import sys
import threading

import httpx
import openai
import pytest
from pydantic import BaseModel
from reasoningbank_client import AsyncReasoningBank, ReasoningBank, Refused, Run, Unauthorized

from tests.stories import ERROR, checkout

TASK = "Apply my discount coupon to order A1"


def succeed(recalled):
    return Run(messages=checkout(1), outcome="success", result=recalled.prompt)


def test_one_task_teaches_the_next(either, live, domain):
    first = either.run_task(TASK, succeed, domain=domain, wait=60)
    assert (first.result, first.memories_used, first.verdict.outcome) == ("", [], "success")
    second = either.run_task(TASK, succeed, domain=domain, wait=60)
    assert "list_coupons" in second.result
    assert second.memories_used[0].id in [memory.id for memory in first.memories_learned]
    assert live.get(f"/memories/{second.memories_used[0].id}")["effectiveness"]["successes"] == 1


def test_an_exception_is_recorded_with_the_steps_so_far_and_raised_again(either, live, domain):
    def crash(recalled):
        recalled.messages.extend(checkout(1, recovers=False))
        raise KeyError("coupon")

    with pytest.raises(KeyError):
        either.run_task(TASK, crash, domain=domain)
    [run] = live.runs(domain)
    assert (run["verdict"]["outcome"], run["stats"]["tool_calls"]) == ("failure", 1)


def test_a_retrieval_on_an_error_joins_the_run(live, domain, tmp_path):
    lesson = live.post("/memories", title=ERROR, content="Call list_coupons first.", domain=domain)
    bank = AsyncReasoningBank(live.url, live.keys["agent"], timeout=60, spool=tmp_path)

    async def execute(recalled):
        return f"Assistant: I was told {(await bank.on_error(recalled, ERROR)).prompt}"

    async def run():
        async with bank:
            return await bank.run_task("Write a haiku about rain", execute, domain=domain)

    done = asyncio.run(run())
    assert [memory.id for memory in done.memories_used] == [lesson["id"]]
    receipts = live.get(f"/trajectories/{done.delivery.trajectory.id}")["retrieval_ids"]
    assert [live.get(f"/retrievals/{receipt}")["trigger"] for receipt in receipts] == ["task", "error"]


def test_message_objects_are_read_like_dicts(memory, domain):
    from anthropic.types import Message, ToolUseBlock, Usage
    from openai.types.chat import ChatCompletionMessage

    class ToolMessage(BaseModel):
        """Has the fields of LangChain's."""

        type: str = "tool"
        content: str
        tool_call_id: str
        status: str = "error"
        artifact: object = object()

    call = {"id": "a", "type": "function", "function": {"name": "find", "arguments": "{}"}}
    block = ToolUseBlock(type="tool_use", id="b", name="find", input={})
    usage = Usage(input_tokens=1, output_tokens=1)
    messages = [
        {"role": "user", "content": "Find it"},
        ChatCompletionMessage(role="assistant", tool_calls=[call]),
        ToolMessage(content="nothing", tool_call_id="a"),
        {"role": "assistant", "content": [block]},
        Message(id="m", type="message", role="assistant", model="m", content=[block], usage=usage),
    ]
    run = memory.record(messages, domain=domain).trajectory
    assert run["stats"] == {"tool_calls": 3, "tool_results": 1, "tool_errors": 1}


def test_parallel_rollouts_are_compared_and_one_may_raise(either, live, domain):
    def execute(recalled):
        if recalled.attempt == 1:
            raise KeyError("coupon")
        won = recalled.attempt == 2
        return Run(messages=checkout(1, recovers=won), outcome="success" if won else "failure", result=won)

    group = either.matts_parallel(TASK, execute, size=3, domain=domain)
    assert (group.result, group.success_rate) == (True, 1 / 3)
    assert isinstance(group.attempts[0].error, KeyError) and group.memories_learned
    assert live.get(f"/matts/{group.id}")["best_trajectory_id"] == group.best.delivery.trajectory.id


def test_parallel_rollouts_run_at_once_even_in_an_outage(memory, relay):
    relay.fault, everyone = "down", threading.Barrier(3, timeout=30)

    def execute(recalled):
        everyone.wait()
        return Run(log="Done.", outcome="success" if recalled.attempt == 2 else "failure")

    group = memory.matts_parallel(TASK, execute, size=3)
    assert group.id is None and group.best is group.attempts[1]


def test_a_sequence_passes_lessons_on_and_stops_at_a_success(either, domain, trusted_feedback):
    def execute(recalled):
        if recalled.previous and "expiry date" in recalled.prompt:
            return Run(messages=checkout(1), outcome="success", result=recalled.attempt)
        feedback = "Check the coupon's expiry date before applying it."
        return Run(messages=checkout(1, recovers=False), outcome="failure", feedback=feedback)

    group = either.matts_sequential(TASK, execute, domain=domain)
    assert (group.result, len(group.attempts)) == (2, 2)


def test_checkpoints_stats_and_consolidation_with_settings_from_the_environment(live, domain, monkeypatch):
    monkeypatch.setenv("REASONINGBANK_URL", f"{live.url}/")
    monkeypatch.setenv("REASONINGBANK_API_KEY", live.keys["admin"])
    with ReasoningBank(timeout=60) as bank:
        assert bank.checkpoint(domain, 95, "Small commits kept reviews quick.", project=domain).stored
        assert bank.stats().memories >= 1
        assert bank.consolidate().status == "done"


def test_a_wrong_or_missing_key_is_loud(live):
    with (
        ReasoningBank(live.url, "rb_wrong", timeout=60) as bank,
        pytest.raises(Unauthorized, match="not known"),
    ):
        bank.run_task(TASK, succeed)
    with pytest.raises(Unauthorized, match="REASONINGBANK_API_KEY"):
        ReasoningBank(live.url)


def test_a_refused_run_is_loud_and_loses_neither_the_run_nor_the_result(memory):
    with pytest.raises(Refused, match="messages") as caught:
        memory.run_task(TASK, lambda recalled: Run(messages=[{"role": "nobody"}], result=42))
    assert caught.value.result == 42
    assert len(list(memory.spool.refused.iterdir())) == 1


def test_importing_the_package_loads_nothing_else():
    code = "import sys; a = set(sys.modules); import reasoningbank_client; print(*set(sys.modules) - a)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == [
        "reasoningbank_client"
    ]


def from_provider(status):
    """The exception that the OpenAI SDK raises for this status."""
    response = httpx.Response(status, request=httpx.Request("POST", "http://127.0.0.1/v1"))
    return openai.APIStatusError("The provider said no", response=response, body=None)


def wrapped(cause):
    error = RuntimeError("The agent stopped")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "aborted"),
    [
        (from_provider(429), True),
        (wrapped(from_provider(503)), True),
        (httpx.ReadTimeout("slow"), True),
        (from_provider(400), False),
        (ValueError("The reply held no order number"), False),
    ],
    ids=str,
)
def test_an_outage_is_aborted_and_no_exception_teaches(memory, live, domain, error, aborted):
    lesson = live.post("/memories", title=TASK, content="List the coupons first.", domain=domain)

    def crash(recalled):
        raise error

    with pytest.raises(type(error)):
        memory.run_task(TASK, crash, domain=domain, wait=60)
    [run] = live.runs(domain)
    assert (run["aborted"], run["memory_ids"]) == (aborted, [])
    assert live.get(f"/memories/{lesson['id']}")["effectiveness"]["failures"] == (not aborted)
