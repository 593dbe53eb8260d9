"""Finding, starting and stopping an embedded server from any command."""

import os
import signal
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import IO

from memories.errors import Unavailable
from reasoningbank.home import make_folder, socket_folder
from reasoningbank.runtime.services import account, locks

START_SECONDS = 300  # recovery after a crash can be slow
STOP_SECONDS = 60
LARGEST_LOG_BYTES = 10 * 1024 * 1024


class Daemon(ABC):
    """A server process. It inherits a lock on its pid file, so it is running exactly while that is locked.

    A pid alone could be a zombie's, or reused after a reboot. `Services` serializes calls with a lock.
    """

    name: str
    socket_name: str

    def __init__(self, home: Path) -> None:
        self.sockets = socket_folder(home)
        self.pid_file = make_folder(home / "run") / f"{self.name.lower()}.pid"
        self.log = make_folder(home / "logs") / f"{self.name.lower()}.log"
        self._child: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def launch(self, programs: Path, pid_file: IO[str]) -> subprocess.Popen[bytes]:
        """Start the server, which must keep `pid_file` open."""

    def answers(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            probe.settimeout(1)
            return probe.connect_ex(str(self.sockets / self.socket_name)) == 0

    def recorded_pid(self) -> int | None:
        text = self.pid_file.read_text() if self.pid_file.exists() else ""
        return int(text) if text.isdecimal() else None

    def is_running(self) -> bool:
        if self._child:
            self._child.poll()
        with self.pid_file.open("a") as file:
            return not locks.try_exclusive(file)

    def start(self, programs: Path) -> None:
        """Return once the server answers, whether it is new or was left by another process."""
        launched, deadline = False, time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            if not self.is_running():
                if launched:
                    break
                self._launch(programs)
                launched = True
            elif self.answers():
                return
            elif not launched and not (self.sockets / self.socket_name).exists():
                self.stop()  # its socket was deleted, or it is already on its way out
            time.sleep(0.02)
        raise self.failure()

    def stop(self) -> None:
        for how in (signal.SIGINT, signal.SIGKILL):
            if self.is_running() and (pid := self.recorded_pid()):
                with suppress(ProcessLookupError):
                    os.kill(pid, how)
                deadline = time.monotonic() + STOP_SECONDS
                while self.is_running() and time.monotonic() < deadline:
                    time.sleep(0.02)
        if self._child:
            self._child.wait()

    def failure(self) -> Unavailable:
        lines = self.log.read_text(errors="replace").strip().splitlines()[-5:] or ["no output"]
        cause = next((line for line in reversed(lines) if "FATAL" in line), lines[-1])
        return Unavailable(f"{self.name} did not start ({cause.strip()}); its log is {self.log}.")

    def _launch(self, programs: Path) -> None:
        account.private_folder(self.sockets)
        if self.log.exists() and self.log.stat().st_size > LARGEST_LOG_BYTES:
            self.log.replace(self.log.with_suffix(".log.old"))
        self.log.touch(0o600)
        with self.pid_file.open("a") as file:
            if locks.try_exclusive(file):
                self._child = self.launch(programs, file)
                file.truncate(0)
                file.write(str(self._child.pid))
