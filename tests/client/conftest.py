import asyncio
import secrets

import pytest
from reasoningbank_client import AsyncReasoningBank, ReasoningBank

from tests.client.shop_model import ShopModel
from tests.client.support import LiveBank, Relay, serving


@pytest.fixture(scope="session")
def live(server):
    return LiveBank(server)


@pytest.fixture
def domain():
    """Keeps a test's lessons and runs apart in the shared bank."""
    return f"d{secrets.token_hex(4)}"


@pytest.fixture
def trusted_feedback(live):
    live.http.patch("/bank", json={"review_feedback": False}).raise_for_status()
    yield
    live.http.patch("/bank", json={"review_feedback": True}).raise_for_status()


@pytest.fixture
def relay(live):
    relay = Relay(live)
    with serving(relay) as relay.url:
        yield relay
        relay.ended.set()


@pytest.fixture
def memory(live, relay, tmp_path):
    with ReasoningBank(relay.url, live.keys["agent"], timeout=60, spool=tmp_path) as client:
        yield client


class Awaited:
    """The async client, called like the blocking one."""

    def __init__(self, client, runner):
        self.client, self.runner = client, runner

    def __getattr__(self, name):
        return lambda *given, **options: self.runner.run(getattr(self.client, name)(*given, **options))


@pytest.fixture(params=["sync", "async"])
def either(request, live, relay, tmp_path):
    if request.param == "sync":
        yield request.getfixturevalue("memory")
        return
    with asyncio.Runner() as runner:
        client = Awaited(
            AsyncReasoningBank(relay.url, live.keys["agent"], timeout=60, spool=tmp_path), runner
        )
        yield client
        client.aclose()


@pytest.fixture(autouse=True)
def default_spool(monkeypatch, tmp_path):
    monkeypatch.setenv("REASONINGBANK_SPOOL", str(tmp_path))


@pytest.fixture
def model():
    model = ShopModel()
    with serving(model) as model.url:
        yield model
