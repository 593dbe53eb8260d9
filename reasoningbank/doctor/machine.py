import os
import shutil
from pathlib import Path

from django.conf import settings

from reasoningbank.doctor import Finding
from reasoningbank.home import secret_key_file

GIGABYTE = 10**9
LEAST_FREE, LITTLE_FREE = GIGABYTE // 5, 2 * GIGABYTE


def home() -> Finding:
    folder, key = _nearest_to_home(), secret_key_file(settings.HOME)
    if not folder.is_dir() or not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        return Finding("fail", f"{folder} is not a folder that you may write to: set REASONINGBANK_HOME.")
    if key.exists() and not (os.access(key, os.R_OK) and key.read_bytes().strip()):
        return Finding("fail", f"{key} is empty or closed to you: run as its owner, or delete it.")
    if settings.EMBEDDED_POSTGRES and not (settings.HOME / "postgres").exists():
        return Finding("warn", f"{settings.HOME} holds no data yet: run `reasoningbank init` or `serve`.")
    return Finding("ok", str(settings.HOME))


def disk() -> Finding:
    free = shutil.disk_usage(_nearest_to_home()).free
    amount = f"{free / GIGABYTE:,.1f} GB free"
    if free >= LITTLE_FREE:
        return Finding("ok", f"{amount}.")
    return Finding("fail" if free < LEAST_FREE else "warn", f"Only {amount}: make room, or move the home.")


def _nearest_to_home() -> Path:
    return next(path for path in (settings.HOME, *settings.HOME.parents) if os.access(path, os.F_OK))
