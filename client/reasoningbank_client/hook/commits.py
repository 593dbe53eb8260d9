"""The commits that a task made, by their full hashes, which is how CI names them."""
# ruff: noqa: PTH111, PTH112, PTH118

from __future__ import annotations

import os
import re

from .transcript import blocks_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from .transcript import Object

MOST_REFS, GIT_SECONDS = 100, 1
_COMMITTING = r"\bgit (?:-[cC] \S+ |--\S+ )*(?:commit|merge|rebase|cherry-pick|revert|am)(?![\w-])"
_ELSEWHERE = r"""(?:\bcd|\bgit -C) +("[^"]+"|'[^']+'|[^\s;&|]+)"""
_ANNOUNCED = r"(?m)^\[[^\]\n]+ ([0-9a-f]{7,64})\] "
_LOGGED = (
    r"(?m)^(\w+) .*@\{(\d+)\} (?:commit|cherry-pick|revert|am:|merge .*: Merge made"
    r"|rebase.* \((?:pick|reword|squash|fixup|continue)\))"
)


def commits_in(entries: Iterable[Object]) -> list[str]:
    """Those that a git command printed, and those that git logged while the command ran."""
    found: list[str] = []
    reflogs: dict[str, list[tuple[str, str]]] = {}
    for folder, printed, began, ended in _git_calls(entries):
        for short in re.findall(_ANNOUNCED, printed):
            found.append(git(folder, "rev-parse", "--verify", "--quiet", short).strip() or short)
        if folder not in reflogs:
            log = git(folder, "log", "-g", "-n500", "--date=unix", "--format=%H %gd %gs")
            reflogs[folder] = re.findall(_LOGGED, log)[::-1]
        found += [commit for commit, moment in reflogs[folder] if began <= int(moment) <= ended]
    return list(dict.fromkeys(found))[-MOST_REFS:]


def git(folder: str, *arguments: str, seconds: float = GIT_SECONDS) -> str:
    """What it prints. Nothing if it fails, or there is no git."""
    import subprocess

    try:
        command = ["git", "-C", folder, *arguments]
        return subprocess.run(command, capture_output=True, timeout=seconds, check=True).stdout.decode(
            "latin-1"
        )
    except (OSError, ValueError, subprocess.SubprocessError):
        return ""


def _git_calls(entries: Iterable[Object]) -> Iterator[tuple[str, str, int, int]]:
    """The folder, output, start and end of each command that may have committed."""
    calls: dict[object, tuple[str, object]] = {}
    before = None
    for entry in entries:
        for block in blocks_of(entry["message"].get("content")):
            match block:
                case {"type": "tool_use", "input": {"command": str(line)}} if re.search(_COMMITTING, line):
                    # A journal has the call only once it has ended, so it began after the entry before.
                    calls[block.get("id")] = _folder(line, str(entry.get("cwd") or ".")), before
                case {"type": "tool_result", "tool_use_id": str(id)} if id in calls:
                    printed = "\n".join(str(part.get("text")) for part in blocks_of(block.get("content")))
                    (folder, began), end = calls[id], _second(entry.get("timestamp"))
                    yield folder, printed, _second(began) or end, end
        before = entry.get("timestamp")


def _folder(line: str, start: str) -> str:
    named = (os.path.expanduser(name.strip("\"'")) for name in re.findall(_ELSEWHERE, line))
    folder = os.path.join(start, *named)
    return folder if os.path.isdir(folder) else start


def _second(timestamp: object) -> int:
    from datetime import datetime

    try:
        return int(datetime.fromisoformat(str(timestamp)).timestamp())
    except ValueError:
        return 0
