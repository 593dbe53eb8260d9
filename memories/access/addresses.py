"""The bank in a page's URL: `/banks/acme/memories`.

Routes are declared without a bank. During a page request, `/banks/NAME/` is Django's script prefix, so
`reverse`, `redirect` and `{% url %}` all give URLs in that bank.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote

from django.urls import get_script_prefix, set_script_prefix

ROUTE = "banks/<str:bank>/"


def bank_path(name: str) -> str:
    """The URL path of a bank's overview. Every other page of that bank is under it."""
    return f"/banks/{quote(name, safe='')}/"


def bank_named_in(path: str) -> str:
    """The bank name in a decoded path, such as `request.path`, or "" if there is none."""
    found = re.match(r"/banks/([^/]+)/", path)
    return found[1] if found else ""


@contextmanager
def links_into(name: str) -> Iterator[None]:
    outer = get_script_prefix()
    set_script_prefix(f"/banks/{name}/")  # Django quotes it.
    try:
        yield
    finally:
        set_script_prefix(outer)
