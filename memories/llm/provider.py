"""Calling OpenAI and Anthropic APIs, and classifying their errors. Slow to import.

Requests carry no temperature, tools or JSON mode, since each is refused by some model or server.
SDK retries are off. The job retries instead, so the wait is visible and every call is counted.
"""

import asyncio
import logging
import re
import threading
from functools import cache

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

from memories.llm.prompting import Prompt
from memories.llm.replies import BadReply, Completion, Outage, TooLong
from memories.rules.redaction import redact
from memories.rules.text import shorten

log = logging.getLogger(__name__)

# "Too long" errors that pydantic-ai does not recognise. One is a 429 that waiting cannot fix: a single
# request above the account's tokens-per-minute limit.
_TOO_LONG = re.compile(
    r"context[ _](length|limit|size|window)|request too large|too many tokens|max_tokens(:| is too large)",
    re.IGNORECASE,
)
_WAITS: list[tuple[type[Exception], str]] = [
    (errors.ModelQuotaExceededError, "The LLM account's credit or quota is spent"),
    (errors.ModelAuthenticationError, "The LLM refused the key: check REASONINGBANK_LLM_API_KEY"),
    (errors.ModelNotFoundError, "The LLM was not found: check REASONINGBANK_LLM and its base URL"),
    (errors.ModelRateLimitError, "The LLM's rate limit is reached"),
    (errors.ModelTimeoutError, "The LLM did not answer in time"),
    (errors.ModelConnectionError, "The LLM cannot be reached"),
]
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
    except (errors.UnexpectedModelBehavior, ValueError):
        return Completion("")  # a 200 with no message in it, which may have been billed
    except errors.ModelAPIError as error:
        if not new_limit and re.search(r"use .?max_completion_tokens", str(error.body), re.IGNORECASE):
            _wants_new_limit.add((name, url))
            return complete(prompt, reply_tokens)
        raise _meaning(error) from None


async def _request(model: Model, prompt: Prompt, reply_tokens: int) -> Completion:
    response = await model_request(
        model,
        [ModelRequest([SystemPromptPart(prompt.system), UserPromptPart(prompt.user)])],
        model_settings={"max_tokens": reply_tokens, "timeout": settings.LLM_TIMEOUT_SECONDS},
    )
    usage = response.usage
    return Completion(
        response.text or "", response.finish_reason == "length", usage.input_tokens, usage.output_tokens
    )


def _meaning(error: errors.ModelAPIError) -> Exception:
    status = error.status_code if isinstance(error, errors.ModelHTTPError) else None
    said = str(error.body or error)
    said = shorten(redact(said.replace(settings.LLM_API_KEY, "…") if settings.LLM_API_KEY else said), 300)
    overflow = "request too large" in said.lower() if status == 429 else _TOO_LONG.search(said)
    if overflow or status == 413 or isinstance(error, errors.ModelContextWindowExceededError):
        return TooLong(f"The request is too long for the LLM, however it is trimmed: {said}")
    reason = next((reason for kind, reason in _WAITS if isinstance(error, kind)), None)
    if not reason and status in (400, 403, 422):
        return BadReply(f"The LLM refused the request (HTTP {status}): {said}")
    log.warning("The LLM call failed (HTTP %s): %s", status, BadReply(said))  # `said` may quote the run
    return Outage(
        f"{reason or 'The LLM is unavailable'}{f' (HTTP {status})' if status else ''}.", error.retry_after
    )


@cache
def _model(name: str, url: str, key: str, new_limit: bool) -> Model:
    """Build the client. Without a base URL, the SDKs would read other programs' environment variables."""
    provider, _, model = name.partition(":")
    if provider == "anthropic":
        url = url.rstrip("/").removesuffix("/v1") or "https://api.anthropic.com"
        anthropic = AsyncAnthropic(api_key=key, base_url=url, max_retries=0)
        return AnthropicModel(model, provider=AnthropicProvider(anthropic_client=anthropic))
    openai = AsyncOpenAI(api_key=key, base_url=url or "https://api.openai.com/v1", max_retries=0)
    # pydantic-ai would cut think tags out anywhere, even from a lesson that is about them.
    profile = OpenAIModelProfile(
        thinking_tags=("<\0>", "</\0>"), openai_chat_supports_max_completion_tokens=new_limit
    )
    return OpenAIChatModel(model, provider=OpenAIProvider(openai_client=openai), profile=profile)


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """One loop for the life of the process, since the clients' connections belong to it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="llm", daemon=True).start()
    return loop
