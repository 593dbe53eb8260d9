"""Host names: which ones the server answers to, and which are on loopback."""

from collections.abc import Callable
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

if TYPE_CHECKING:
    from django.http import HttpRequest, HttpResponse

LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
HEALTH_CHECKS = ("/healthz", "/readyz")

Handler = Callable[["HttpRequest"], "HttpResponse"]


def host_of(url: str) -> str:
    """The URL's host as a Host header spells it, without the port."""
    name = urlsplit(url).hostname or ""
    return f"[{name}]" if ":" in name else name.encode("idna").decode()


def allowed_hosts(public_url: str, others: list[str]) -> list[str]:
    """ALLOWED_HOSTS: the configured hosts plus loopback, or any host if none is configured."""
    named = [host_of(public_url), *others] if public_url else others
    return [*named, *LOOPBACK] if named else ["*"]


def is_exposed(url: str) -> bool:
    """Whether what is sent to `url` crosses a network unencrypted."""
    return url.startswith("http://") and host_of(url) not in LOOPBACK


def health_checks_on_any_host(get_response: Handler) -> Handler:
    """Exempt health checks from ALLOWED_HOSTS, since load balancers call by unpredictable addresses."""

    def middleware(request: "HttpRequest") -> "HttpResponse":
        if request.path in HEALTH_CHECKS:
            request.META["HTTP_HOST"] = LOOPBACK[0]
        return get_response(request)

    return middleware
