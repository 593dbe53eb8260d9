"""What the steps of an erasure and of a withdrawal have in common."""

from collections.abc import Iterator
from contextlib import contextmanager

from memories.models import Memory, Procedure

# Each holds the bank's lock for about a tenth of a second.
RUNS_A_STEP, RECEIPTS_A_STEP, ROWS_A_STEP = 3, 20, 500


@contextmanager
def counting_memories(job: Procedure) -> Iterator[None]:
    """Add the lessons that a step deletes to the job's result. Many go only as a consequence."""
    before = Memory.of(job.bank).count()
    yield
    job.add(memories=before - Memory.of(job.bank).count())
