"""The hook's own folders, which only their owner can read."""
# ruff: noqa: PTH101, PTH103, PTH105, PTH107, PTH110, PTH111, PTH118, PTH120, PTH123, PTH204, PTH208

import json
import os
import sys
import time
from contextlib import suppress
from hashlib import sha256

NAME = "reasoningbank-hook"
KEEP_SECONDS = 30 * 24 * 3600


def digest(*parts: object) -> str:
    return sha256(json.dumps(parts).encode()).hexdigest()[:24]


def config_path(*names: str) -> str:
    return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), NAME, *names)


def state_path(*names: str) -> str:
    base = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return os.path.join(base, NAME, *names)


def replace(path: str, text: str, *, mode: int = 0o600) -> None:
    """A reader sees the old text or the new, never a part."""
    draft = f"{path}.{os.getpid()}.tmp"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(text.encode(errors="backslashreplace"))
        os.chmod(draft, mode)
        os.replace(draft, path)
    finally:
        remove(draft)


def make_folder(path: str) -> None:
    """Make the file's folder, and have git ignore it, as many people commit their home folder."""
    folder = os.path.dirname(path)
    if not os.path.exists(ignore := os.path.join(folder, ".gitignore")):
        os.makedirs(folder, mode=0o700, exist_ok=True)
        replace(ignore, "*\n")


def save(path: str, value: object) -> None:
    make_folder(path)
    replace(path, json.dumps(value))


def load(path: str) -> object:
    """None if the file is missing or damaged."""
    try:
        with open(path, "rb") as file:
            return json.load(file)
    except (OSError, ValueError):
        return None


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.remove(path)


def listed(folder: str, suffix: str) -> list[str]:
    try:
        return sorted(os.path.join(folder, name) for name in os.listdir(folder) if name.endswith(suffix))
    except OSError:
        return []


def note_problem(problem: str) -> None:
    """For the agent's debug log, and for `status`."""
    with suppress(OSError):
        print(f"{NAME}: {problem}", file=sys.stderr)
        save(state_path("problem.json"), f"{time.strftime('%Y-%m-%d %H:%M')}: {problem}")


class Marks:
    """What the hook has done in one conversation. Losing them only makes it repeat harmless work.

    Each is a file of its own, as hooks run in parallel.
    """

    def __init__(self, session_id: str) -> None:
        self._session_id = session_id

    def get(self, *name: object) -> object:
        return load(self._path(name))

    def set(self, *name: object, value: object = True) -> None:
        with suppress(OSError):
            save(self._path(name), value)

    def _path(self, name: object) -> str:
        return state_path("marks", f"{digest(self._session_id, name)}.json")


def forget_old_conversations() -> None:
    for path in (*listed(state_path("marks"), ".json"), *listed(state_path("journals"), ".jsonl")):
        with suppress(OSError):
            if os.path.getmtime(path) < time.time() - KEEP_SECONDS:
                os.remove(path)
