"""Web processes, workers and the scheduler, which know Postgres and Redis only by their URLs."""

import os
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Self

from benchmarks.processes import children
from benchmarks.scratch import PROGRAM
from reasoningbank.home import socket_folder


def service_urls(home: Path, database: str = "reasoningbank", *, port: int = 5432) -> dict[str, str]:
    """The variables that make the services of `home` another installation's external ones."""
    sockets = socket_folder(home)
    return {
        "REASONINGBANK_DATABASE_URL": f"postgres://reasoningbank@/{database}?host={sockets}&port={port}",
        "REASONINGBANK_REDIS_URL": f"unix://{sockets}/redis.sock",
    }


class Roles:
    """Each has a name, a session and a home of its own, as if on its own machine."""

    def __init__(self, folder: Path, **variables: str) -> None:
        self.log = folder / "roles.log"
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._folder, self._commands = folder, dict[str, tuple[str, ...]]()
        self._environment = {**os.environ, "REASONINGBANK_SECRET_KEY": "dummy-secret-key", **variables}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for name in list(self.processes):
            self.kill(name)

    def start(self, name: str, *command: str) -> None:
        """With no command, the one that this name last had."""
        command = self._commands[name] = command or self._commands[name]
        with self.log.open("ab") as log:
            self.processes[name] = subprocess.Popen(
                [PROGRAM, *command, "--supervised"],  # so that it ends with us, however we end
                env=self._environment | {"REASONINGBANK_HOME": str(self._folder / name)},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,  # and so its own share of the processor, whatever its priority
            )

    def start_web(self, name: str) -> str:
        """Its address, which it keeps when it is started again."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.start(name, "web", "--port", str(port))
        return f"http://127.0.0.1:{port}"

    def kill(self, name: str) -> None:
        process = self.processes.pop(name)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()

    def revive(self) -> list[str]:
        """Start those that ended by themselves, as one does that starts while Postgres is down."""
        ended = [name for name, process in self.processes.items() if process.poll() is not None]
        for name in ended:
            self.kill(name)
            self.start(name)
        return ended


def kill_family(pid: int) -> None:
    """A server and its children, which under Postgres each lead a process group of their own."""
    os.kill(pid, signal.SIGSTOP)  # it now neither forks nor reaps, so the ids stay its children's
    for member in (*children(pid), pid):
        os.kill(member, signal.SIGKILL)
