"""Embedded Postgres and Redis, shared by all the commands that use one home folder."""

import fcntl
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from reasoningbank.home import make_folder, socket_folder
from reasoningbank.runtime.services import locks, programs
from reasoningbank.runtime.services.daemon import Daemon
from reasoningbank.runtime.services.postgres import Postgres, major_version
from reasoningbank.runtime.services.redis import Redis


class Services:
    """A context manager that runs the services. The first process in starts them; the last out stops them."""

    def __init__(
        self, *, home: Path, cache: Path, postgres: bool = True, redis: bool = True, durable: bool = True
    ) -> None:
        self._home, self._cache = home, cache
        self._turn = home / "run/turn.lock"
        self._cleanup = ExitStack()
        self.daemons: list[Daemon] = []
        if postgres:
            self.daemons.append(Postgres(home, durable=durable))
        if redis:
            self.daemons.append(Redis(home))

    def __enter__(self) -> Self:
        if self.daemons:
            with ExitStack() as cleanup:
                self._users = cleanup.enter_context(
                    (make_folder(self._home / "run") / "users.lock").open("a")
                )
                cleanup.callback(self._leave)
                with locks.exclusive(self._turn):
                    fcntl.flock(self._users, fcntl.LOCK_SH)
                    self._start(self.daemons)
                self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def revive(self) -> list[str]:
        """Start again the services that have died, and return their names."""
        if not self.daemons:
            return []
        with locks.exclusive(self._turn):
            dead = [daemon for daemon in self.daemons if not daemon.is_running()]
            if dead:
                self._start(dead)
        return [daemon.name for daemon in dead]

    def _start(self, daemons: list[Daemon]) -> None:
        folder = programs.installed(cache=self._cache, postgres_major=major_version(self._home))
        for daemon in daemons:
            daemon.start(folder)

    def _leave(self) -> None:
        with locks.exclusive(self._turn):
            if locks.try_exclusive(self._users):
                for daemon in self.daemons:
                    daemon.stop()
                with suppress(OSError):
                    socket_folder(self._home).rmdir()
            fcntl.flock(self._users, fcntl.LOCK_UN)
