"""What a run and a retrieval cost, role by role: `python -m benchmarks.deployment DATA_FOLDER`.

Two web processes, two workers and the scheduler know Postgres only through PgBouncer, in transaction mode.
"""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path

import click
import httpx

from benchmarks.drill import pooler
from benchmarks.drill.roles import Roles, service_urls
from benchmarks.processes import descendants, megabytes, processor_seconds
from benchmarks.real_runs import read_runs
from benchmarks.scratch import installation, wait_for_workers
from reasoningbank.home import socket_folder

SENDERS = 4
WEBS, WORKERS = ("web-1", "web-2"), ("worker-1", "worker-2")
WRITTEN = "SELECT pg_database_size(current_database()), pg_current_wal_lsn() - '0/0'"


def measure(name: str, count: int, work: Callable[[], None], roles: dict[str, list[int]]) -> None:
    from memories.db.sql import fetch

    def used() -> list[float]:
        seconds = [sum(map(processor_seconds, pids)) for pids in roles.values()]
        return [time.monotonic(), *seconds, *map(float, fetch(WRITTEN, {})[0])]

    before = used()
    work()
    wall, *seconds, disk, wal = ((now - then) / count for now, then in zip(used(), before, strict=True))
    shares = ", ".join(f"{role} {1000 * each:.1f}" for role, each in zip(roles, seconds, strict=True))
    click.echo(
        f"{name}: {1 / wall:.0f} a second, {disk / 1000:.1f} kB on disk and {wal / 1000:.1f} kB of WAL each."
    )
    click.echo(f"  Milliseconds of processor time: {shares}.")


def _send(client: httpx.Client, urls: Sequence[str], path: str, bodies: Sequence[object]) -> None:
    def post(url: str, body: object) -> None:
        client.post(f"{url}/api/v1{path}", json=body).raise_for_status()

    with ThreadPoolExecutor(SENDERS) as senders:
        list(senders.map(post, cycle(urls), bodies))
    wait_for_workers()


@click.command()
@click.argument("data_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data_folder: Path) -> None:
    runs = read_runs(data_folder)
    queries = [{"query": run["task"][:1000], "domain": run["domain"]} for run in runs]
    with installation(), ExitStack() as stack:
        from memories.access.actors import Actor
        from memories.access.banks import create_bank
        from memories.access.keys import create_key

        home, key = (
            Path(os.environ["REASONINGBANK_HOME"]),
            create_key(Actor.operator(create_bank("b")), role="agent"),
        )
        bouncer = stack.enter_context(pooler.pgbouncer(home))
        roles = stack.enter_context(Roles(home, **service_urls(home, port=pooler.PORT)))
        urls = [roles.start_web(name) for name in WEBS]
        for name in WORKERS:
            roles.start(name, "worker", "--concurrency", "1")
        roles.start("beat", "beat")
        patient = httpx.HTTPTransport(retries=10)  # the roles are still starting
        client = httpx.Client(headers={"Authorization": f"Bearer {key[1]}"}, timeout=60, transport=patient)
        _send(client, urls, "/trajectories", runs[:50])
        postgres = int((socket_folder(home) / ".s.PGSQL.5432.lock").read_text().split()[0])
        pids = {
            "web": [roles.processes[name].pid for name in WEBS],
            "workers": [roles.processes[name].pid for name in WORKERS],
            "Postgres": [postgres],
            "PgBouncer": [bouncer],
        }
        measure("Runs", len(runs) - 50, lambda: _send(client, urls, "/trajectories", runs[50:]), pids)
        measure("Retrievals", len(queries), lambda: _send(client, urls, "/retrieve", queries), pids)
        for role in ("web", "workers"):
            click.echo(
                f"Memory, {role}: {megabytes([pids[role][0], *descendants(pids[role][0])]):.0f} MB each."
            )


if __name__ == "__main__":
    main()
