"""PgBouncer in transaction mode, in front of a home's Postgres."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from reasoningbank.home import socket_folder
from reasoningbank.runtime.services import account

PORT = 6432  # only names its socket
CONFIGURATION = """
[databases]
reasoningbank = host={sockets} port=5432 user=reasoningbank
[pgbouncer]
unix_socket_dir = {sockets}
listen_port = {port}
auth_type = any
pool_mode = transaction
default_pool_size = 10
max_client_conn = 500
server_login_retry = 1
server_round_robin = 1
"""


@contextmanager
def pgbouncer(home: Path) -> Iterator[int]:
    """Give its process id. It takes Postgres's sessions in turn, which shows up any reliance on one."""
    if not (program := shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")):
        raise click.ClickException("Install pgbouncer.")
    sockets = socket_folder(home)
    # Under root it runs as another user, who may reach the folder only through a descriptor.
    reached = sockets if account.can_reach(sockets) else "/proc/self/cwd"
    (file := sockets / "pgbouncer.ini").write_text(CONFIGURATION.format(sockets=reached, port=PORT))
    file.chmod(0o644)
    command = ["/bin/sh", "-c", f'cd "$0" && exec {program} {file.name}', "{sockets}"]
    with account.spawn(command, folders={"sockets": sockets}, log=(log := home / "pgbouncer.log")) as process:
        try:
            while not (sockets / f".s.PGSQL.{PORT}").exists():
                if process.poll() is not None:
                    raise click.ClickException(f"PgBouncer did not start: {log.read_text()}")
                time.sleep(0.05)
            yield process.pid
        finally:
            process.kill()
