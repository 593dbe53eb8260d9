import asyncio

import pytest
from reasoningbank_client import AsyncReasoningBank, Run, Unavailable

from tests.stories import ERROR, checkout

TASKS = [f"Apply my discount coupon to order A{number}" for number in range(2, 10)]


@pytest.fixture
def taught(memory, domain):
    memory.record(checkout(1), outcome="success", domain=domain, task_id="first", wait=60)


def follows(task, recalled):
    return "list_coupons" in recalled.prompt


def test_it_measures_the_lift_and_leaves_no_trace_in_the_bank(either, live, domain, taught, capsys):
    def execute(task, recalled):
        return Run(
            messages=checkout(1), outcome="success" if follows(task, recalled) else "failure", usage=usage
        )

    usage, before = {"input_tokens": 7}, live.get("/stats")
    done = either.evaluate(TASKS, execute, domain=domain, name="Coupons")
    assert (done.tasks, done.lift, len(done.better), done.worse) == (8, 1, 8, []) and done.low > 0
    assert (done.with_memory.tool_calls, done.without_memory.tokens) == (3, 7)
    assert live.get("/evaluations")["items"][0]["id"] == done.id and live.get("/stats") == before
    assert "8/8 better Apply my discount" in capsys.readouterr().err


def test_neither_errors_nor_the_tasks_own_runs_let_memory_in(memory, domain, taught):
    def execute(task, recalled):
        return bool(recalled.prompt or memory.on_error(recalled, ERROR).prompt)

    tasks = [{"task": "Boil an egg", "task_id": "egg"}, {"task": TASKS[0], "task_id": "first"}]
    done = memory.evaluate(tasks, execute, domain=domain, progress=None)
    assert (done.without_memory.success_rate, [task["task_id"] for task in done.better]) == (0, ["egg"])


def test_a_crash_is_a_failure_and_an_outage_waits_to_be_resumed(either, domain, taught):
    tried, seen = [], []

    def flaky(task, recalled):
        if task == TASKS[0]:
            raise ConnectionError("The provider is down.")
        return follows(task, recalled) or {}["crash"]

    first = either.evaluate(TASKS, flaky, domain=domain, progress=None)
    assert (first.tasks, first.planned, first.lift) == (7, 8, 1)
    again = {"domain": domain, "resume": first.id, "progress": lambda progress: seen.append(progress.done)}
    done = either.evaluate(TASKS, lambda task, recalled: tried.append(task) or True, **again)
    assert (done.id, done.tasks, tried, seen) == (first.id, 8, [TASKS[0]] * 2, [7, 8])


def test_it_stops_and_says_how_to_go_on_when_the_server_or_the_provider_is_down(memory, relay, domain):
    def down(task, recalled):
        raise TimeoutError

    def breaks_the_server(task, recalled):
        relay.fault = 503
        return True

    for execute, error in ((down, TimeoutError), (breaks_the_server, Unavailable)):
        with pytest.raises(error) as raised:
            memory.evaluate([*TASKS, "Boil", "Fry"], execute, domain=domain, progress=None)
        assert "resume=" in raised.value.__notes__[0]


def test_coroutines_run_side_by_side(live, domain, taught):
    async def evaluate():
        together = asyncio.Barrier(4)

        async def execute(task, recalled):
            await together.wait()
            return follows(task, recalled)

        async with AsyncReasoningBank(live.url, live.keys["agent"], timeout=60) as bank:
            return await bank.evaluate(TASKS, execute, domain=domain, concurrency=4)

    assert asyncio.run(evaluate()).lift == 1


@pytest.mark.parametrize(
    ("tasks", "gives", "says"),
    [
        ([], True, "at least one"),
        (["Go", "Go"], True, "the same"),
        ([{"id": 1}], True, "'task'"),
        ([{"task": "Go", "group": "g" * 301}], True, "at most 300"),
        (["Go"], "ok", "outcome"),
    ],
)
def test_a_mistake_is_named(memory, tasks, gives, says):
    with pytest.raises((ValueError, TypeError), match=says):
        memory.evaluate(tasks, lambda task, recalled: gives, progress=None)


def test_a_solution_and_usage_reach_the_bank(memory, live, domain):
    failed = Run(log="I gave up.", outcome="failure", usage={"cost": 0.5})
    done = memory.run_task(TASKS[0], lambda recalled: failed, domain=domain, wait=60)
    memory.report(done.delivery.external_id, "failure", solution="Call list_coupons first.")
    assert memory.retrieve(TASKS[1], domain=domain).examples[0].text == "Solution: Call list_coupons first."
    assert live.runs(domain)[0]["usage"]["cost"] == 0.5
