"""The public URLs of this server and its banks."""

from django import template
from django.conf import settings
from django.http import HttpRequest

from memories.access.addresses import bank_named_in, bank_path

register = template.Library()
register.filter(bank_path)


@register.filter
def server_address(request: HttpRequest) -> str:
    return settings.PUBLIC_URL or request.build_absolute_uri("/").removesuffix("/")


@register.filter
def overview_above(path: str) -> str:
    """The overview URL of the bank in `path`. On Django's own error pages, `{% url %}` knows no bank."""
    name = bank_named_in(path)
    return bank_path(name) if name else "/"
