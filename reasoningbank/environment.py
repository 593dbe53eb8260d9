"""Readers for REASONINGBANK_* variables. An empty variable is unset; a bad one is named in the error."""

import logging
import os
import re
from ipaddress import ip_network
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from reasoningbank import service_urls
from reasoningbank.web.hosts import is_exposed

PREFIX = "REASONINGBANK_"


def text(name: str, default: str = "") -> str:
    return os.environ.get(PREFIX + name, "").strip() or default


def flag(name: str) -> bool:
    return text(name).lower() in ("1", "true", "yes", "y", "on", "ok")


def folder(name: str, default: Path) -> Path:
    return Path(text(name) or default).expanduser().resolve()


def count(name: str, default: int) -> int:
    if not (value := text(name)):
        return default
    if not value.isdecimal() or int(value) < 1:
        raise _bad(name, f"a whole number above zero, not {value!r}")
    return int(value)


def words(name: str, default: str = "") -> list[str]:
    return text(name, default).replace(",", " ").split()


def choice(name: str, default: str, *, among: tuple[str, ...]) -> str:
    value = text(name, default).lower()
    if value not in among:
        raise _bad(name, f"one of {', '.join(among)}")
    return value


def networks(name: str, default: str) -> list[str]:
    values = words(name, default)
    try:
        return values if values == ["*"] else [str(ip_network(value, strict=False)) for value in values]
    except ValueError:
        raise _bad(name, "addresses or networks, such as 10.0.0.0/8, separated by commas") from None


def origin(name: str) -> str:
    value = text(name).rstrip("/")
    if value and not re.fullmatch(r"https?://([\w-]{1,63}(\.[\w-]{1,63})*|\[[\da-fA-F:]+\])(:\d+)?", value):
        raise _bad(name, "a URL without a path, such as https://bank.example.com")
    return value


def issuer(name: str, *, client_id: str) -> str:
    value = http_url(name)
    if is_exposed(value):
        raise _bad(name, "an https:// URL, unless it is on loopback")
    if value and not text(client_id):
        raise _bad(client_id, f"set together with {PREFIX}{name}")
    return value


def language_model(name: str) -> str:
    value = text(name)
    provider, _, model = value.partition(":")
    if value and (provider not in ("anthropic", "openai") or model.split() != [model]):
        raise _bad(name, "anthropic:MODEL or openai:MODEL (for a compatible server too), or unset")
    return value


def http_url(name: str) -> str:
    value = text(name)
    if value and not value.startswith(("http://", "https://")):
        raise _bad(name, "an http:// or https:// URL")
    return value


def provider_key(name: str, model: str) -> str:
    """Read the variable, falling back on the provider's own, such as OPENAI_API_KEY."""
    own = os.environ.get(f"{model.partition(':')[0].upper()}_API_KEY", "") if model else ""
    return text(name, own.strip())


def log_level(name: str, default: str) -> str:
    value = text(name, default).upper()
    if value not in logging.getLevelNamesMapping():
        raise _bad(name, "DEBUG, INFO, WARNING or ERROR")
    return value


def redis_url(name: str, default: str) -> str:
    try:
        return service_urls.redis_url(text(name, default))
    except ValueError:
        raise _bad(name, "a redis://, rediss:// or unix:// URL, with no options but redis-py's") from None


def database(name: str) -> dict[str, Any]:
    """Django's settings for the database at the URL, or {} if the variable is unset."""
    try:
        return service_urls.database_settings(text(name)) if text(name) else {}
    except ValueError:
        example = "postgres://USER:PASSWORD@HOST:5432/NAME"
        raise _bad(name, f"a URL such as {example}, with no options but libpq's") from None


def _bad(name: str, expected: str) -> ImproperlyConfigured:
    return ImproperlyConfigured(f"{PREFIX}{name} must be {expected}.")
