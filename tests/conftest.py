"""Each session has a temporary home. Its Postgres and Redis start when a test first needs the database."""

import os
import shutil
import tempfile
from pathlib import Path

import django
import pytest
from django.conf import settings

from reasoningbank.runtime.services import Services
from tests.harness.environment import isolate

SCRATCH = Path(tempfile.mkdtemp(prefix="reasoningbank-test-"))
isolate(SCRATCH)
django.setup()

pytest_plugins = ["tests.harness.server", "tests.harness.browser", "tests.harness.llm", "tests.fixtures"]


def pytest_configure():
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # for speed


def pytest_xdist_setupnodes():
    """Or pytest-django would read the settings in each worker before this file gives it a home of its own."""
    del os.environ["DJANGO_SETTINGS_MODULE"]


def pytest_make_parametrize_id(val):
    """Workers must agree on tests' names, and gzipped bytes hold the time."""
    return "bytes" if isinstance(val, bytes) else None


def pytest_unconfigure():
    shutil.rmtree(SCRATCH, ignore_errors=True)


@pytest.fixture(scope="session")
def services():
    with Services(home=settings.HOME, cache=settings.CACHE, durable=False) as running:
        yield running


@pytest.fixture(scope="session")
def django_db_modify_db_settings(services):
    """pytest-django asks for this just before it creates the test database."""
