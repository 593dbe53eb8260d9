"""Flash messages tagged with their bank, since all of a browser's tabs share one message store."""

from django.contrib import messages
from django.contrib.messages.storage.fallback import FallbackStorage
from django.http import HttpRequest

from memories.access.addresses import bank_named_in

NO_BANK = "*"


class Storage(FallbackStorage):
    """Stores the bank's name in `extra_tags`. Other banks' pages show "In the bank NAME:" first."""

    def add(self, level: int, message: str, extra_tags: str | None = "") -> None:
        super().add(level, message, "" if extra_tags == NO_BANK else bank_named_in(self.request.path))


def announce(request: HttpRequest, message: str) -> None:
    """Flash a success message that belongs to no bank."""
    messages.success(request, message, extra_tags=NO_BANK)
