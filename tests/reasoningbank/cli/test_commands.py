import socket
import subprocess
import sys
from functools import partial
from urllib.parse import quote

import psycopg
import pytest

from reasoningbank.home import socket_folder
from tests.harness.server import Server


def refusal(home, *arguments, **variables):
    result = Server(home, **variables).run(*arguments, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "Traceback" not in result.stderr
    return result.stderr.splitlines()[-1]


@pytest.fixture
def port():
    """A port of our own on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_a_busy_port_is_reported_before_anything_starts(tmp_path, port):
    assert f"Port {port} on 127.0.0.1 is already in use" in refusal(
        tmp_path / "home", "serve", "--port", port
    )
    assert not (tmp_path / "home").exists()


def test_an_unreachable_database_is_one_sentence_without_the_password(tmp_path, port):
    message = refusal(
        tmp_path,
        "init",
        REASONINGBANK_DATABASE_URL=f"postgres://me:dummy-password@127.0.0.1:{port}/bank",
        REASONINGBANK_REDIS_URL=f"redis://127.0.0.1:{port}",
    )

    assert "Could not use the database" in message
    assert "dummy-password" not in message


@pytest.mark.parametrize(
    ("name", "value"),
    [("REASONINGBANK_MAX_BODY_BYTES", "lots"), ("REASONINGBANK_DATABASE_URL", "sqlite:///x")],
)
def test_a_bad_setting_is_named(tmp_path, name, value):
    assert name in refusal(tmp_path, "init", **{name: value})


def test_an_old_pgvector_is_one_sentence(services, settings, tmp_path):
    sockets = str(socket_folder(settings.HOME))
    connect = partial(psycopg.connect, host=sockets, user="reasoningbank", autocommit=True)
    with connect() as server:
        server.execute("CREATE DATABASE old")
        with connect(dbname="old") as old:
            old.execute("CREATE EXTENSION vector")
            old.execute("UPDATE pg_extension SET extversion = '0.5.1' WHERE extname = 'vector'")
        message = refusal(
            tmp_path,
            "init",
            REASONINGBANK_DATABASE_URL=f"postgres://reasoningbank@{quote(sockets, safe='')}/old",
            REASONINGBANK_REDIS_URL=settings.REDIS_URL,
        )
        server.execute("DROP DATABASE old WITH (FORCE)")

    assert "pgvector 0.5.1 is too old: install 0.8" in message


def test_the_command_line_loads_without_django():
    check = "import sys, reasoningbank.cli; sys.exit('django' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
