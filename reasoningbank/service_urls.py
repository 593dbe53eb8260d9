"""The URLs of Postgres and Redis, each read by its own client library. A bad one raises ValueError."""

import re
from typing import Any
from urllib.parse import quote, urlsplit

import psycopg
from kombu.utils.url import as_url
from psycopg.conninfo import conninfo_to_dict
from redis import ConnectionPool, RedisError

DJANGO_NAMES = {"dbname": "NAME", "user": "USER", "password": "PASSWORD", "host": "HOST", "port": "PORT"}


def database_settings(url: str) -> dict[str, Any]:
    """Django's settings for whatever libpq would connect to."""
    try:
        options = conninfo_to_dict(_in_libpq_spelling(url))
    except psycopg.ProgrammingError:
        raise ValueError from None  # libpq's message may quote the password
    if not options.keys() & {"dbname", "service"}:
        raise ValueError
    return {name: options.pop(keyword, "") for keyword, name in DJANGO_NAMES.items()} | {"OPTIONS": options}


def _in_libpq_spelling(url: str) -> str:
    """Rewrite a URL from the forms that are usual in Django projects, which must keep working, to libpq's.

    Those forms are other names for the scheme, a bare @ or % in a password, a socket's folder before the
    database's name, and + for a space in `options`.
    """
    if not (found := re.fullmatch(r"(?:postgres(?:ql)?|pg?sql)://(?:([^/]*)@)?(.*)", url)):
        return url
    login = re.sub(r"@|%(?![\da-fA-F]{2})", lambda sign: quote(sign[0]), found[1] or "")
    rest = re.sub(r"^/(/[^?]*)(?=/)", lambda folder: folder[1].replace("/", "%2F"), found[2])
    rest = re.sub(r"[?&]options=[^&]*", lambda options: options[0].replace("+", "%20"), rest)
    return f"postgresql://{login}@{rest}"


def redis_url(url: str) -> str:
    """Validate a Redis URL, rewriting Celery's `CERT_REQUIRED` to redis-py's `required`."""
    url = re.sub(r"(?<=[?&]ssl_cert_reqs=)CERT_(\w+)", lambda level: level[1].lower(), url)
    try:
        ConnectionPool.from_url(url).make_connection()  # It checks the options, and connects to nothing.
    except (TypeError, RedisError):
        raise ValueError from None
    return url


def broker_settings(url: str) -> dict[str, Any]:
    """Celery's broker settings for a redis-py URL, with redis-py's certificate checks.

    Given the URL itself, Celery would accept any certificate, and fail on most of redis-py's options.
    """
    options = ConnectionPool.from_url(url).connection_kwargs
    scheme, database = urlsplit(url).scheme, str(options.get("db", 0))
    user, password = options.get("username"), options.get("password")
    if scheme == "unix":
        socket = as_url("redis+socket", user=user, password=password, path=options["path"].lstrip("/"))
        broker = f"{socket}?virtual_host={database}"
    else:
        broker = as_url(scheme, options.get("host"), options.get("port"), user, password, database)
    tls = {name: value for name, value in options.items() if name.startswith("ssl_")}
    return {
        "broker_url": broker,
        # CELERY_BROKER_URL, probably meant for another application, overrides `broker_url` but not these.
        "broker_read_url": broker,
        "broker_write_url": broker,
        "broker_use_ssl": scheme == "rediss" and {"ssl_cert_reqs": "required", **tls},
    }
