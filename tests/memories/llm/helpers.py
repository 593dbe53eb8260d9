from datetime import timedelta

from django.db.models import F

from memories.models import LlmCall, Trajectory
from tests.fixtures import drain
from tests.harness.llm import LESSON

GUARDRAIL = {
    "title": "Never tell the customer that a refund went through before the ledger shows it",
    "context": "When closing a support conversation about money",
    "content": "Read the ledger entry back first; a pending transfer can still bounce.",
}


def later(seconds=30):
    """Let pauses run out, and do what is then due."""
    Trajectory.objects.update(due_at=F("due_at") - timedelta(seconds=seconds))
    LlmCall.objects.update(paused_until=F("paused_until") - timedelta(seconds=seconds))
    drain()


def fresh(api, run):
    return api.get(f"/trajectories/{run['id']}")


def memories(api):
    return api.get("/memories")["items"]


def titles(api):
    return [memory["title"] for memory in memories(api)]


def lessons(*changes):
    return {"lessons": [LESSON | change for change in changes]}
