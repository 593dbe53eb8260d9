"""What processes use, from /proc."""

import os
import re
from contextlib import suppress
from pathlib import Path


def children(pid: int) -> list[int]:
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if int(_stat(int(folder.name))[1]) == pid:
                found.append(int(folder.name))
    return found


def descendants(pid: int) -> list[int]:
    return [member for child in children(pid) for member in (child, *descendants(child))]


def processor_seconds(pid: int) -> float:
    """Of a process and its descendants, those that have ended too."""
    ticks = 0
    for member in (pid, *descendants(pid)):
        with suppress(OSError):
            ticks += sum(map(int, _stat(member)[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def megabytes(pids: list[int], kind: str = "Pss") -> float:
    """Their proportional set size, or its part that is shared memory (`Pss_Shmem`)."""
    total = 0
    for pid in pids:
        with suppress(OSError):
            total += sum(
                map(
                    int, re.findall(rf"^{kind}:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)
                )
            )
    return total * 1024 / 1e6


def _stat(pid: int) -> list[str]:
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
