"""Checks for settings that work, but are not safe."""

import os
from collections.abc import Iterator

from django.conf import settings

from reasoningbank import environment
from reasoningbank.doctor import Finding
from reasoningbank.home import secret_key_file
from reasoningbank.web.hosts import is_exposed

SHORTEST_SECRET_KEY = 50


def hazards() -> Iterator[Finding]:
    if settings.DEBUG:
        yield Finding("fail", "Debug pages show settings and data to anybody: unset REASONINGBANK_DEBUG.")
    if 0 < len(environment.text("SECRET_KEY")) < SHORTEST_SECRET_KEY:
        yield Finding("warn", "REASONINGBANK_SECRET_KEY is short: use `openssl rand -hex 32`.")
    key = secret_key_file(settings.HOME)
    if os.access(key, os.F_OK) and key.stat().st_mode & 0o077:
        yield Finding("warn", f"Other users may read {key}: run `chmod 600` on it.")
    for name in ("PUBLIC_URL", "LLM_BASE_URL", "EMBEDDER_BASE_URL"):
        if is_exposed(getattr(settings, name)):
            yield Finding("warn", f"REASONINGBANK_{name} carries keys and runs unencrypted: use https://.")
    if settings.PUBLIC_URL and "*" in settings.ALLOWED_HOSTS:
        yield Finding("warn", "Any host name is answered: take * out of REASONINGBANK_ALLOWED_HOSTS.")
    if "*" in settings.TRUSTED_PROXIES:
        yield Finding("warn", "Callers can forge their address: name your REASONINGBANK_TRUSTED_PROXIES.")
