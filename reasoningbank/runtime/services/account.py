"""Whom the services run as: ourselves, or an existing unprivileged user when we are root."""

import os
import pwd
import stat
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from memories.errors import Unavailable
from reasoningbank.home import is_root

CANDIDATES = ("reasoningbank", "nobody")


def service_user() -> pwd.struct_passwd | None:
    """The user that the services run as, or None if we are not root."""
    if not is_root():
        return None
    for name in CANDIDATES:
        with suppress(KeyError):
            return pwd.getpwnam(name)
    raise Unavailable("Postgres does not run as root and there is no user 'nobody': run as an ordinary user.")


def can_reach(path: Path) -> bool:
    """Whether the service user may pass through every folder of `path` that exists."""
    if (user := service_user()) is None:
        return True
    return all(_can_enter(user, folder.stat()) for folder in (path, *path.parents) if folder.exists())


def _can_enter(user: pwd.struct_passwd, folder: os.stat_result) -> bool:
    if folder.st_uid == user.pw_uid:
        return bool(folder.st_mode & stat.S_IXUSR)
    return bool(folder.st_mode & (stat.S_IXGRP if folder.st_gid == user.pw_gid else stat.S_IXOTH))


def private_folder(path: Path) -> Path:
    """Create a folder, or reset its owner and mode, so that only the service user can enter it."""
    path.mkdir(0o700, exist_ok=True)
    user, found = service_user(), path.lstat()
    owner = user.pw_uid if user else os.geteuid()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid not in (owner, os.geteuid()):
        raise Unavailable(f"{path} is a link or belongs to another user, so the services cannot use it.")
    path.chmod(0o700)
    if user and found.st_uid != owner:
        for entry in (*path.rglob("*"), path):
            os.lchown(entry, user.pw_uid, user.pw_gid)
    return path


def spawn(
    command: Sequence[str | Path], *, folders: dict[str, Path], log: Path, keep: IO[str] | None = None
) -> subprocess.Popen[bytes]:
    """Start `command` as the service user, in a session of its own so that it can outlive us.

    `{name}` in a text argument stands for `folders[name]`. A folder that lies behind one that the user
    cannot enter, such as /root, is handed over as an open descriptor, so no folder's mode has to change.
    """
    user = service_user()
    opened = {name: _open(folder) for name, folder in folders.items() if not can_reach(folder)}
    names = {**folders, **{name: f"/proc/self/fd/{descriptor}" for name, descriptor in opened.items()}}
    try:
        with log.open("ab") as output:
            return subprocess.Popen(
                [part.format_map(names) if isinstance(part, str) else part for part in command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd="/",
                env={"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"},
                pass_fds=[*opened.values(), *([keep.fileno()] if keep else [])],
                start_new_session=True,
                user=user.pw_uid if user else None,
                group=user.pw_gid if user else None,
                extra_groups=[] if user else None,
            )
    finally:
        for descriptor in opened.values():
            os.close(descriptor)


def _open(folder: Path) -> int:
    if not Path("/proc/self/fd").is_dir():
        raise Unavailable(
            f"The services' unprivileged user cannot reach {folder}: "
            "set REASONINGBANK_HOME to a folder that it can, or run as an ordinary user."
        )
    return os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
