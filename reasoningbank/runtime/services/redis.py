import subprocess
from pathlib import Path
from typing import IO

from reasoningbank.runtime.services import account
from reasoningbank.runtime.services.daemon import Daemon


class Redis(Daemon):
    """Redis, with nothing on disk: its messages only wake workers, and the sweep makes up for lost ones."""

    name = "Redis"
    socket_name = "redis.sock"

    def launch(self, programs: Path, pid_file: IO[str]) -> subprocess.Popen[bytes]:
        options = ["--port", "0", "--unixsocket", "{sockets}/redis.sock", "--unixsocketperm", "700"]
        return account.spawn(
            [programs / "redis-server", *options, "--save", "", "--appendonly", "no"],
            folders={"sockets": self.sockets},
            log=self.log,
            keep=pid_file,
        )
