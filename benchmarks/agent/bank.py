"""A new bank on a running server, used as its owner would: through the commands, the API and the client."""

import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import click
import httpx
from reasoningbank_client import ReasoningBank, Run

from benchmarks.agent.loop import Problem
from benchmarks.scratch import running, scratch_home, serving


@contextmanager
def fresh_server(**settings: str) -> Iterator[str]:
    """The address of a `serve` with a home of its own, and these REASONINGBANK_ settings."""
    with (
        scratch_home(**{f"REASONINGBANK_{name}": value for name, value in settings.items()}),
        serving() as url,
    ):
        yield url


class Bank:
    def __init__(self, url: str) -> None:
        name = uuid.uuid4().hex
        _command("bank", "create", name)
        key = _command("key", "create", "--bank", name, "--role", "admin")
        self.client = ReasoningBank(url, key, timeout=60)
        self.api = httpx.Client(base_url=f"{url}/api/v1", headers={"Authorization": f"Bearer {key}"})

    def configure(self, **settings: Any) -> None:
        self.api.patch("/bank", json=settings).raise_for_status()

    def learn(self, runs: Iterable[tuple[Problem, Run]]) -> "Bank":
        for problem, run in runs:
            self.client.record(
                run.messages,
                task=problem.text,
                task_id=problem.id,
                domain=problem.domain,
                outcome=run.outcome,
                solution=run.solution,
            )
        while self.client.stats().pending_trajectories:
            time.sleep(1)
        consolidation = self.client.consolidate(wait=0)
        while self.api.get(f"/consolidations/{consolidation.id}").json()["status"] not in ("done", "failed"):
            time.sleep(1)
        for lesson in self.api.get("/memories", params={"status": "active", "limit": 500}).json()["items"]:
            click.echo(f"Learned in {lesson['domain']}: {lesson['content']!r}", err=True)
        return self


def _command(*arguments: str) -> str:
    with running(*arguments) as process:
        return process.communicate()[0].strip()
