import hashlib


def is_held_out(task_id: str, *, salt: str, experiment: int, rate: float) -> bool:
    """Whether the task gets no memory. The answer is fixed for a task within one experiment."""
    drawn = hashlib.sha256(f"{salt}\0{experiment}\0{task_id}".encode()).digest()
    return int.from_bytes(drawn[:8]) < rate * 2**64
