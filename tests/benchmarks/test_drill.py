import re
import subprocess
import sys

import pytest

from tests.harness.environment import CHECKOUT

pytestmark = pytest.mark.slow


def test_two_webs_and_two_workers_behind_pgbouncer_lose_nothing_when_each_part_is_killed():
    command = [sys.executable, "-m", "benchmarks.drill", "--runs", "80", "--kills", "4", "--lease", "3"]
    drill = subprocess.run([*command, "--pooled"], cwd=CHECKOUT, capture_output=True, text=True, timeout=600)
    assert drill.returncode == 0, drill.stdout + drill.stderr
    assert "Kills: Postgres: 1, Redis: 1, web: 1, worker: 1" in drill.stdout
    assert (
        "Runs acknowledged: 80; erased: 12; lost: 0, miscounted: 0, not erased: 0, parked: 0" in drill.stdout
    )
    for book in ("runs", "verdicts", "credits", "findings", "examples", "patterns"):
        assert re.search(rf"^{book} +([1-9]\d*) +\1 +0$", drill.stdout, re.MULTILINE)
