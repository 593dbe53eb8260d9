"""The Celery app. A message only wakes a worker: jobs are in Postgres, where a periodic sweep finds them."""

import logging
import warnings
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import Any

import django
from celery import Celery, Task, signals
from celery.beat import SchedulingError
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning
from celery.loaders.app import AppLoader
from django import db
from django.apps import apps
from django.conf import settings
from kombu.exceptions import OperationalError
from redis import RedisError

from reasoningbank.service_urls import broker_settings

SWEEP_SECONDS = min(10, settings.LEASE_SECONDS / 3)
HOUR = 3600


class Loader(AppLoader):
    def init_worker(self) -> None:
        """Set up Django in worker processes that were spawned rather than forked, as on macOS."""
        if not apps.ready:
            django.setup()
        super().init_worker()

    def import_task_module(self, module: str) -> ModuleType:
        """Import normally: Celery's version puts the current folder first on the import path."""
        return import_module(module)


# `fixups=[]` omits Celery's Django fix-up, which rebuilds the connection pool per task and puts the current
# folder first on the import path.
app = Celery("reasoningbank", fixups=[], loader=Loader, task_cls="celery.contrib.django.task:DjangoTask")
app.conf.update(
    **broker_settings(settings.REDIS_URL),
    imports=["memories.tasks"],
    broker_connection_timeout=1,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options={
        "global_keyprefix": "reasoningbank:",
        "socket_connect_timeout": 1,
        "socket_timeout": 1,
        "max_retries": 0,
        # Wake-up messages need no redelivery. An acknowledgement that Redis missed would hold a prefetch
        # slot for ever, and a worker with no free slot never reads again.
        "ack_emulation": False,
    },
    task_default_queue="quick",
    task_publish_retry=False,
    task_ignore_result=True,
    worker_enable_remote_control=False,
    worker_proc_alive_timeout=60,  # the default kills a new process that a busy machine holds up for 4 s
    beat_schedule={
        "sweep": {
            "task": "memories.tasks.sweep",
            "schedule": SWEEP_SECONDS,
            "options": {"expires": 3 * SWEEP_SECONDS},
        },
        "daily": {"task": "memories.tasks.daily", "schedule": HOUR, "options": {"expires": HOUR}},
    },
)
app.set_default()


def quieten() -> None:
    """Log a Redis outage as one line, without a traceback, and silence warnings that do not apply."""
    warnings.simplefilter("ignore", SecurityWarning)  # running as root is supported, and pickle is refused
    warnings.simplefilter("ignore", CPendingDeprecationWarning)
    for name in ("celery.worker.consumer.consumer", "celery.beat"):
        logging.getLogger(name).addFilter(_shorten_outage)


def _shorten_outage(record: logging.LogRecord) -> bool:
    if record.exc_info and isinstance(record.exc_info[1], (RedisError, OperationalError, SchedulingError)):
        record.msg, record.args, record.exc_info = "Redis is out of reach: %s", (record.exc_info[1],), None
    return True


@signals.setup_logging.connect
def _keep_django_logging(**_: object) -> None:
    """Celery leaves logging alone when this signal has a receiver."""


@signals.task_postrun.connect
def _return_connection(task: "Task[Any, Any]", **_: object) -> None:
    if not task.request.is_eager:
        db.close_old_connections()
        db.reset_queries()


@signals.beat_init.connect
def _catch_up(**_: object) -> None:
    """Run scheduled tasks at start-up, or a server that restarts within the hour would never run them."""
    with suppress(OperationalError):
        for entry in app.conf.beat_schedule.values():
            app.send_task(entry["task"], **entry["options"])
