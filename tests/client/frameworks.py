"""The shop's agent in each framework. `say(text, conversation, way)` gives its answer."""

import asyncio
import json
import os
import subprocess
import weakref
from collections import defaultdict

import agents
import pydantic_ai
from langchain.agents import create_agent
from langchain_core.messages import SystemMessage
from langchain_core.tools import StructuredTool, ToolException
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from openai import AsyncOpenAI
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from reasoningbank_client.langchain import ReasoningBankMiddleware
from reasoningbank_client.openai_agents import ReasoningBankRunner
from reasoningbank_client.pydantic_ai import ReasoningBankCapability

from tests.client.shop import INSTRUCTIONS, tools
from tests.harness.environment import CHECKOUT


async def drained(events):
    return [event async for event in events]


class LangChain:
    def __init__(self, url, **options):
        model = ChatOpenAI(model="mock", base_url=url, api_key="dummy", max_retries=0, stream_usage=True)
        made = [StructuredTool.from_function(tool, handle_tool_error=True) for tool in tools(ToolException)]
        self.agent = self.build(model, made, ReasoningBankMiddleware(**options))

    def build(self, model, made, memory):
        saver = InMemorySaver()
        return create_agent(model, made, system_prompt=INSTRUCTIONS, checkpointer=saver, middleware=[memory])

    def say(self, text, conversation, way="sync", **metadata):
        config = {"configurable": {"thread_id": conversation}, "recursion_limit": 12, "metadata": metadata}
        asked = {"messages": [{"role": "user", "content": text}]}
        if way == "sync":
            self.agent.invoke(asked, config)
        elif way == "async":
            asyncio.run(self.agent.ainvoke(asked, config))
        else:
            asyncio.run(drained(self.agent.astream(asked, config, stream_mode="messages")))
        return self.agent.get_state(config).values["messages"][-1].text


class LangGraph(LangChain):
    def build(self, model, made, memory):
        def think(state):
            system = SystemMessage(f"{INSTRUCTIONS}\n{memory.prompt(state['messages'])}")
            return {"messages": [model.bind_tools(made).invoke([system, *state["messages"]])]}

        graph = StateGraph(MessagesState).add_node(think).add_node("tools", ToolNode(made))
        graph.add_edge(START, "think").add_edge("tools", "think").add_conditional_edges(
            "think", tools_condition
        )
        return graph.compile(checkpointer=InMemorySaver())


class OpenAIAgents:
    def __init__(self, url, **options):
        self.url, self.runner, self.sessions = url, ReasoningBankRunner(**options), {}

    def say(self, text, conversation, way="sync", **options):
        client = AsyncOpenAI(base_url=self.url, api_key="dummy", max_retries=0)
        crashing = {"failure_error_function": None} if "torn" in text else {}
        made = [agents.function_tool(tool, **crashing) for tool in tools(ValueError)]
        model = agents.OpenAIChatCompletionsModel("mock", client)
        agent = agents.Agent("shop", instructions=INSTRUCTIONS, model=model, tools=made)
        if conversation:
            options["session"] = self.sessions.setdefault(conversation, agents.SQLiteSession(conversation))

        async def streamed():
            result = self.runner.run_streamed(agent, text, **options)
            await drained(result.stream_events())
            return result

        if way == "sync":
            return self.runner.run_sync(agent, text, **options).final_output
        return asyncio.run(
            self.runner.run(agent, text, **options) if way == "async" else streamed()
        ).final_output


class PydanticAI:
    def __init__(self, url, **options):
        self.url, self.histories = url, defaultdict(list)
        self.agent = pydantic_ai.Agent(
            instructions=INSTRUCTIONS,
            tools=tools(pydantic_ai.ModelRetry),
            capabilities=[ReasoningBankCapability(**options)],
        )

    def say(self, text, conversation, way="sync", **metadata):
        client = AsyncOpenAI(base_url=self.url, api_key="dummy", max_retries=0)
        options = {
            "model": OpenAIChatModel("mock", provider=OpenAIProvider(openai_client=client)),
            "message_history": self.histories[conversation],
            "conversation_id": conversation,
            "usage_limits": pydantic_ai.UsageLimits(request_limit=6),
            "metadata": metadata,
        }

        async def streamed():
            async with self.agent.run_stream(text, **options) as result:
                await result.get_output()
            return result

        if way == "sync":
            result = self.agent.run_sync(text, **options)
        else:
            result = asyncio.run(self.agent.run(text, **options) if way == "async" else streamed())
        self.histories[conversation] = result.all_messages()
        return result.all_messages()[-1].text


class VercelAI:
    """Its three ways are `generateText`, `ToolLoopAgent` and `streamText`."""

    def __init__(self, url, bank, **options):
        key = bank._http.headers["Authorization"].removeprefix("Bearer ")
        variables = {"PATH": os.environ["PATH"], "REASONINGBANK_URL": bank.url, "REASONINGBANK_API_KEY": key}
        command, pipes = (
            ["node", CHECKOUT / "client-js/test/agent.ts", url],
            dict.fromkeys(("stdin", "stdout"), subprocess.PIPE),
        )
        self.node, self.options = subprocess.Popen(command, env=variables, text=True, **pipes), options
        weakref.finalize(self, self.node.communicate)

    def say(self, text, conversation, way="sync", **options):
        asked = {"text": text, "conversation": conversation, "way": way, **self.options, **options}
        print(json.dumps(asked), file=self.node.stdin, flush=True)
        if "error" in (answer := json.loads(self.node.stdout.readline())):
            raise RuntimeError(answer["error"])
        return answer["text"]
