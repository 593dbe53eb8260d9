"""Runs the checks in order. A failed check skips only those that depend on it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from memories.errors import Refusal
from reasoningbank.doctor import Finding, machine, safety, servers
from reasoningbank.runtime.startup import runtime

Line = tuple[str, Finding]


def examine() -> Iterator[Line]:
    try:
        django.setup()
    except ImproperlyConfigured as error:
        yield "settings", Finding("fail", f"{error} Correct it; nothing else can be checked until then.")
        return
    yield "home", (home := _attempt(machine.home))
    yield "disk", _attempt(machine.disk)
    if home.level == "ok" or not settings.EMBEDDED_POSTGRES:
        yield from _with_services()
    else:
        yield "database", Finding("skip", "It lives in the home folder, as above.")
    yield "llm", _attempt(servers.llm)
    if settings.OIDC_ISSUER:
        yield "sign-on", _attempt(servers.identity_provider)
    for finding in list(safety.hazards()) or [Finding("ok", "Nothing unsafe is set.")]:
        yield "settings", finding


def _with_services() -> Iterator[Line]:
    from reasoningbank.doctor import data  # needs the apps

    with ExitStack() as stack:
        try:
            stack.enter_context(runtime(apps=False))
        except Exception as error:
            yield "services", Finding("fail", str(error))
        usable = True
        for name, check in (
            ("database", data.database),
            ("pgvector", data.pgvector),
            ("migrations", data.migrations),
        ):
            finding = _attempt(check) if usable else Finding("skip", "It needs the line above mended.")
            usable = finding.level == "ok"
            yield name, finding
        yield "redis", _attempt(servers.redis)
        for name, check in (("embedder", data.embedder), ("workers", data.workers)):
            yield name, _attempt(check) if usable else Finding("skip", "It needs the database.")


def _attempt(check: Callable[[], Finding]) -> Finding:
    try:
        return check()
    except Refusal as refusal:
        return Finding("fail", str(refusal))
    except Exception as error:  # whatever is broken, the other checks must still run
        return Finding("fail", f"The check itself failed, with {type(error).__name__}: {error}")
