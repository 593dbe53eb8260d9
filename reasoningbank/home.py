"""Where an installation keeps its files."""

import hashlib
import os
import re
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path


def is_root() -> bool:
    return os.geteuid() == 0


def default_home() -> Path:
    if is_root():
        return Path("/var/lib/reasoningbank")
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "reasoningbank"


def socket_folder(home: Path) -> Path:
    """The folder for unix sockets. Their paths must fit in 104 bytes and need no quoting in a URL."""
    if re.fullmatch(r"[\w./-]{1,78}", str(home), re.ASCII):
        return home / "sockets"
    # Not $TMPDIR: it may be long too, and every process must arrive at the same name.
    return Path("/tmp") / f"reasoningbank-{os.geteuid()}-{hashlib.sha256(bytes(home)).hexdigest()[:16]}"


def make_folder(path: Path) -> Path:
    """Create `path` and its parents, private to their owner. Folders that exist keep their mode."""
    mode = 0o711 if is_root() else 0o700  # root's services run as another user, who must pass through
    for folder in (*reversed(path.parents), path):
        if not folder.exists():
            folder.mkdir(mode, exist_ok=True)
            folder.chmod(mode)
    return path


def secret_key_file(home: Path) -> Path:
    return home / "secret-key"


def stored_secret_key(home: Path) -> str:
    """Django's secret key, made on first use. Processes that race to make it get the same one."""
    path = secret_key_file(home)
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=make_folder(home)) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):
                path.hardlink_to(draft.name)
    return path.read_text().strip()


def replace_secret_key(home: Path, key: str) -> None:
    with tempfile.NamedTemporaryFile("w", dir=make_folder(home), delete=False) as draft:
        draft.write(key)
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(secret_key_file(home))
