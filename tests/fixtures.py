"""A bank, keys of each role, an outsider, and a way to let the workers catch up."""

import json

import pytest
from django.test import Client
from django.utils import timezone

from memories.access.actors import Actor
from memories.access.banks import create_bank
from memories.access.keys import create_key
from memories.embedding import spaces
from memories.models import Mining
from memories.pipeline import workers


class Api:
    """Calls /api/v1 with one key. A call checks the status (any success, unless told) and gives JSON."""

    def __init__(self, bank, role):
        self.bank = bank
        self.key, self.token = create_key(Actor.operator(bank), role=role)
        self.client = Client(headers={"Authorization": f"Bearer {self.token}"})

    def call(self, method, path, body=None, *, expect=None, **query):
        data = "" if body is None else json.dumps(body)
        response = self.client.generic(method, f"/api/v1{path}", data, "application/json", query_params=query)
        assert response.status_code in ([expect] if expect else range(200, 300)), response.content
        return response.json() if response.content else None

    def get(self, path, **options):
        return self.call("GET", path, **options)

    def post(self, path, body=None, **options):
        return self.call("POST", path, body, **options)

    def put(self, path, body, **options):
        return self.call("PUT", path, body, **options)

    def patch(self, path, body, **options):
        return self.call("PATCH", path, body, **options)

    def delete(self, path, **options):
        return self.call("DELETE", path, **options)

    def add(self, title, content=None, **fields):
        return self.post("/memories", {"title": title, "content": content or title, **fields})

    def memory(self, memory):
        return self.get(f"/memories/{memory['id']}")

    def retrieve(self, query, **fields):
        return self.post("/retrieve", {"query": query, **fields})

    def titles(self, query, **fields):
        return [memory["title"] for memory in self.retrieve(query, **fields)["memories"]]

    def record(self, messages, **fields):
        """Report a run, and give it back digested."""
        run = self.post("/trajectories", {"messages": messages, **fields})
        drain()
        return self.get(f"/trajectories/{run['id']}")

    def consolidate(self):
        run = self.post("/consolidations")
        drain()
        return self.get(f"/consolidations/{run['id']}")


def drain():
    """Do what the workers would, in this process."""
    while workers.work(seconds=60):
        pass


def mine():
    """The same, without letting a domain rest between two searches for patterns."""
    drain()
    Mining.objects.update(due_at=timezone.now())
    drain()


def chat(task, *calls, reply="Done."):
    """OpenAI chat messages. Each call is (tool, arguments, result)."""
    messages = [{"role": "user", "content": task}]
    for number, (tool, arguments, result) in enumerate(calls):
        call = {"id": f"c{number}", "function": {"name": tool, "arguments": json.dumps(arguments)}}
        messages.append({"role": "assistant", "content": None, "tool_calls": [{"type": "function", **call}]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    return [*messages, {"role": "assistant", "content": reply}]


@pytest.fixture(scope="session")
def embedder(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock():
        spaces.prepare()


@pytest.fixture
def bank(db, embedder):
    return create_bank("acme")


@pytest.fixture
def admin(bank):
    return Api(bank, "admin")


@pytest.fixture
def agent(bank):
    return Api(bank, "agent")


@pytest.fixture
def reader(bank):
    return Api(bank, "read")


@pytest.fixture
def outsider(db, embedder):
    return Api(create_bank("elsewhere"), "admin")
