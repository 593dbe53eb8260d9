import socket
from contextlib import suppress
from uuid import uuid4

import pytest
from django.conf import settings
from django.test import RequestFactory

from memories.access import rate_limit
from memories.api.base import POLLING
from memories.errors import RateLimited
from reasoningbank.mcp.gate import _admit as admit_to_mcp
from tests.harness.server import eventually


@pytest.fixture(autouse=True)
def patient(monkeypatch, services):
    """A busy machine must not look like a Redis that hangs."""
    monkeypatch.setattr(rate_limit, "PATIENCE_SECONDS", 30)
    monkeypatch.setattr(rate_limit, "limiter", rate_limit.Limiter(settings.REDIS_URL))


def admitted(limiters, key, *, limit, requests):
    count = 0
    for number in range(requests):
        with suppress(RateLimited):
            limiters[number % len(limiters)].admit(key, limit=limit)
            count += 1
    return count


def test_the_api_otlp_and_mcp_share_one_keys_limit(agent, admin, settings):
    settings.RATE_LIMIT = 5
    mcp = RequestFactory().post("/mcp", headers={"Authorization": f"Bearer {agent.token}"})
    for _ in range(3):
        agent.get("/stats")
    admit_to_mcp(mcp)
    assert agent.client.post("/v1/traces", {}, "application/json").status_code == 200

    refused = agent.client.get("/api/v1/stats")
    assert (refused.status_code, refused.json()["code"]) == (429, "rate_limited")
    assert 5 < int(refused["Retry-After"]) <= 60
    assert agent.client.post("/v1/traces", {}, "application/json").status_code == 429
    with pytest.raises(RateLimited):
        admit_to_mcp(mcp)
    admin.get("/stats")


def test_the_servers_own_polling_is_not_counted(agent, settings):
    settings.RATE_LIMIT = 1
    assert agent.client.get("/api/v1/stats", **{"asgi.scope": {POLLING: True}}).status_code == 200
    agent.get("/stats")


def test_a_small_limit_is_exact_across_processes():
    limiters = [rate_limit.Limiter(settings.REDIS_URL) for _ in range(3)]
    assert admitted(limiters, uuid4(), limit=5, requests=20) == 5


def test_a_large_limit_is_shared_in_blocks():
    limiters, key = [rate_limit.Limiter(settings.REDIS_URL) for _ in range(2)], uuid4()
    assert admitted(limiters, key, limit=60_000, requests=59_900) == 59_900
    eventually(lambda: admitted(limiters, key, limit=60_000, requests=200) == 0)


def test_a_key_is_served_again_after_its_minute(monkeypatch):
    monkeypatch.setattr(rate_limit, "WINDOW_SECONDS", 0.3)
    key = uuid4()
    eventually(lambda: admitted([rate_limit.limiter], key, limit=1, requests=2) < 2)
    eventually(lambda: admitted([rate_limit.limiter], key, limit=1, requests=1))


@pytest.mark.parametrize("hangs", [False, True])
def test_requests_are_served_while_redis_is_down_and_only_one_waits(monkeypatch, hangs):
    monkeypatch.setattr(rate_limit, "PATIENCE_SECONDS", 0.01)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if hangs:
            silent.listen()
        limiter, key = rate_limit.Limiter(f"redis://127.0.0.1:{silent.getsockname()[1]}"), uuid4()
        limiter.admit(key, limit=5)
        monkeypatch.setattr(limiter._redis, "pipeline", lambda: pytest.fail("A second request waited."))
        assert admitted([limiter], key, limit=5, requests=50) == 50
