"""On macOS, billiard starts each process of a worker as a fresh interpreter."""

import pytest

from tests.client.support import LiveBank
from tests.harness.server import Server
from tests.reasoningbank.runtime.test_serve import descendants, living
from tests.stories import checkout

AS_ON_MACOS = """
from billiard import context
context._default_context._default_context = context.SpawnContext()
"""


@pytest.mark.slow
def test_spawned_workers_digest_a_run(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(AS_ON_MACOS)
    with Server(tmp_path / "home", PYTHONPATH=str(tmp_path)) as server:
        live = LiveBank(server.start())
        run = live.post("/trajectories?wait=60", messages=checkout(1), outcome="success")
        table = living()
        commands = [table[pid][1] for pid in descendants(server.process.pid, table)]

    assert run["status"] == "done" and run["memory_ids"]
    assert any("billiard.spawn" in command for command in commands)
    assert "Traceback" not in server.output and "ERROR" not in server.output, server.output
