"""Sending each address its bank's news in one message, and then nothing for a while.

`beat` runs this itself. A task for the workers could not tell anyone that the workers have stopped.
"""

import logging
import time
from datetime import timedelta
from typing import NoReturn

from django import db
from django.conf import settings
from django.utils import timezone

from analytics.alerts import news
from analytics.alerts.channels import deliver, short_id
from memories.access.addresses import bank_path
from memories.models import Channel

LOOK_SECONDS = 30

log = logging.getLogger(__name__)


def watch(server_url: str) -> NoReturn:
    while True:
        time.sleep(min(LOOK_SECONDS, settings.ALERT_SECONDS))
        try:
            send_due(server_url)
        except (db.OperationalError, db.InterfaceError) as error:
            log.warning("The database is out of reach: %s", error)
        except Exception:
            log.exception("Alerts could not be sent.")
        db.close_old_connections()


def send_due(server_url: str) -> None:
    for channel in Channel.objects.filter(due_at__lte=timezone.now()).select_related("bank"):
        alerts = news.current(channel.bank, channel.told)
        told, fresh = news.still_told(alerts, channel.told), news.untold(alerts, channel.told)
        pause = timedelta(seconds=settings.ALERT_SECONDS * bool(fresh))
        # Of several `beat` processes, only the one whose update matches goes on.
        unclaimed = Channel.objects.filter(id=channel.id, due_at=channel.due_at)
        if unclaimed.update(told=told, due_at=timezone.now() + pause) and fresh:
            _send(channel, fresh, told, server_url)


def send_test(channel: Channel, server_url: str) -> str:
    """Return why the message was not delivered, or ""."""
    return _deliver(
        channel, [news.Alert("test", "This is a test. The bank's alerts will come here.", "")], server_url
    )


def _send(channel: Channel, alerts: list[news.Alert], told: news.Told, server_url: str) -> None:
    """What is not delivered stays untold, and so is in the next message."""
    if error := _deliver(channel, alerts, server_url):
        log.warning("An alert was not delivered to the address %s: %s", short_id(channel), error)
    else:
        Channel.objects.filter(id=channel.id).update(
            told={**told, **{alert.key: alert.at for alert in alerts}}
        )


def _deliver(channel: Channel, alerts: list[news.Alert], server_url: str) -> str:
    bank = channel.bank.name
    body = "\n\n".join(dict.fromkeys(f"{a.sentence}\n{server_url}{bank_path(bank)}{a.page}" for a in alerts))
    error = deliver(channel, f"ReasoningBank: {bank}", body)
    Channel.objects.filter(id=channel.id).update(error=error)
    return error
