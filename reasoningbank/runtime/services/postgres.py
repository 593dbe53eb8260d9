import shutil
import subprocess
from pathlib import Path
from typing import IO

import psycopg

from reasoningbank.runtime.services import account
from reasoningbank.runtime.services.daemon import Daemon

NEWEST_MAJOR = 18
OWNER = DATABASE = "reasoningbank"

SETTINGS = {
    "listen_addresses": "",
    "port": "5432",
    "unix_socket_directories": "{sockets}",
    "unix_socket_permissions": "0700",
}
# Written into a new data folder's postgresql.conf, where an operator can change them.
TUNING = {
    "shared_buffers": "256MB",  # 100,000 half-precision 384-d vectors and their HNSW index take about 200 MB
    "maintenance_work_mem": "192MB",
    "autovacuum_work_mem": "32MB",
    "max_connections": "100",
    "random_page_cost": "1.1",
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
    "max_parallel_maintenance_workers": "0",  # these need more shared memory than a container has
    "timezone": "UTC",
    "log_timezone": "UTC",
    "log_checkpoints": "off",
    "log_min_error_statement": "panic",  # statements and details hold users' text
    "log_error_verbosity": "terse",
}


class Postgres(Daemon):
    name = "Postgres"
    socket_name = ".s.PGSQL.5432"

    def __init__(self, home: Path, *, durable: bool) -> None:
        super().__init__(home)
        self.data = home / "postgres"
        self.durable = durable

    def launch(self, programs: Path, pid_file: IO[str]) -> subprocess.Popen[bytes]:
        if not self.data.exists():
            self._create_cluster(programs)
        account.private_folder(self.data)
        self._forget_dead_server()
        settings = SETTINGS if self.durable else {**SETTINGS, "fsync": "off"}
        return account.spawn(
            [programs / "postgres", "-D", "{data}", *(f"--{key}={value}" for key, value in settings.items())],
            folders={"data": self.data, "sockets": self.sockets},
            log=self.log,
            keep=pid_file,
        )

    def answers(self) -> bool:
        try:
            self._connect().close()
        except psycopg.OperationalError:
            return False
        return True

    def start(self, programs: Path) -> None:
        super().start(programs)
        with self._connect() as connection:
            if not connection.execute("SELECT 1 FROM pg_database WHERE datname = %s", [DATABASE]).fetchone():
                connection.execute(f"CREATE DATABASE {DATABASE}")

    def _connect(self) -> psycopg.Connection:
        return psycopg.connect(
            host=str(self.sockets),
            port=5432,
            user=OWNER,
            dbname="postgres",
            autocommit=True,
            connect_timeout=5,
        )

    def _create_cluster(self, programs: Path) -> None:
        """Run initdb under a temporary name, so that an interruption leaves no half-made data folder."""
        draft = self.data.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        options = [
            f"--username={OWNER}",
            "--auth-local=trust",  # the socket's folder admits only its owner
            "--auth-host=reject",
            "--encoding=UTF8",
            "--locale-provider=builtin",  # indexes then survive a change of the system's locales
            "--builtin-locale=C.UTF-8",
            *(f"--set={key}={value}" for key, value in TUNING.items()),
            *([] if self.durable else ["--no-sync"]),
        ]
        folders = {"data": account.private_folder(draft)}
        initdb = account.spawn([programs / "initdb", "-D", "{data}", *options], folders=folders, log=self.log)
        try:
            if initdb.wait():
                raise self.failure()
        finally:
            initdb.terminate()
            initdb.wait()
        draft.rename(self.data)

    def _forget_dead_server(self) -> None:
        """Delete stale lock files. Postgres cannot start while any process, even a zombie, has their pid."""
        for lock in (self.data / "postmaster.pid", self.sockets / f"{self.socket_name}.lock"):
            if lock.exists() and lock.read_text().partition("\n")[0] in ("", str(self.recorded_pid())):
                lock.unlink()


def major_version(home: Path) -> int:
    """The Postgres version that made the data folder. No other version can read it."""
    stamp = home / "postgres/PG_VERSION"
    return int(stamp.read_text()) if stamp.exists() else NEWEST_MAJOR
