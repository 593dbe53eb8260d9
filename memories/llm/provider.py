"""Calling OpenAI and Anthropic APIs, and classifying their errors. Slow to import.

Requests carry no temperature, tools or JSON mode, since each is refused by some model or server.
SDK retries are off. The job retries instead, so the wait is visible and every call is counted.
"""

import asyncio
import logging
import re
import threading
from functools import cache
from typing import Any, cast
from urllib.parse import parse_qsl

from anthropic import AsyncAnthropic
from django.conf import settings
from openai import AsyncOpenAI
from pydantic_ai import exceptions as errors
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelRequest, SystemPromptPart, UserPromptPart
from pydantic_ai.models import Model
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.settings import ModelSettings

from memories.llm.prompting import Prompt
from memories.llm.replies import BadReply, Completion, Outage, TooLong
from memories.rules.redaction import redact
from memories.rules.text import shorten

log = logging.getLogger(__name__)

# pydantic-ai classes an error by the API that it called, so it misses what other providers say through a
# compatible one. These patterns add that. One "too long" is a 429 that waiting cannot fix: a single request
# above the account's tokens-per-minute limit.
_TOO_LONG = re.compile(
    r"context[ _](length|limit|size|window)|request too large|too many tokens|number of tokens allowed"
    r"|(input|prompt) is too long|maximum model length|max_tokens(:| must be at least)"
    r"|_tokens'? is too large",
    re.IGNORECASE,
)
_SENT_AS_A_400: dict[str, type[Exception]] = {
    r"API_KEY_INVALID|API key (not valid|expired)|pass a valid API key": errors.ModelAuthenticationError,
    r"invalid model name|not a valid model": errors.ModelNotFoundError,
    r"API usage limits": errors.ModelQuotaExceededError,
    r"rate_limit_(exceeded|error)|overloaded_error": errors.ModelRateLimitError,
}
_CAP_SPENT = re.compile(r"max_tokens or model output limit was reached", re.IGNORECASE)
_WAITS: list[tuple[type[Exception], str]] = [
    (errors.ModelQuotaExceededError, "The LLM account's credit or quota is spent"),
    (errors.ModelAuthenticationError, "The LLM refused the key: check REASONINGBANK_LLM_API_KEY"),
    (errors.ModelNotFoundError, "The LLM was not found: check REASONINGBANK_LLM and its base URL"),
    (errors.ModelRateLimitError, "The LLM's rate limit is reached"),
    (errors.ModelTimeoutError, "The LLM did not answer in time"),
    (errors.ModelConnectionError, "The LLM cannot be reached"),
]
_BY_STATUS: dict[int, Any] = {
    401: errors.ModelAuthenticationError,
    402: errors.ModelQuotaExceededError,
    429: errors.ModelRateLimitError,
}
# The (model, URL) pairs that asked for `max_completion_tokens`, as OpenAI's newer models do even behind a
# gateway. Most compatible servers only know `max_tokens`.
_wants_new_limit: set[tuple[str, str]] = set()


def complete(prompt: Prompt, reply_tokens: int) -> Completion:
    """Send the prompt and return the reply. Raises Outage, TooLong or BadReply."""
    name, url, key = settings.LLM, settings.LLM_BASE_URL, settings.LLM_API_KEY
    if not (key or url):
        raise Outage("The LLM has no key: set REASONINGBANK_LLM_API_KEY.")
    new_limit = not url or (name, url) in _wants_new_limit
    model = _model(name, url, key or "none", new_limit)
    request = asyncio.wait_for(_request(model, prompt, reply_tokens), settings.LLM_TIMEOUT_SECONDS)
    try:
        return asyncio.run_coroutine_threadsafe(request, _loop()).result()
    except TimeoutError:
        raise Outage("The LLM did not answer in time.") from None
    except (errors.UnexpectedModelBehavior, ValueError) as error:
        if reported := _error_in_a_200(error):
            raise _meaning(reported) from None
        return Completion("")  # a 200 with no message in it, which may have been billed
    except errors.ModelAPIError as error:
        if not new_limit and re.search(r"use .?max_completion_tokens", str(error.body), re.IGNORECASE):
            _wants_new_limit.add((name, url))
            return complete(prompt, reply_tokens)
        if _CAP_SPENT.search(str(error.body)):
            return Completion("", cut_off=True, output_tokens=reply_tokens)
        raise _meaning(error) from None


async def _request(model: Model, prompt: Prompt, reply_tokens: int) -> Completion:
    options: dict[str, Any] = {"max_tokens": reply_tokens, "timeout": settings.LLM_TIMEOUT_SECONDS}
    if (effort := settings.LLM_EFFORT) != "default":
        # pydantic-ai drops `thinking` for a model that it does not know, as most on compatible servers are.
        is_openai = isinstance(model, OpenAIChatModel)
        options |= (
            {"openai_reasoning_effort": effort} if is_openai else {"thinking": effort != "none" and effort}
        )
    response = await model_request(
        model,
        [ModelRequest([SystemPromptPart(prompt.system), UserPromptPart(prompt.user)])],
        model_settings=cast(ModelSettings, options),
    )
    refusal = (response.provider_details or {}).get("refusal") or "a content filter stopped it."
    return Completion(
        response.text or "",
        cut_off=response.finish_reason == "length",
        input_tokens=response.usage.input_tokens,
        output_tokens=response.usage.output_tokens,
        refusal=_quoted(refusal) if response.finish_reason == "content_filter" else "",
    )


def _error_in_a_200(error: Exception) -> errors.ModelHTTPError | None:
    """Return the error that a gateway sent in place of a message, with the status that it names."""
    body = getattr(error, "body", None)
    if not isinstance(body, dict) or not (said := body.get("error")):
        return None
    code = str(said.get("code") if isinstance(said, dict) else "")
    status = int(code) if re.fullmatch(r"[45]\d\d", code) else 400
    return errors.ModelHTTPError.for_category(
        _BY_STATUS.get(status), status_code=status, model_name="", body=said
    )


def _meaning(error: errors.ModelAPIError) -> Exception:
    status = error.status_code if isinstance(error, errors.ModelHTTPError) else None
    whole = str(error.body or error)
    said = _quoted(whole)
    overflow = "request too large" in whole.lower() if status == 429 else _TOO_LONG.search(whole)
    if overflow or status == 413 or isinstance(error, errors.ModelContextWindowExceededError):
        advice = " Try a lower REASONINGBANK_LLM_REPLY_TOKENS." if settings.LLM_REPLY_TOKENS else ""
        return TooLong(f"The request is too long for the LLM, however it is trimmed: {said}{advice}")
    told = (kind for text, kind in _SENT_AS_A_400.items() if status == 400 and re.search(text, whole, re.I))
    kind = next(told, type(error))
    reason = next((reason for waits_on, reason in _WAITS if issubclass(kind, waits_on)), None)
    if not reason and status in (400, 403, 422):
        return BadReply(f"The LLM refused the request (HTTP {status}): {said}")
    told_to_people = f"{reason or 'The LLM is unavailable'}{f' (HTTP {status})' if status else ''}."
    log.warning(told_to_people)  # not the provider's words, which may quote the run
    return Outage(told_to_people, error.retry_after)


def _quoted(said: str) -> str:
    return shorten(redact(said.replace(settings.LLM_API_KEY, "…") if settings.LLM_API_KEY else said), 300)


@cache
def _model(name: str, url: str, key: str, new_limit: bool) -> Model:
    """Build the client. Without a base URL, the SDKs would read other programs' environment variables."""
    provider, _, model = name.partition(":")
    url, _, query = url.partition("?")  # the SDKs would put their paths after Azure's `?api-version=`
    options: dict[str, Any] = {"api_key": key, "max_retries": 0, "default_query": dict(parse_qsl(query))}
    if provider == "anthropic":
        url = url.rstrip("/").removesuffix("/v1") or "https://api.anthropic.com"
        anthropic = AsyncAnthropic(base_url=url, **options)
        return AnthropicModel(model, provider=AnthropicProvider(anthropic_client=anthropic))
    openai = AsyncOpenAI(base_url=url or "https://api.openai.com/v1", **options)
    profile = OpenAIModelProfile(
        thinking_tags=("<\0>", "</\0>"),  # or it would cut them out anywhere, even from a lesson about them
        openai_chat_supports_max_completion_tokens=new_limit,
        openai_chat_completion_tokens_omit_reasoning=True,  # count thinking that only `total_tokens` has
    )
    return OpenAIChatModel(model, provider=OpenAIProvider(openai_client=openai), profile=profile)


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """One loop for the life of the process, since the clients' connections belong to it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="llm", daemon=True).start()
    return loop
