"""The real frameworks, with a real server and a mock model."""

import json

import agents
import pytest
from agents.run_config import ModelInputData
from langchain.agents import create_agent
from langchain_core.messages import convert_to_openai_messages
from langchain_core.tools import StructuredTool, ToolException
from langchain_openai import ChatOpenAI
from openai import AsyncOpenAI
from reasoningbank_client import AsyncReasoningBank, ReasoningBank
from reasoningbank_client.langchain import ReasoningBankMiddleware
from reasoningbank_client.openai_agents import ReasoningBankRunner

from tests.client.frameworks import LangChain, LangGraph, OpenAIAgents, PydanticAI, VercelAI
from tests.client.shop import CRASH, INSTRUCTIONS, REFUSAL, tools

each_way = pytest.mark.parametrize("way", ["sync", "async", "stream"])


def ask(order):
    return f"Apply the spring coupon to order {order}"


@pytest.fixture(
    params=[LangChain, LangGraph, OpenAIAgents, PydanticAI, pytest.param(VercelAI, marks=pytest.mark.js)]
)
def framework(request):
    return request.param


@pytest.fixture
def agent(framework, model, memory, domain):
    return framework(model.url, bank=memory, domain=domain, agent="shop", version="7", wait=30)


@pytest.fixture
def stored(live, domain):
    def stored():
        """The runs in full, oldest first."""
        return [live.get(f"/trajectories/{run['id']}") for run in reversed(live.runs(domain))]

    return stored


def errors_of(run):
    return [step["text"] for step in run["transcript"]["steps"] if step.get("is_error")]


@each_way
def test_a_failure_in_one_conversation_is_prevented_in_the_next(agent, way, stored):
    assert agent.say(ask("A1"), "first", way) == "Done in 3 calls."
    assert agent.say(ask("A2"), "second", way) == "Done in 2 calls."
    first, second = stored()
    assert (first["stats"]["tool_errors"], second["stats"]["tool_errors"]) == (1, 0)
    assert REFUSAL in errors_of(first)[0]
    assert (first["model"], first["agent"], first["version"], first["refs"]) == (
        "mock",
        "shop",
        "7",
        ["first"],
    )
    assert (first["usage"]["input_tokens"], first["usage"]["output_tokens"]) == (400, 40)
    assert len(second["retrieval_ids"]) == 1


def test_a_conversation_is_one_run_and_has_memory_on_every_turn(agent, model, stored, memory, domain):
    for text in ("Hello", ask("A1"), "Thanks"):
        agent.say(text, f"{domain}-first")
    model.requests.clear()
    for text in ("Hello", ask("A2"), "Thanks"):
        agent.say(text, f"{domain}-second")
    assert model.told() == [False, True, True, True, True]
    assert all(json.dumps(request).count("<reasoningbank>") <= 1 for request in model.requests)
    assert all(INSTRUCTIONS in json.dumps(request) for request in model.requests)
    memory.report_ref(f"{domain}-second", "success")
    first, second = stored()
    assert REFUSAL in errors_of(first)[0]
    assert (second["stats"]["tool_calls"], second["usage"]["input_tokens"]) == (2, 500)
    assert (second["verdict"]["outcome"], second["verdict"]["source"]) == ("success", "reported")


@pytest.mark.parametrize("order", ["A2", "polite"])
def test_a_tool_error_brings_its_lesson(agent, model, order):
    agent.say(ask(order), "first")
    model.requests.clear()
    agent.say(f"Il pleut beaucoup à Brest cette semaine, mon parapluie est cassé; order {order}", "second")
    assert model.told()[:2] == [False, True]


@each_way
def test_a_crash_keeps_its_steps(agent, way, stored):
    with pytest.raises(Exception, match=r"torn|apply_coupon"):
        agent.say(ask("torn"), "only", way)
    [run] = stored()
    assert (run["stats"]["tool_calls"], run["verdict"]["outcome"]) == (1, "failure")
    [error] = errors_of(run)
    assert error.endswith(CRASH)


@each_way
def test_a_loop_is_a_failure_with_its_steps(agent, model, way, stored):
    model.fault = "loops"
    with pytest.raises(Exception, match=r"(?i)limit|max turns"):
        agent.say(ask("A1"), "only", way)
    [run] = stored()
    assert (run["stats"]["tool_calls"], run["verdict"]["outcome"]) == (len(model.requests), "failure")


@each_way
def test_an_outage_is_aborted(agent, model, way, stored):
    model.fault = "outage"
    with pytest.raises(Exception, match="503"):
        agent.say(ask("A1"), "only", way)
    [run] = stored()
    assert run["aborted"] and REFUSAL in errors_of(run)[0]


def test_the_agent_goes_on_while_the_server_is_down(agent, relay, memory, stored):
    relay.fault = "down"
    assert agent.say(ask("A1"), "only") == "Done in 3 calls."
    relay.fault = None
    assert int(agent.say("", "", "flush") if isinstance(agent, VercelAI) else memory.flush()) == 0
    assert stored()[0]["stats"]["tool_calls"] == 3


def test_the_agent_goes_on_with_a_revoked_key(framework, model, live, caplog, capfd):
    agent = framework(model.url, bank=ReasoningBank(live.url, "rb_revoked"), domain="shop")
    assert agent.say(ask("A1"), "only") == "Done in 3 calls."
    assert "ReasoningBank refused" in caplog.text + capfd.readouterr().err


def test_a_conversation_id_that_is_used_again_replaces_nothing(framework, model, memory, domain, stored):
    for order in ("A1", "A2"):
        framework(model.url, bank=memory, domain=domain).say(ask(order), "1")
    assert [run["task"] for run in stored()] == [ask("A1"), ask("A2")]


def test_a_customer_is_named_for_each_conversation(agent, live, domain):
    for customer in ("ada", "bob"):
        agent.say("Hello", customer, subject_id=f"{domain}-{customer}")
    [run] = live.get("/trajectories", subject_id=f"{domain}-ada")["items"]
    assert run["refs"] == ["ada"]


def test_an_async_bank_is_refused_at_once(model):
    with pytest.raises(TypeError, match="also for an async agent"):
        LangChain(model.url, bank=AsyncReasoningBank(api_key="dummy"), domain="shop")


def test_the_runner_keeps_the_callers_hooks_filter_and_formatter(model, memory, domain, stored):
    seen = []

    class Hooks(agents.RunHooks):
        async def on_llm_end(self, *given):
            seen.append("model")

        async def on_tool_start(self, *given):
            seen.append("tool")

    config = agents.RunConfig(
        call_model_input_filter=lambda data: ModelInputData(data.model_data.input, "Be brief."),
        tool_error_formatter=lambda failure: "That did not work.",
    )
    OpenAIAgents(model.url, bank=memory, domain=domain).say(ask("A1"), None, hooks=Hooks(), run_config=config)
    assert seen == ["model", "tool"] * 3 + ["model"]
    sent = json.dumps(model.requests[-1])
    assert "Be brief." in sent and "That did not work." in sent and REFUSAL not in sent
    assert REFUSAL in errors_of(stored()[0])[0]


def test_history_without_a_conversation_is_not_recorded_twice(model, memory, domain, stored):
    history = [("user", "Hello"), ("assistant", "Hello!"), ("user", ask("A1"))]
    items = [{"role": role, "content": text} for role, text in history]
    OpenAIAgents(model.url, bank=memory, domain=domain).say(items, None)
    assert "Hello" not in json.dumps(stored()[0]["transcript"])


def test_an_outage_on_a_later_turn_leaves_the_earlier_ones(agent, model, stored):
    agent.say(ask("A1"), "only")
    model.fault = "down"
    with pytest.raises(Exception, match="503"):
        agent.say("Thanks", "only")
    [run] = stored()
    assert (run["aborted"], run["stats"]["tool_calls"]) == (False, 3)


@pytest.mark.parametrize(("window", "runs"), [(99, 1), (2, 3)])
def test_an_apps_own_history_counts_no_step_twice(window, runs, model, memory, domain, stored):
    llm = ChatOpenAI(model="mock", base_url=model.url, api_key="dummy")
    made = [StructuredTool.from_function(tool, handle_tool_error=True) for tool in tools(ToolException)]
    agent = create_agent(llm, made, middleware=[ReasoningBankMiddleware(bank=memory, domain=domain)])
    history, config = [], {"configurable": {"thread_id": "chat"}}
    for text in (ask("polite"), "Hello", ask("A2")):
        said = agent.invoke({"messages": [*history[-window:], text]}, config)["messages"]
        history = convert_to_openai_messages(said)
    assert sum(run["stats"]["tool_calls"] for run in stored()) == len(model.requests) - 3
    assert len(stored()) == runs


def test_a_tool_that_needs_approval_pauses_the_runner(model, memory, domain, stored):
    llm = agents.OpenAIChatCompletionsModel("mock", AsyncOpenAI(base_url=model.url, api_key="dummy"))
    made = [agents.function_tool(tool, needs_approval=True) for tool in tools(ValueError)]
    runner = ReasoningBankRunner(bank=memory, domain=domain)
    assert runner.run_sync(agents.Agent("shop", model=llm, tools=made), ask("A1")).interruptions
    assert stored()[0]["stats"]["tool_calls"] == 1
