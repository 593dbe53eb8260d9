"""Keeps the child processes of `serve` running, and makes sure that none outlives it."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

from memories.errors import Unavailable

if TYPE_CHECKING:
    from reasoningbank.runtime.services import Services

logger = logging.getLogger(__name__)

CHECK_SECONDS = 0.5
GRACE_SECONDS = 8
LONGEST_PAUSE_SECONDS = 30


def command(*arguments: str) -> list[str]:
    """The argv that runs one of our commands through the same script as this process."""
    return [sys.executable, sys.argv[0], *arguments]


class Child:
    """One of our own commands, in a process group of its own."""

    def __init__(self, role: str, *options: str, pass_fds: Sequence[int] = ()) -> None:
        self.role = role
        self.process: subprocess.Popen[bytes] | None = None
        self._command = command(role, "--supervised", *options)
        self._pass_fds = pass_fds
        self._started_at = self._not_before = self._pause = 0.0

    def tend(self) -> None:
        """Start the process if it is not running, with exponential backoff if it keeps crashing."""
        now = time.monotonic()
        if self.process and self.process.poll() is not None:
            logger.warning(
                "The %s process ended with status %s; restarting it.", self.role, self.process.poll()
            )
            self.kill()
            died_young = now - self._started_at < LONGEST_PAUSE_SECONDS
            self._pause = min(2 * self._pause or CHECK_SECONDS, LONGEST_PAUSE_SECONDS) if died_young else 0
            self._not_before = now + self._pause
        if not self.process and now >= self._not_before:
            self._started_at = now
            self.process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=self._pass_fds,
                process_group=0,  # not a new session, which Linux would give a full CPU share despite `nice`
            )

    def kill(self) -> None:
        if self.process:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.communicate()
            self.process = None


def keep_running(children: list[Child], services: "Services") -> NoReturn:
    while True:
        try:
            for name in services.revive():
                logger.warning("%s had stopped and was restarted.", name)
        except Unavailable as error:
            logger.error("%s", error)
            time.sleep(GRACE_SECONDS)
        for child in children:
            child.tend()
        time.sleep(CHECK_SECONDS)


def stop(children: list[Child]) -> None:
    """Send SIGTERM, then SIGKILL after a grace period. The sweep picks up interrupted jobs."""
    processes = [child.process for child in children if child.process]
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + GRACE_SECONDS
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(deadline - time.monotonic())
    for child in children:
        child.kill()


def stop_with_parent() -> None:
    """In a child: stop when the supervisor's end of our standard input closes, as it does after `kill -9`."""

    def watch() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(GRACE_SECONDS)
        os.killpg(os.getpid(), signal.SIGKILL)

    threading.Thread(target=watch, name="parent-watch", daemon=True).start()
