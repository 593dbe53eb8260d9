"""Memory for a Pydantic AI agent. It needs the extra `pydantic-ai`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self, Unpack

from pydantic_ai import AgentRunResult, RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.capabilities.abstract import WrapRunHandler
from pydantic_ai.messages import (
    InstructionPart,
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelResponse,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestContext

from reasoningbank_client.turns import Adapter, Options, Result, Turn, described, failed_result, off_the_loop


class ReasoningBankCapability(AbstractCapability[Any]):
    """Pass it to `Agent` in `capabilities`."""

    def __init__(self, **options: Unpack[Options]) -> None:
        self._adapter = Adapter(**options)
        self.bank = self._adapter.bank
        self._turn: Turn | None = None
        self._messages: Sequence[ModelMessage] = ()
        self._raised: dict[str, str] = {}

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        own = copy(self)
        own._raised = {}
        return own

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        turn, results = self._follow(ctx), list(_latest_results(ctx.messages))
        if memory := await off_the_loop(lambda: turn.prompt(results)):
            given = request_context.model_request_parameters
            parts = [*(given.instruction_parts or ()), InstructionPart(memory, dynamic=True)]
            request_context.model_request_parameters = replace(given, instruction_parts=parts)
        return request_context

    async def on_tool_execute_error(
        self, ctx: RunContext[Any], *, call: ToolCallPart, error: Exception, **_: Any
    ) -> Any:
        self._follow(ctx)  # after an approval, a tool runs before any model
        self._raised[call.tool_call_id] = described(error)
        raise error

    async def wrap_run(self, ctx: RunContext[Any], *, handler: WrapRunHandler) -> AgentRunResult[Any]:
        try:
            result = await handler()
        except BaseException as error:
            await self._finish(self._messages, error)
            raise
        await self._finish(result.all_messages(), None)
        return result

    def _follow(self, ctx: RunContext[Any]) -> Turn:
        self._messages = ctx.messages
        if not self._turn:
            requests = [
                _text(p) for each in ctx.messages for p in each.parts if isinstance(p, UserPromptPart)
            ]
            self._turn = Turn(
                self._adapter,
                requests,
                conversation=ctx.conversation_id,
                opening=next(iter(requests), None),
                is_first=not any(isinstance(each, ModelResponse) for each in ctx.messages),
                metadata=ctx.metadata,
            )
        return self._turn

    async def _finish(self, history: Sequence[ModelMessage], error: BaseException | None) -> None:
        if not (turn := self._turn):
            return
        history = turn.own(history, lambda each: any(isinstance(p, UserPromptPart) for p in each.parts))
        answered = {p.tool_call_id for each in history for p in each.parts if isinstance(p, ToolReturnPart)}
        messages = ModelMessagesTypeAdapter.dump_python(list(history), mode="json", fallback=str)
        messages += [failed_result(id, text) for id, text in self._raised.items() if id not in answered]
        model, usage = None, Counter[str]()
        for reply in (each for each in history if isinstance(each, ModelResponse)):
            model = reply.model_name or model
            usage.update(input_tokens=reply.usage.input_tokens, output_tokens=reply.usage.output_tokens)
        await off_the_loop(lambda: turn.finish(messages, error, model=model, usage=usage))


def _text(part: UserPromptPart) -> str:
    pieces = [part.content] if isinstance(part.content, str) else part.content
    return "\n".join(piece for piece in pieces if isinstance(piece, str))


def _latest_results(history: Sequence[ModelMessage]) -> Iterator[Result]:
    reply = next((each for each in reversed(history) if isinstance(each, ModelResponse)), None)
    calls = {call.tool_call_id: call for call in reply.tool_calls} if reply else {}
    for part in history[-1].parts if history else ():
        if isinstance(part, ToolReturnPart) and (call := calls.get(part.tool_call_id)):
            text = part.content if isinstance(part.content, str) else part.model_response_str()
            failed = part.outcome in ("failed", "retried")
            yield Result(part.tool_name, call.args_as_dict(), text, failed)
