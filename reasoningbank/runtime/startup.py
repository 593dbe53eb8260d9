"""Set-up for commands. Django is imported only when a command runs, so that `--help` is quick."""

import functools
import logging.config
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, ParamSpec, TypeVar

import click

from memories.errors import Refusal

if TYPE_CHECKING:
    from reasoningbank.runtime.services import Services

P = ParamSpec("P")
R = TypeVar("R")

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def needs_database(command: Callable[P, R]) -> Callable[P, R]:
    """Run `command` with Django set up and a migrated database. Goes below click's decorators."""

    @functools.wraps(command)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        with runtime():
            return command(*args, **kwargs)

    return run


@contextmanager
def runtime(*, apps: bool = True) -> Iterator["Services"]:
    """Start the services and, with `apps`, set up Django and migrate the database.

    Expected failures inside the block become one sentence and exit status 1.
    """
    # Not setdefault: a value in the environment belongs to the user's own application.
    os.environ["DJANGO_SETTINGS_MODULE"] = "reasoningbank.settings"
    with _interruptible(), _plain_errors():
        import django
        from django.conf import settings

        from reasoningbank.database import schema
        from reasoningbank.runtime.services import Services

        if apps:
            django.setup()
        else:
            logging.config.dictConfig(settings.LOGGING)
        with Services(
            home=settings.HOME,
            cache=settings.CACHE,
            postgres=settings.EMBEDDED_POSTGRES,
            redis=settings.EMBEDDED_REDIS,
        ) as services:
            try:
                if apps:
                    schema.bring_up_to_date()
                yield services
            finally:
                ignore_stop_signals()
                schema.disconnect()


def public_url(default: str = "http://127.0.0.1:8000") -> str:
    from django.conf import settings

    return settings.PUBLIC_URL or default


def ignore_stop_signals() -> None:
    """Ignore STOP_SIGNALS, so that a second Ctrl-C during cleanup cannot leave processes behind."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


@contextmanager
def _interruptible() -> Iterator[None]:
    """Make every stop signal raise KeyboardInterrupt, so that cleanup code runs."""
    before = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    for number, handler in before.items():
        if (number, handler) != (signal.SIGHUP, signal.SIG_IGN):  # respect nohup
            signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _plain_errors() -> Iterator[None]:
    import psycopg
    from django import db
    from django.core.exceptions import ImproperlyConfigured
    from kombu.exceptions import OperationalError as BrokerError

    try:
        yield
    except (Refusal, ImproperlyConfigured) as error:
        raise click.ClickException(str(error)) from error
    except (db.OperationalError, db.InterfaceError, db.NotSupportedError, psycopg.OperationalError) as error:
        raise click.ClickException(f"Could not use the database: {_first_line(error)}.") from error
    except BrokerError as error:
        raise click.ClickException(f"Could not reach Redis: {_first_line(error)}.") from error
    except OSError as error:
        if error.filename is None:
            raise
        raise click.ClickException(f"Could not use {error.filename}: {error.strerror}.") from error


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")
