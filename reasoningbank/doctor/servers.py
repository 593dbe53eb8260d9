"""Checks of the other servers that the settings name."""

import httpx
from django.conf import settings
from redis import Redis, RedisError

from memories.errors import Unavailable
from reasoningbank.doctor import Finding

PATIENCE_SECONDS = 5


def redis() -> Finding:
    timeouts = {"socket_timeout": PATIENCE_SECONDS, "socket_connect_timeout": PATIENCE_SECONDS}
    try:
        with Redis.from_url(settings.REDIS_URL, **timeouts) as client:
            client.ping()
    except RedisError as error:
        embedded = f"read {settings.HOME}/logs/redis.log"
        remedy = embedded if settings.EMBEDDED_REDIS else "check REASONINGBANK_REDIS_URL and its server"
        return Finding("fail", f"Unreachable ({str(error).rstrip('.')}), so background work waits: {remedy}.")
    return Finding("ok", "It answers.")


def llm() -> Finding:
    """Check the LLM's server and key by listing its models, which costs no tokens."""
    if not settings.LLM:
        return Finding("ok", "None is set, so rules judge and distill.")
    if not (settings.LLM_API_KEY or settings.LLM_BASE_URL):
        return Finding("fail", f"{settings.LLM} has no key: set REASONINGBANK_LLM_API_KEY.")
    try:
        status = _list_models().status_code
    except httpx.HTTPError as error:
        return Finding("fail", f"Unreachable ({type(error).__name__}): check REASONINGBANK_LLM_BASE_URL.")
    if status == 401:
        return Finding("fail", "The server refused the key: check REASONINGBANK_LLM_API_KEY.")
    if status != 200:
        return Finding("warn", f"Its list of models gave HTTP {status}: see under Activity if calls work.")
    return Finding("ok", f"The server of {settings.LLM} accepts the key. The model itself was not called.")


def identity_provider() -> Finding:
    from reasoningbank.sso.provider import discover

    try:
        discover()
    except Unavailable as outage:
        return Finding("fail", f"{outage} Check REASONINGBANK_OIDC_ISSUER.")
    return Finding("ok", f"{settings.OIDC_ISSUER} answers.")


def _list_models() -> httpx.Response:
    base, key = settings.LLM_BASE_URL.rstrip("/"), settings.LLM_API_KEY or "none"
    if settings.LLM.startswith("anthropic:"):
        url = f"{base.removesuffix('/v1') or 'https://api.anthropic.com'}/v1/models"
        headers = {"x-api-key": key, "anthropic-version": "2023-06-01"}
    else:
        url, headers = f"{base or 'https://api.openai.com/v1'}/models", {"Authorization": f"Bearer {key}"}
    return httpx.get(url, headers=headers, timeout=PATIENCE_SECONDS)
