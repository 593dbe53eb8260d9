import os
import signal
import stat

import psycopg
import pytest
import redis
from django.conf import settings

from memories.errors import Unavailable
from reasoningbank.home import socket_folder, stored_secret_key
from reasoningbank.runtime.services import Services
from tests.harness.server import eventually


def services_in(home):
    return Services(home=home, cache=settings.CACHE, durable=False)


def connect(home):
    return psycopg.connect(host=str(socket_folder(home)), user="reasoningbank", autocommit=True)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("services") / ("a long name, with 'spaces' and {braces} " * 5) / "é"


def test_the_last_user_stops_the_services(home):
    first = services_in(home).__enter__()
    with services_in(home) as second:
        first.__exit__()
        assert connect(home).execute("SELECT 1").fetchone() == (1,)
        assert redis.Redis(unix_socket_path=str(socket_folder(home) / "redis.sock")).ping()

    assert not any(daemon.is_running() for daemon in second.daemons)


def test_only_the_owner_reaches_the_sockets_and_postgres_is_not_root(home):
    with services_in(home):
        folder = socket_folder(home).stat()

    assert stat.S_IMODE(folder.st_mode) == 0o700
    assert folder.st_uid != 0


def test_killed_services_are_revived_with_their_data(home):
    with services_in(home) as services:
        with connect(home) as connection:
            connection.execute("CREATE TABLE kept AS SELECT 7")
        for daemon in services.daemons:
            os.kill(daemon.recorded_pid(), signal.SIGKILL)
        eventually(lambda: not any(daemon.is_running() for daemon in services.daemons))

        assert services.revive() == ["Postgres", "Redis"]
        assert connect(home).execute("TABLE kept").fetchone() == (7,)


def test_a_service_that_cannot_start_says_why(tmp_path):
    (tmp_path / "postgres").mkdir()

    with pytest.raises(Unavailable, match=r"Postgres did not start.*postgres\.log"), services_in(tmp_path):
        pass


def test_the_secret_key_is_made_once_and_kept_private(tmp_path):
    assert stored_secret_key(tmp_path) == stored_secret_key(tmp_path) != stored_secret_key(tmp_path / "other")
    assert stat.S_IMODE((tmp_path / "secret-key").stat().st_mode) == 0o600
