"""Keeps tests apart from the settings, keys and data of whoever runs them."""

import os
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
DOWNLOADS = CHECKOUT / ".cache"
FOREIGN = ("REASONINGBANK_", "ANTHROPIC_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_", "OTEL_", "CELERY_", "PG")


def isolate(home):
    for name in [name for name in os.environ if name.startswith(FOREIGN)]:
        del os.environ[name]
    os.environ.update(
        DJANGO_SETTINGS_MODULE="reasoningbank.settings",
        REASONINGBANK_HOME=str(home),
        REASONINGBANK_CACHE=str(DOWNLOADS),
        OPENAI_AGENTS_DISABLE_TRACING="1",
    )
