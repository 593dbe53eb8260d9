"""Flash messages that know their bank, since all of a browser's tabs draw on one store of them."""

from django.contrib import messages
from django.contrib.messages.storage.fallback import FallbackStorage
from django.http import HttpRequest

from memories.access.addresses import bank_named_in

NO_BANK = "*"


class Storage(FallbackStorage):
    """A message's `extra_tags` is the name of its bank. Any other bank's page puts that name before it."""

    def add(self, level: int, message: str, extra_tags: str | None = "") -> None:
        super().add(level, message, "" if extra_tags == NO_BANK else bank_named_in(self.request.path))


def announce(request: HttpRequest, message: str) -> None:
    """Report a success in words that are true on any bank's page."""
    messages.success(request, message, extra_tags=NO_BANK)
