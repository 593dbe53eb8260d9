"""The addresses that a bank's alerts go to. Only commands set them: no key or member can aim the server."""

import logging
import re
from typing import TYPE_CHECKING

from django.db.models import QuerySet

from memories.access import audit
from memories.access.actors import Actor
from memories.db.locks import writing
from memories.errors import Invalid, NotFound
from memories.models import Bank, Channel

if TYPE_CHECKING:
    from apprise import NotifyBase

SEND_SECONDS = 30
_WITH_HOSTS = ("json", "xml", "form", "mailto", "http")
_HOST = re.compile(r"\w+://(?:[^/?]*@)?([\w.-]+(?::\d+)?)(?:[/?][^@]*)?$")


def channels_of(bank: Bank) -> QuerySet[Channel]:
    return Channel.of(bank).order_by("created_at")


def add_channel(actor: Actor, url: str) -> tuple[Channel, bool]:
    _service(url)
    with writing(actor.bank):
        channel, created = Channel.objects.get_or_create(bank=actor.bank, url=url)
        if created:
            audit.record(actor, "alerts.added", channel, service=_scheme(url))
    return channel, created


def remove_channel(actor: Actor, url_or_id: str) -> None:
    with writing(actor.bank):
        named = (
            each for each in channels_of(actor.bank) if url_or_id in (each.url, short_id(each), str(each.id))
        )
        if not (channel := next(named, None)):
            raise NotFound(f"The bank {actor.bank.name} has no such address. `notify list` shows the ids.")
        audit.record(actor, "alerts.removed", channel, service=_scheme(channel.url))
        channel.delete()


def short_id(channel: Channel) -> str:
    return channel.id.hex[:8]


def shown_url(channel: Channel) -> str:
    """The service, and the host if it is one that the operator chose. Any other part may be a secret."""
    scheme, host = _scheme(channel.url), _HOST.match(channel.url)
    return f"{scheme}://{host[1]}/…" if host and scheme.removesuffix("s") in _WITH_HOSTS else f"{scheme}://…"


def _scheme(url: str) -> str:
    return url.partition("://")[0][:20]


def deliver(channel: Channel, title: str, body: str) -> str:
    """Send one message. Return why it was not delivered, or ""."""
    from apprise import Apprise, NotifyFormat, NotifyType

    try:
        sender = Apprise(_service(channel.url))
    except Invalid as error:  # a later Apprise may drop a service
        return str(error)
    result = sender.notify(
        body, title, NotifyType.WARNING, NotifyFormat.TEXT, timeout=SEND_SECONDS, log_level=logging.WARNING
    )
    return (
        "" if result else " ".join(entry.message for entry in result.logs())[:300] or "It was not delivered."
    )


def _service(url: str) -> "NotifyBase":
    from apprise import Apprise  # it loads over a hundred services, which only a bank with alerts needs

    if not (service := Apprise.instantiate(url)):
        raise Invalid(
            "That is not an address that Apprise can use. A webhook is jsons://HOST/PATH, Slack is "
            "slack://TOKEN/TOKEN/TOKEN, and e-mail is mailtos://USER:PASSWORD@HOST."
        )
    return service
