"""A traced conversation with LangChain: python -m tests.client.traced LIBRARY URL REQUEST..."""

import os
import sys

from langchain.agents import create_agent
from langchain_core.tools import StructuredTool, ToolException
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from tests.client.shop import INSTRUCTIONS, tools

library, url, *requests = sys.argv[1:]
tracing = TracerProvider()
tracing.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(tracing)
config = {"configurable": {"thread_id": os.environ["CHAT"]}}
if library == "openinference":
    from openinference.instrumentation.langchain import LangChainInstrumentor

    LangChainInstrumentor().instrument()
elif library == "openllmetry":
    from opentelemetry.instrumentation.langchain import LangchainInstrumentor

    LangchainInstrumentor().instrument()
else:
    from langchain_core.tracers import LangChainTracer
    from langsmith import Client

    langsmith = Client(
        api_url=url, api_key="dummy", tracing_mode="otel", otel_tracer_provider=tracing, info={}
    )
    config["callbacks"] = [LangChainTracer(client=langsmith)]

model = ChatOpenAI(model="mock", base_url=url, api_key="dummy")
made = [StructuredTool.from_function(tool, handle_tool_error=True) for tool in tools(ToolException)]
agent = create_agent(model, made, system_prompt=INSTRUCTIONS, checkpointer=InMemorySaver())
for request in requests:
    agent.invoke({"messages": [{"role": "user", "content": request}]}, config)
    if library == "langsmith":
        langsmith.flush()
    tracing.force_flush()
