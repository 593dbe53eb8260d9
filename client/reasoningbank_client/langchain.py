"""Memory for LangChain's `create_agent`, and for any LangGraph graph. It needs the extra `langchain`."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, Unpack
from uuid import UUID

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    RemoveMessage,
    SystemMessage,
    ToolMessage,
    convert_to_messages,
)
from langchain_core.runnables import RunnableConfig
from langchain_core.tracers.context import register_configure_hook
from langgraph.config import get_config
from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from reasoningbank_client.turns import Adapter, Options, Result, Turn, described, off_the_loop


class ReasoningBankMiddleware(AgentMiddleware[Any, Any, Any]):
    """Pass it to `create_agent` in `middleware`. In a graph of your own, call `prompt` in a node."""

    def __init__(self, **options: Unpack[Options]) -> None:
        self._adapter = Adapter(**options)
        self.bank = self._adapter.bank

    def prompt(self, messages: Sequence[Any]) -> str:
        """The text to add to the system prompt, given the state's messages. The graph's run is recorded."""
        history = convert_to_messages(messages)
        return self._work(history).turn.prompt(_latest_results(history))

    async def aprompt(self, messages: Sequence[Any]) -> str:
        return await off_the_loop(lambda: self.prompt(messages))

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(_told(request, self.prompt(request.state["messages"])))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        return await handler(_told(request, await self.aprompt(request.state["messages"])))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        self._work(request.state["messages"])  # after an approval, a tool runs before any model
        return handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]
    ) -> Any:
        self._work(request.state["messages"])
        return await handler(request)

    def _work(self, history: list[BaseMessage]) -> "_Work":
        config = get_config()
        graph = _WATCHER.graphs[getattr(config["callbacks"], "parent_run_id")]  # noqa: B009
        with _WATCHER.lock:
            if work := _WATCHER.works.get(graph):
                # The history may have been trimmed since, and a summary is not the user's word.
                work.keep(each for each in history if not isinstance(each, HumanMessage))
                return work
            work = _WATCHER.works[graph] = _Work(turn := self._begin(history, config))
            work.keep(turn.own(history, lambda message: isinstance(message, HumanMessage)))
        return work

    def _begin(self, history: list[BaseMessage], config: RunnableConfig) -> Turn:
        given = config.get("configurable", {})
        asked = [each for each in history if isinstance(each, HumanMessage)]
        replies = [each for each in history if isinstance(each, AIMessage)]
        # Messages keep their ids in a checkpointer, or if they are passed back. Rebuilt ones get new ids.
        opening: str | None
        if not asked:
            opening = None
        elif given.get("thread_id") and not given.get(CONFIG_KEY_CHECKPOINTER):
            opening = asked[0].text
        else:
            opening = (
                asked[0].id if given.get("thread_id") or all(r.response_metadata for r in replies) else None
            )
        return Turn(
            self._adapter,
            [each.text for each in asked],
            conversation=given.get("thread_id"),
            opening=opening,
            is_first=not replies,
            metadata={**given, **config.get("metadata", {})},
        )


@dataclass
class _Work:
    turn: Turn
    kept: dict[object, BaseMessage] = field(default_factory=dict)
    """The messages that the state has had, by id."""
    added: list[BaseMessage] = field(default_factory=list)
    """What nodes have given since."""
    raised: dict[str, str] = field(default_factory=dict)

    def keep(self, messages: Iterable[BaseMessage]) -> None:
        self.kept |= {each.id or repr(each): each for each in messages}
        self.added = []


class _Watcher(BaseCallbackHandler):
    """Follows each graph that asked for memory to its end. No middleware hook sees a crash or a loop."""

    ignore_llm = ignore_chat_model = ignore_retriever = ignore_custom_event = True

    def __init__(self) -> None:
        self.graphs: dict[UUID, UUID] = {}
        """For each run in progress, that of the innermost graph around it."""
        self.nodes: set[UUID] = set()
        self.works: dict[UUID, _Work] = {}
        self.lock = Lock()

    def on_chain_start(
        self,
        serialized: Any,
        inputs: Any,
        *,
        run_id: UUID,
        parent_run_id: UUID | None = None,
        tags: list[str] | None = None,
        **_: Any,
    ) -> None:
        if parent_run_id and any(tag.startswith("graph:step:") for tag in tags or ()):
            self.nodes.add(run_id)
            self.graphs[run_id] = parent_run_id
        elif parent_run_id in self.graphs:
            self.graphs[run_id] = self.graphs[parent_run_id]

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **_: Any) -> None:
        if run_id in self.nodes and (work := self.works.get(self.graphs[run_id])):
            with self.lock:
                work.added += _messages_in(outputs)
        self.finish(run_id, None)
        self._forget(run_id)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self.finish(run_id, None if isinstance(error, GraphBubbleUp) else error)
        self._forget(run_id)

    def on_tool_error(self, error: BaseException, *, parent_run_id: UUID | None = None, **given: Any) -> None:
        work = self.works.get(self.graphs[parent_run_id]) if parent_run_id in self.graphs else None
        if work and given.get("tool_call_id") and not isinstance(error, GraphBubbleUp):
            work.raised[given["tool_call_id"]] = described(error)

    def finish(self, graph: UUID, error: BaseException | None) -> None:
        if not (work := self.works.pop(graph, None)):
            return
        work.keep(work.added)
        messages = list(work.kept.values())
        if (
            isinstance(error, GeneratorExit)
            and isinstance(messages[-1], AIMessage)
            and not messages[-1].tool_calls
        ):
            error = None  # the caller stopped reading a stream once it had the answer
        answered = {each.tool_call_id for each in messages if isinstance(each, ToolMessage)}
        messages += [
            ToolMessage(text, tool_call_id=call_id, status="error")
            for call_id, text in work.raised.items()
            if call_id not in answered
        ]
        model, usage = None, Counter[str]()
        for reply in (each for each in messages if isinstance(each, AIMessage)):
            model = reply.response_metadata.get("model_name") or reply.response_metadata.get("model") or model
            if used := reply.usage_metadata:
                usage.update(input_tokens=used["input_tokens"], output_tokens=used["output_tokens"])
        work.turn.finish(messages, error, model=model, usage=usage)

    def _forget(self, run_id: UUID) -> None:
        self.graphs.pop(run_id, None)
        self.nodes.discard(run_id)


_WATCHER = _Watcher()
register_configure_hook(ContextVar("reasoningbank", default=_WATCHER), inheritable=True)


def _messages_in(update: object) -> Iterator[BaseMessage]:
    """The messages that a node adds to the state, under whatever key."""
    match update:
        case Command():
            yield from _messages_in(update.update)
        case {"messages": added}:
            messages = convert_to_messages(added if isinstance(added, list) else [added])
            yield from (each for each in messages if not isinstance(each, RemoveMessage))
        case AIMessage() | ToolMessage():
            yield update
        case list() | dict():
            for each in update.values() if isinstance(update, dict) else update:
                yield from _messages_in(each)


def _latest_results(history: Sequence[BaseMessage]) -> Iterator[Result]:
    reply = next((each for each in reversed(history) if isinstance(each, AIMessage)), None)
    calls = {call["id"]: call for call in reply.tool_calls} if reply else {}
    for each in reversed(history):
        if not isinstance(each, ToolMessage):
            return
        if call := calls.get(each.tool_call_id):
            yield Result(call["name"], call["args"], each.text, each.status == "error")


def _told(request: ModelRequest[Any], memory: str) -> ModelRequest[Any]:
    if not memory:
        return request
    system = request.system_message or SystemMessage("")
    if isinstance(system.content, str):
        content: Any = f"{system.content}\n\n{memory}".strip()
    else:  # its blocks may carry marks for the provider's cache
        content = [*system.content, {"type": "text", "text": memory}]
    return request.override(system_message=system.model_copy(update={"content": content}))
