"""A throwaway installation for a benchmark: its own home, services and, when asked for, server."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

CACHE = Path(__file__).resolve().parents[1] / ".cache"
PROGRAM = Path(sys.executable).with_name("reasoningbank")


@contextmanager
def scratch_home(home: Path | None = None, **variables: str) -> Iterator[None]:
    """Point our commands at a temporary home, or at `home` if that is to be kept, and at no model's key."""
    with tempfile.TemporaryDirectory(prefix="reasoningbank-benchmark-") as scratch:
        for name in [
            name for name in os.environ if name.startswith(("REASONINGBANK_", "ANTHROPIC_", "OPENAI_"))
        ]:
            del os.environ[name]
        os.environ.update(
            REASONINGBANK_HOME=str(home or scratch), REASONINGBANK_CACHE=str(CACHE), **variables
        )
        yield


@contextmanager
def installation(home: Path | None = None, **variables: str) -> Iterator[None]:
    """Django, set up on a scratch home. Import models inside."""
    with scratch_home(home, **variables):
        from reasoningbank.runtime.startup import runtime

        with runtime():
            from memories.embedding import spaces

            spaces.prepare()
            yield


@contextmanager
def running(*command: str, program: Path = PROGRAM) -> Iterator[subprocess.Popen[str]]:
    """One of our commands in a process of its own, on the same installation."""
    with subprocess.Popen([program, *command], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGTERM)


@contextmanager
def serving(*options: str, program: Path = PROGRAM) -> Iterator[str]:
    """The address of a `serve` on a free port."""
    with running("serve", "--port", "0", *options, program=program) as process:
        assert process.stdout
        yield process.stdout.readline().split()[3]


def wait_for_workers() -> None:
    from memories.models import UNFINISHED, Consolidation, Mining, Trajectory

    while any(jobs.objects.filter(UNFINISHED).exists() for jobs in (Trajectory, Consolidation, Mining)):
        time.sleep(1)
