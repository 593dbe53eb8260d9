import re
import subprocess
import sys

import pytest

from tests.harness.environment import CHECKOUT

pytestmark = pytest.mark.slow


def test_two_webs_and_two_workers_on_external_services_lose_nothing_when_each_part_is_killed():
    command = [sys.executable, "-m", "benchmarks.drill", "--runs", "48", "--kills", "4", "--lease", "3"]
    drill = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, timeout=600)
    assert drill.returncode == 0, drill.stdout + drill.stderr
    assert "Kills: Postgres: 1, Redis: 1, web: 1, worker: 1" in drill.stdout
    assert "Runs acknowledged: 48; lost: 0, parked: 0, stored twice: 0" in drill.stdout
    for book in ("runs", "verdicts", "credits", "findings"):
        assert re.search(rf"^{book} +([1-9]\d*) +\1 +0$", drill.stdout, re.MULTILINE)
