"""The undisturbed bank. It lives in this process, on services of its own that nothing kills."""

import threading
from collections.abc import Sequence

import httpx
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.utils import timezone

from benchmarks.drill.traffic import THINGS, Agent, Story, leaver
from memories.access.actors import Actor
from memories.access.banks import configure, create_bank
from memories.access.keys import create_key
from memories.embedding import spaces
from memories.models import Memory, Mining
from memories.pipeline import workers
from reasoningbank.database import schema

URL = "http://127.0.0.1"


def _client() -> httpx.Client:
    return httpx.Client(transport=httpx.WSGITransport(get_wsgi_application()), trust_env=False)


def set_up(stories: Sequence[Story]) -> str:
    """Make a bank with a lesson for each domain and thing, to be retrieved and credited. Returns a key."""
    schema.bring_up_to_date()
    spaces.prepare()
    operator = Actor.operator(create_bank("drill"))
    configure(operator, {"relevance_floor": 0})
    token = create_key(operator, role="admin")[1]
    headers = {"Authorization": f"Bearer {token}"}
    with _client() as client:
        for domain in sorted({story.domain for story in stories}):
            for thing in THINGS:
                lesson = {
                    "title": f"Read the new address back before updating the {thing}",
                    "content": f"Customers mistype postcodes, and a wrong one on the {thing} is costly.",
                    "domain": domain,
                    "tags": [f"given-{thing}"],
                }
                client.post(f"{URL}/api/v1/memories", json=lesson, headers=headers).raise_for_status()
    Memory.objects.update(pinned=True)
    schema.disconnect()
    return token


def live_through(stories: Sequence[Story], token: str, stop: threading.Event) -> None:
    """One conversation at a time, each digested before the next."""
    with _client() as client:
        agent = Agent(client, [URL], token)
        for story in stories:
            if stop.is_set():
                break
            if leaver(story.wave - 1) not in agent.erased:
                agent.erase(story.wave - 1)
            agent.tell(story)
            while workers.work(seconds=60):
                pass
    Mining.objects.update(due_at=timezone.now())
    workers.work(seconds=600)
    connection.close()
