"""Sending runs in waves, with one erasure and one kill in the middle of each."""

import os
import random
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

import click
import httpx

from benchmarks.drill.ledger import Ledger
from benchmarks.drill.roles import Roles, kill_family
from benchmarks.drill.traffic import PATIENCE_SECONDS, Agent, Story
from benchmarks.processes import children
from reasoningbank.runtime.services import Services

VICTIMS = ("web", "worker", "Redis", "Postgres")
WEBS, WORKERS = ("web-1", "web-2"), ("worker-1", "worker-2")
SENDERS = 4
LONGEST_DOWNTIME_SECONDS = 1.5


@dataclass
class Havoc:
    roles: Roles
    services: Services
    ledger: Ledger
    chance: random.Random
    urls: dict[str, str] = field(default_factory=dict)
    kills: Counter[str] = field(default_factory=Counter)
    while_sending: int = 0
    while_digesting: int = 0
    while_erasing: int = 0
    restarts: int = 0

    def start(self) -> None:
        self.urls = {name: self.roles.start_web(name) for name in WEBS}
        for name in WORKERS:
            self.roles.start(name, "worker", "--concurrency", "1")
        self.roles.start("beat", "beat")

    def send(self, agent: Agent, stories: Sequence[Story], *, kills: int) -> None:
        """Returns once all is acknowledged and digested."""
        victims = [VICTIMS[turn % len(VICTIMS)] for turn in range(kills)]
        self.chance.shuffle(victims)
        with ThreadPoolExecutor(SENDERS) as senders, ThreadPoolExecutor(1) as admin:
            try:
                for turn, victim in enumerate(victims):
                    wave = [story for story in stories if story.wave == turn]
                    self._wave(senders, admin, agent, wave, victim)
                    click.echo(f"{turn + 1}/{kills} {victim}: {len(agent.acknowledged)} runs sent", err=True)
            finally:
                agent.stopped = True
        self._until("the last runs to be digested", lambda: not self.ledger.unfinished())

    def _wave(
        self, senders: Executor, admin: Executor, agent: Agent, wave: Sequence[Story], victim: str
    ) -> None:
        # Drawn before any waiting, so that the seed alone fixes them.
        name = self.chance.choice({"web": WEBS, "worker": WORKERS}.get(victim, [victim]))
        head = int(self.chance.uniform(0.1, 0.6) * len(wave))
        downtime = self.chance.uniform(0, LONGEST_DOWNTIME_SECONDS)
        self._until(f"{name} to be up", lambda: self._is_up(name))
        self._until("the workers to catch up", lambda: self.ledger.waiting_runs() <= len(wave))
        told = [senders.submit(agent.tell, story) for story in wave]
        self._until("the wave to begin", told[head].done)
        erasure = admin.submit(agent.erase, wave[0].wave - 1)
        self._until("the erasure to begin", lambda: self.ledger.erasures() > 0 or erasure.done())
        self._until("a worker to start", lambda: self.ledger.jobs()["processing"] > 0 or _over(told))
        self.while_digesting += self.ledger.jobs()["processing"] > 0
        self.while_sending += not _over(told)
        self.while_erasing += self.ledger.erasures() > 0
        self._kill(name, downtime)
        told.append(erasure)
        self.kills[victim] += 1
        self._until("the wave to end", lambda: _over(told))
        for story in told:
            story.result()

    def _kill(self, name: str, downtime: float) -> None:
        if name in self.roles.processes:
            self.roles.kill(name)
            time.sleep(downtime)
            self.roles.start(name)
            return
        [daemon] = [daemon for daemon in self.services.daemons if daemon.name == name]
        pid = daemon.recorded_pid()
        assert pid in children(os.getpid()), f"{name} is not a process of ours."
        kill_family(pid)
        time.sleep(downtime)
        self._until(f"{name} to start again", lambda: name in self.services.revive())

    def _is_up(self, name: str) -> bool:
        if name in WORKERS:
            return bool(children(self.roles.processes[name].pid))
        if name in WEBS:
            with suppress(httpx.TransportError):
                return httpx.get(f"{self.urls[name]}/readyz", trust_env=False).is_success
            return False
        return all(map(self._is_up, WORKERS))

    def _until(self, what: str, check: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not check():
            if time.monotonic() > deadline:
                raise click.ClickException(f"Waited {PATIENCE_SECONDS} s for {what}: {self.ledger.jobs()}")
            self.restarts += len(self.roles.revive())
            time.sleep(0.1)


def _over(told: list[Future[None]]) -> bool:
    return all(story.done() for story in told)
