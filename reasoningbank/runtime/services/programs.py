"""Installs conda-forge's Postgres, pgvector and Redis, once."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

from memories.errors import Unavailable
from reasoningbank.home import is_root, make_folder
from reasoningbank.runtime.services import account, locks

# Conda writes the install path into each package, which has room for 255 bytes.
LONGEST_CACHE_PATH = 200


def installed(*, cache: Path, postgres_major: int) -> Path:
    """Install the programs if needed, and return their folder. Needs the network only the first time."""
    prefix = make_folder(_programs_folder(cache)) / f"postgres-{postgres_major}"
    marker = prefix / ".installed-at"
    with locks.exclusive(prefix.with_suffix(".lock")):
        if not marker.exists() or marker.read_bytes() != bytes(prefix):
            _install(prefix, make_folder(cache / "packages"), postgres_major, moved=marker.exists())
            marker.write_bytes(bytes(prefix))
    return prefix / "bin"


def _programs_folder(cache: Path) -> Path:
    if len(bytes(cache)) <= LONGEST_CACHE_PATH and account.can_reach(cache / "programs"):
        return cache / "programs"
    return (Path("/var/cache") if is_root() else Path.home() / ".cache") / "reasoningbank/programs"


def _install(prefix: Path, downloads: Path, postgres_major: int, *, moved: bool) -> None:
    print(f"Installing Postgres {postgres_major}, pgvector and Redis in {prefix} ...", file=sys.stderr)
    umask = os.umask(0o022)  # the service user must be able to run them
    try:
        asyncio.run(_fetch_and_link(prefix, downloads, postgres_major, moved=moved))
    except Exception as error:  # rattler's errors share no base class
        cause = " ".join(str(error).rpartition("Caused by:")[2].split())[:200].rstrip(".")
        raise Unavailable(
            f"Could not install Postgres and Redis from conda-forge ({cause}): check the network, "
            "or set REASONINGBANK_DATABASE_URL and REASONINGBANK_REDIS_URL."
        ) from error
    finally:
        os.umask(umask)


async def _fetch_and_link(prefix: Path, downloads: Path, postgres_major: int, *, moved: bool) -> None:
    import rattler

    records: list[rattler.RepoDataRecord]
    if moved:  # the programs hold their old path: link the same packages again, from the downloads
        records = [rattler.PrefixRecord.from_path(path) for path in prefix.glob("conda-meta/*.json")]
    else:
        records = await rattler.solve(
            ["conda-forge"],
            [f"postgresql {postgres_major}.*", "pgvector >=0.8", "redis-server >=7"],
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
    shutil.rmtree(prefix, ignore_errors=True)
    await rattler.install(records, prefix, cache_dir=downloads / "unpacked", show_progress=False)
