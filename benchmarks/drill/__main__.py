"""Sends runs while it kills its own servers, then compares the bank with one that was left in peace."""

import random
import shutil
import signal
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import click
import django
import httpx
from django.conf import settings

from benchmarks.drill import pooler
from benchmarks.drill.havoc import Havoc
from benchmarks.drill.ledger import Ledger
from benchmarks.drill.roles import Roles, service_urls
from benchmarks.drill.traffic import Agent, Story, stories
from reasoningbank.home import make_folder
from reasoningbank.runtime.services import Services
from tests.harness.environment import isolate


@click.command(help=__doc__)
@click.option("--runs", type=click.IntRange(1), default=5000, show_default=True)
@click.option("--kills", type=click.IntRange(1), default=50, show_default=True)
@click.option("--seed", default=1, show_default=True, help="Fixes the runs, the victims and the downtimes.")
@click.option("--lease", type=click.IntRange(1), default=6, show_default=True, help="In seconds.")
@click.option("--log", type=click.Path(dir_okay=False), help="Keep the roles' log in this file.")
@click.option("--pooled", is_flag=True, help="Put PgBouncer, in transaction mode, before Postgres.")
def main(runs: int, kills: int, seed: int, lease: int, log: str | None, pooled: bool) -> None:
    if kills > runs:
        raise click.UsageError("There must be a run for each kill.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwind, and leave no server behind
    started, chance = time.monotonic(), random.Random(seed)
    told = stories(runs, kills, chance)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="reasoningbank-drill-")))
        calm, stormy = folder / "calm", folder / "stormy"
        token = _twin_homes(calm, stormy, told)
        from benchmarks.drill import control
        from reasoningbank.database import schema

        stack.enter_context(Services(home=calm, cache=settings.CACHE, durable=False))
        stack.callback(schema.disconnect)
        # What a killed process wrote is still with the kernel, so fsync would only cost time.
        services = stack.enter_context(Services(home=stormy, cache=settings.CACHE, durable=False))
        if pooled:
            stack.enter_context(pooler.pgbouncer(stormy))
        variables = service_urls(stormy, port=pooler.PORT if pooled else 5432)
        variables["REASONINGBANK_LEASE_SECONDS"] = str(lease)
        havoc = Havoc(stack.enter_context(Roles(folder, **variables)), services, Ledger(stormy), chance)
        havoc.start()
        if log:
            stack.callback(shutil.copy, havoc.roles.log, log)

        # Beside the drill and not after it, since outages leave the processor idle.
        beside, stop = stack.enter_context(ThreadPoolExecutor(1)), threading.Event()
        stack.callback(stop.set)
        undisturbed = beside.submit(control.live_through, told, token, stop)
        client = stack.enter_context(httpx.Client(timeout=30, trust_env=False))
        agent = Agent(client, list(havoc.urls.values()), token)
        havoc.send(agent, told, kills=kills)
        click.echo("All is digested. Waiting for the undisturbed bank.", err=True)
        undisturbed.result()
        _describe(havoc, agent)
        sound = _compare(havoc.ledger, Ledger(calm), agent)
    click.echo(f"{'Passed' if sound else 'FAILED'} with seed {seed} in {time.monotonic() - started:.0f} s.")
    raise SystemExit(not sound)


def _twin_homes(calm: Path, stormy: Path, told: list[Story]) -> str:
    """Set this process up on `calm`, and give `stormy` a copy of its database. Returns a key to both."""
    isolate(calm)
    django.setup()
    from benchmarks.drill import control

    with Services(home=calm, cache=settings.CACHE, durable=False):
        token = control.set_up(told)
    shutil.copytree(calm / "postgres", make_folder(stormy) / "postgres")
    return token


def _describe(havoc: Havoc, agent: Agent) -> None:
    click.echo(f"Kills: {_listed(havoc.kills)}")
    click.echo(
        f"  {havoc.while_sending} while runs were being sent, {havoc.while_digesting} with a job claimed"
    )
    click.echo(f"  {havoc.while_erasing} with an erasure under way")
    click.echo(f"Roles that ended by themselves and were restarted: {havoc.restarts}")
    click.echo(f"Requests repeated: {_listed(Counter(agent.repeats))}")


def _compare(disturbed: Ledger, undisturbed: Ledger, agent: Agent) -> bool:
    mishaps = disturbed.mishaps(agent.kept())
    erased = len(agent.acknowledged) - len(agent.kept())
    click.echo(f"Runs acknowledged: {len(agent.acknowledged)}; erased: {erased}; {_listed(mishaps)}")
    click.echo(f"{'':18}{'disturbed':>12}{'undisturbed':>12}{'differing':>12}")
    books, expected = disturbed.books(), undisturbed.books()
    for name, rows in books.items():
        differing = (rows - expected[name]) + (expected[name] - rows)
        click.echo(f"{name:18}{rows.total():12}{expected[name].total():12}{differing.total():12}")
        for row in list(differing)[:5]:
            click.echo(f"  {row}: {rows[row]} against {expected[name][row]}")
    return books == expected and not any(mishaps.values())


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name}: {count}" for name, count in sorted(counts.items())) or "none"


if __name__ == "__main__":
    main()
