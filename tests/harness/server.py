"""A real `reasoningbank serve`, in a home of its own and on a free port."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

COMMAND = Path(sys.executable).with_name("reasoningbank")
FIRST_START_SECONDS = 600  # may include the downloads


def eventually(check, *, seconds=60):
    """The first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"{check} did not come true in {seconds} s"
        time.sleep(0.1)
    return result


class Server:
    """Keyword arguments are further environment variables, for the server and for commands."""

    def __init__(self, home, **variables):
        self.home = home
        self.environment = {**os.environ, "REASONINGBANK_HOME": str(home), **variables}
        self.process = self.url = self.sign_in_link = None
        self._log = home.with_name(f"{home.name}.log")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()

    @property
    def output(self):
        return self._log.read_text()

    def run(self, *arguments, input=None, check=True):
        """Run a command on this home, whether or not the server is up. Returns a CompletedProcess of text."""
        result = subprocess.run(
            [COMMAND, *map(str, arguments)],
            env=self.environment,
            input=input or "",
            capture_output=True,
            text=True,
            timeout=FIRST_START_SECONDS,
        )
        assert not (check and result.returncode), f"{arguments} failed:\n{result.stdout}{result.stderr}"
        return result

    def start(self, port=0, role="serve"):
        with self._log.open("w") as log:
            command = [COMMAND, role, "--port", str(port)]
            self.process = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log)
        self.url = eventually(lambda: self._printed(r" at (http\S+)\s"), seconds=FIRST_START_SECONDS)
        eventually(self.is_ready)
        self.sign_in_link = self._printed(r"link: (\S+)")
        return self

    def stop(self, how=signal.SIGINT):
        if self.process:
            self.process.send_signal(how)
            return self.process.wait(120)
        return None

    def admin_client(self, bank):
        """A client of the API, with a new admin key of the bank."""
        key = self.run("key", "create", "--bank", bank, "--role", "admin").stdout.strip()
        headers = {"Authorization": f"Bearer {key}"}
        return httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=70, trust_env=False)

    def is_ready(self):
        try:
            return httpx.get(f"{self.url}/readyz", timeout=10, trust_env=False).status_code == 200
        except httpx.TransportError:
            return False

    def _printed(self, pattern):
        assert self.process.poll() is None, f"The server ended:\n{self.output}"
        found = re.search(pattern, self.output)
        return found and found[1]


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Shared by the whole session, so each test should make a bank of its own."""
    with Server(tmp_path_factory.mktemp("server") / "home") as running:
        yield running.start()
