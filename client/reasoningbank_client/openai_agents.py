"""Memory for the OpenAI Agents SDK. It needs the extra `openai-agents`."""

import inspect
import json
from collections.abc import AsyncIterator, Iterable
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Any, Unpack

from agents import (
    Agent,
    ModelResponse,
    RunConfig,
    RunHooks,
    Runner,
    RunResult,
    RunResultStreaming,
    StreamEvent,
)
from agents.items import ToolCallOutputItem
from agents.models import get_default_model
from agents.run_config import CallModelData, ModelInputData, ToolErrorFormatterArgs

from reasoningbank_client.encoding import plain
from reasoningbank_client.turns import (
    PER_CONVERSATION,
    Adapter,
    Options,
    Result,
    Turn,
    described,
    failed_result,
    off_the_loop,
)

Item = dict[str, Any]


class ReasoningBankRunner:
    """Use it in place of `Runner`. Its calls also take `conversation`, `subject_id` and `task_id`."""

    def __init__(self, **options: Unpack[Options]) -> None:
        self._adapter = Adapter(**options)
        self.bank = self._adapter.bank

    async def run(self, starting_agent: Agent[Any], input: Any, **options: Any) -> RunResult:
        work = _Work(self._adapter, options)
        try:
            result = await Runner.run(starting_agent, input, **work.options)
        except BaseException as error:
            await work.afinish(getattr(error, "run_data", None), error)
            raise
        await work.afinish(result, None)
        return result

    def run_sync(self, starting_agent: Agent[Any], input: Any, **options: Any) -> RunResult:
        work = _Work(self._adapter, options)
        try:
            result = Runner.run_sync(starting_agent, input, **work.options)
        except BaseException as error:
            work.finish(getattr(error, "run_data", None), error)
            raise
        work.finish(result, None)
        return result

    def run_streamed(self, starting_agent: Agent[Any], input: Any, **options: Any) -> RunResultStreaming:
        """The run is recorded when `stream_events()` ends."""
        work = _Work(self._adapter, options)
        result = Runner.run_streamed(starting_agent, input, **work.options)
        stream_events: Any = result.stream_events

        async def recorded() -> AsyncIterator[StreamEvent]:
            try:
                async with aclosing(stream_events()) as events:
                    async for event in events:
                        yield event
            except BaseException as error:
                await work.afinish(result, error)
                raise
            await work.afinish(result, None)

        result.stream_events = recorded  # type: ignore[method-assign]
        return result


class _Work(RunHooks[Any]):
    """One call of the runner. It stands in front of the caller's own hooks, filter and error formatter."""

    def __init__(self, adapter: Adapter, options: dict[str, Any]) -> None:
        given = options.get("run_config") or {}
        self._adapter, self._hooks = adapter, options.get("hooks") or RunHooks()
        self._config = given if isinstance(given, RunConfig) else RunConfig(**given)
        self._metadata = {name: options.pop(name, None) for name in PER_CONVERSATION}
        session_id = getattr(options.get("session"), "session_id", None)
        self._conversation = options.pop("conversation", None) or session_id or self._config.group_id
        # If the provider keeps the history, a turn's input lacks it, and would replace the earlier turns.
        self._has_history = not (options.get("conversation_id") or options.get("previous_response_id"))
        self._turn: Turn | None = None
        self._items: list[Item] = []
        self._model: str | None = None
        for name in dir(RunHooks):
            if name.startswith("on_") and name != "on_llm_end":
                setattr(self, name, getattr(self._hooks, name))
        ours = replace(self._config, call_model_input_filter=self._tell, tool_error_formatter=self._note)
        self.options: dict[str, Any] = options | {"run_config": ours, "hooks": self}

    async def on_llm_end(self, context: Any, agent: Agent[Any], response: ModelResponse) -> None:
        self._items += plain(response.output)
        if self._turn:
            used = response.usage
            self._turn.past.spent.update(input_tokens=used.input_tokens, output_tokens=used.output_tokens)
        await self._hooks.on_llm_end(context, agent, response)

    def finish(self, ended: Any, error: BaseException | None) -> None:
        if not (turn := self._turn):
            return
        self._turn = None
        outputs = (item for item in getattr(ended, "new_items", ()) if isinstance(item, ToolCallOutputItem))
        self._answer(plain(item.to_input_item()) for item in outputs)
        errors = turn.past.errors
        messages = [
            failed_result(item["call_id"], errors[item["call_id"]])
            if _is_output(item) and item["call_id"] in errors
            else item
            for item in self._items
        ]
        if error and error.__cause__:  # a tool without an error function ends the run
            crashed = (
                id for id, call in self._open_calls().items() if f"tool {call.get('name')}" in str(error)
            )
            messages += [failed_result(id, described(error.__cause__)) for id in crashed]
        usage = {name: turn.past.spent[name] for name in ("input_tokens", "output_tokens")}
        turn.finish(messages, error, model=self._model, usage=usage if turn.past.is_whole else None)

    async def afinish(self, ended: Any, error: BaseException | None) -> None:
        await off_the_loop(lambda: self.finish(ended, error))

    async def _tell(self, data: CallModelData[Any]) -> ModelInputData:
        items = plain(data.model_data.input)
        turn = self._turn = self._turn or self._begin(items)
        results = [_result(call, output, turn.past.errors) for call, output in self._answer(items)]
        model = self._config.model or data.agent.model or get_default_model()
        self._model = str(getattr(model, "model", model if isinstance(model, str) else "")) or None
        memory = await off_the_loop(lambda: turn.prompt(results))
        theirs = self._config.call_model_input_filter
        told: ModelInputData = await _settled(theirs(data)) if theirs else data.model_data
        return replace(told, instructions="\n\n".join(filter(None, [told.instructions, memory])) or None)

    async def _note(self, failure: ToolErrorFormatterArgs[Any]) -> Any:
        """The SDK hides an exception's text from the model and the history. Only the record gets it."""
        if failure.error and self._turn:
            self._turn.past.errors[failure.call_id] = described(failure.error)
        theirs = self._config.tool_error_formatter
        return await _settled(theirs(failure)) if theirs else None

    def _begin(self, items: list[Item]) -> Turn:
        requests = [_text(item.get("content")) for item in items if _is_request(item)]
        turn = Turn(
            self._adapter,
            requests,
            conversation=self._conversation,
            opening=requests[0] if self._conversation and self._has_history and requests else None,
            is_first=not any(item.get("role") == "assistant" or "call_id" in item for item in items),
            metadata=self._metadata,
        )
        self._items = turn.own(items, _is_request)
        return turn

    def _open_calls(self) -> dict[str, Item]:
        calls: dict[str, Item] = {}
        for item in self._items:
            if _is_output(item):
                calls.pop(item["call_id"], None)
            elif item.get("call_id"):
                calls[item["call_id"]] = item
        return calls

    def _answer(self, items: Iterable[Item]) -> list[tuple[Item, Item]]:
        """Keep the outputs that answer open calls, and return each with its call."""
        outputs = {item["call_id"]: item for item in items if _is_output(item)}
        pairs = [(call, outputs[id]) for id, call in self._open_calls().items() if id in outputs]
        self._items += [output for _, output in pairs]
        return pairs


def _is_request(item: Item) -> bool:
    return item.get("role") == "user"


def _is_output(item: Item) -> bool:
    return str(item.get("type")).endswith("_output") and "call_id" in item


def _result(call: Item, output: Item, errors: dict[str, str]) -> Result:
    arguments = None
    with suppress(ValueError, TypeError):
        arguments = json.loads(call.get("arguments", ""))
    error = errors.get(call["call_id"])
    name = call.get("name") or call["type"]
    return Result(name, arguments, error or _text(output.get("output")), bool(error))


def _text(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
    return content if isinstance(content, str) else ""


async def _settled(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value
