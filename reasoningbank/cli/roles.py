"""The commands that run the server: `serve` for all of it, and one for each kind of process."""

import gc
import importlib
import logging
import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress

import click

from memories.errors import Unavailable
from reasoningbank.runtime import listener, supervisor
from reasoningbank.runtime.startup import ignore_stop_signals, needs_database, public_url, runtime

logger = logging.getLogger(__name__)

WORKER_NICENESS = 10
# While one request computes, as a restore does, the others wait this long after each of their queries.
# Python's own 5 ms would make them ten times as slow.
THREAD_TURN_SECONDS = 0.0002
QUEUES = ("quick", "llm")

host_option = click.option("--host", default="127.0.0.1", show_default=True, help="Address to listen on.")
port_option = click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="Port; 0 picks a free one."
)
concurrency_option = click.option(
    "--concurrency", type=click.IntRange(1), default=2, show_default=True, help="Worker processes."
)


def _watch_parent(_context: click.Context, _option: click.Parameter, supervised: bool) -> None:
    if supervised:
        supervisor.stop_with_parent()


supervised_option = click.option(
    "--supervised", is_flag=True, hidden=True, expose_value=False, callback=_watch_parent
)


@click.command()
@host_option
@port_option
@concurrency_option
def serve(host: str, port: int, concurrency: int) -> None:
    """Run everything: Postgres, Redis, web, worker and beat."""
    with listener.bind(host, port) as sock, suppress(KeyboardInterrupt), runtime(apps=False) as services:
        url = public_url(listener.url(sock))
        invitation = _run_init(url)
        listener.listen(sock)
        children = [
            supervisor.Child("web", "--socket", str(sock.fileno()), pass_fds=[sock.fileno()]),
            *_workers(concurrency),
            supervisor.Child("beat", "--url", url),
        ]
        click.echo(f"ReasoningBank is at {url} (Ctrl-C stops it)\n{invitation}", nl=False)
        try:
            supervisor.keep_running(children, services)
        finally:
            ignore_stop_signals()
            supervisor.stop(children)


@click.command()
@needs_database
def init() -> None:
    """Migrate, fetch the embedding model and make the first bank."""
    from memories.access.banks import first_start
    from memories.embedding import spaces
    from reasoningbank.database import schema

    with schema.set_up_lock():
        spaces.prepare()
        sign_in_path = first_start()
    if sign_in_path:
        click.echo(f"Sign in with this one-time link: {public_url()}{sign_in_path}")


@click.command()
@host_option
@port_option
@click.option("--socket", "descriptor", type=int, hidden=True)
@supervised_option
def web(host: str, port: int, descriptor: int | None) -> None:
    """Serve the API and the pages."""
    sock = listener.bind(host, port) if descriptor is None else socket.socket(fileno=descriptor)
    with sock, suppress(KeyboardInterrupt), runtime():
        import uvicorn
        from django.conf import settings

        from reasoningbank.asgi import application

        _warm()
        sys.setswitchinterval(THREAD_TURN_SECONDS)
        listener.listen(sock)
        if descriptor is None:
            click.echo(f"Listening at {listener.url(sock)}", err=True)
        config = uvicorn.Config(
            application,
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            forwarded_allow_ips=settings.TRUSTED_PROXIES,
            timeout_keep_alive=75,  # longer than a proxy's, so that the proxy is the one that hangs up
            timeout_graceful_shutdown=5,
        )
        uvicorn.Server(config).run(sockets=[sock])


@click.command()
@concurrency_option
@click.option(
    "--queues",
    type=click.Choice([*QUEUES, ",".join(QUEUES)]),
    default=",".join(QUEUES),
    show_default=True,
    help="llm is the work that may call the language model; quick is all the rest.",
)
@supervised_option
def worker(concurrency: int, queues: str) -> None:
    """Judge, distill and consolidate in the background."""
    with suppress(KeyboardInterrupt), runtime():
        from memories import llm
        from reasoningbank.celery import app, quieten
        from reasoningbank.database import schema

        quieten()
        app.loader.import_default_modules()
        if llm.enabled() and "llm" in queues:
            # Import before forking, or each process would import at low priority, which can take minutes.
            importlib.import_module("memories.llm.provider")
        os.nice(WORKER_NICENESS)  # learning can wait; retrieval cannot
        schema.disconnect()  # connections must not cross a fork
        gc.freeze()  # keeps the memory pages that forked processes share from being copied
        consumer = app.Worker(
            concurrency=concurrency,
            queues=queues.split(","),
            prefetch_multiplier=1,  # a busy worker must not hoard messages that idle ones could take
            quiet=True,
            without_mingle=True,
            without_gossip=True,
        )
        consumer.start()
        raise SystemExit(consumer.exitcode)


@click.command()
@click.option("--url", hidden=True)
@supervised_option
def beat(url: str | None) -> None:
    """Schedule the check for due jobs and the daily upkeep, and send alerts."""
    with suppress(KeyboardInterrupt), runtime():
        from celery.beat import Scheduler, Service

        from analytics.alerts.sending import watch
        from reasoningbank.celery import app, quieten

        quieten()
        threading.Thread(target=watch, args=[url or public_url()], name="alerts", daemon=True).start()
        Service(app, scheduler_cls=Scheduler).start()  # the default scheduler writes a file to the cwd


def _workers(concurrency: int) -> list[supervisor.Child]:
    """The workers to start. With an LLM each queue has its own, so that slow calls hold up nothing else."""
    from django.conf import settings

    return [
        supervisor.Child("worker", "--concurrency", str(concurrency), "--queues", queue)
        for queue in (QUEUES if settings.LLM else ["quick"])
    ]


def _run_init(url: str) -> str:
    """Run `init` and return its output. A subprocess keeps the apps and the model out of the supervisor."""
    result = subprocess.run(
        supervisor.command("init"),
        env={**os.environ, "REASONINGBANK_PUBLIC_URL": url},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    if result.returncode:
        raise SystemExit(1)  # `init` has printed the reason
    return result.stdout


def _warm() -> None:
    """Import the views and load the embedding model, so that the first request need not."""
    from django import db
    from django.urls import get_resolver

    from memories.embedding import spaces

    get_resolver().check()
    try:
        spaces.warm()
    except Unavailable as error:
        logger.warning("%s", error)
    db.connection.close()
    gc.freeze()
    gc.set_threshold(10_000)  # at the default of 700 new objects, every request would pay for a collection
