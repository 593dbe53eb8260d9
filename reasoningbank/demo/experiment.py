"""Gives the agents their tasks, reports each run to the bank, and keeps the score."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from random import Random

from reasoningbank.demo.agent import Conversation, work
from reasoningbank.demo.api import Api
from reasoningbank.demo.service import Service
from reasoningbank.demo.tasks import Task, draw_task

AGENTS = ("ada", "basil", "cleo", "dev")
# Runs are backdated over this period, to fill the dashboard's charts.
PERIOD = timedelta(days=14)
CALL_MS = 700


@dataclass(frozen=True)
class Run:
    name: str
    agent: str
    task: Task
    talk: Conversation
    succeeded: bool
    held_out: bool

    @property
    def outcome(self) -> str:
        return "success" if self.succeeded else "failure"


@dataclass(frozen=True)
class Simulation:
    api: Api
    seed: int
    with_memory: bool
    llm_agent: Callable[..., Conversation] | None = None
    """Takes the place of the scripted agents."""

    def chance(self, purpose: str) -> Random:
        """A separate random stream per purpose, so that its draws do not depend on earlier ones."""
        return Random(f"{self.seed}:{purpose}")

    def attempt(self, name: str, task: Task, *, by: str, measured: bool) -> Run:
        """Have an agent try the task. Only a `measured` attempt has a task id, and so counts in the lift."""
        asker = {
            "domain": task.domain,
            "agent": by,
            "external_id": name,
            "task_id": name if measured else None,
            # No lesson fits in one token, so `--without-memory` retrievals are real and come back empty.
            "max_tokens": None if self.with_memory else 1,
        }
        receipts = []

        def recall(query: str, trigger: str) -> str:
            receipts.append(self.api.post("/retrieve", query=query, trigger=trigger, **asker))
            return str(receipts[-1]["prompt"])

        service = Service(self.chance(f"service:{name}"))
        agent = self.llm_agent or partial(work, chance=self.chance(f"agent:{name}"))
        talk = agent(task, tools=service.call, recall=recall)
        succeeded = all(step.tool in service.done for step in task.steps)
        return Run(name, by, task, talk, succeeded, held_out=receipts[0]["holdout"])

    def record(self, run: Run, **fields: object) -> str:
        """Send a run, and return the path at which its progress can be read."""
        stored = self.api.post(
            "/trajectories",
            messages=run.talk.messages,
            external_id=run.name,
            domain=run.task.domain,
            agent=run.agent,
            duration_ms=run.talk.calls * CALL_MS,
            **fields,
        )
        return f"/trajectories/{stored['id']}"


def run_tasks(simulation: Simulation, count: int) -> Iterator[Run]:
    """Yield `count` runs. In each round every agent does one task, and the bank then digests those runs."""
    began = datetime.now(UTC) - PERIOD
    for first in range(0, count, len(AGENTS)):
        runs = {}
        for number, name in zip(range(first + 1, count + 1), AGENTS, strict=False):
            task = draw_task(simulation.chance(f"task:{number}"))
            runs[number] = simulation.attempt(f"task-{number}", task, by=name, measured=True)
        paths = [
            simulation.record(
                run,
                task_id=run.name,
                outcome=run.outcome,
                started_at=(began + PERIOD * number / count).isoformat(),
            )
            for number, run in runs.items()
        ]
        for path in reversed(paths):
            simulation.api.wait_for(path)
        yield from runs.values()
