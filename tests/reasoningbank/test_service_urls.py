"""The URLs of one's own Postgres and Redis. The tests of TLS use a real Redis with a certificate of ours."""

import socket
import subprocess
from contextlib import suppress

import pytest
from celery import Celery
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from kombu.exceptions import OperationalError
from redis import Redis, RedisError

from reasoningbank import environment
from reasoningbank.runtime.services import programs
from reasoningbank.runtime.services.postgres import NEWEST_MAJOR
from reasoningbank.service_urls import broker_settings, database_settings, redis_url
from tests.harness.server import eventually

PASSWORD, QUOTED = "dummy;p@ss/word", "dummy%3Bp%40ss%2Fword"


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("postgres://u@%2FSocket%2Fdir/db", {"USER": "u", "HOST": "/Socket/dir", "NAME": "db"}),
        ("postgresql:///db?host=/run/pg&port=6543", {"HOST": "/run/pg", "PORT": "6543", "NAME": "db"}),
        ("postgresql://?dbname=db&user=u&password=a+b", {"NAME": "db", "USER": "u", "PASSWORD": "a+b"}),
        ("postgres://u:0%401@[::1]:5433/a+b", {"PASSWORD": "0@1", "HOST": "::1", "NAME": "a+b"}),
        ("postgres://one,two:5433/db", {"HOST": "one,two", "PORT": ",5433"}),
        ("postgres://h/db?sslmode=verify-full", {"OPTIONS": {"sslmode": "verify-full"}}),
        ("postgresql://?service=bank", {"NAME": "", "OPTIONS": {"service": "bank"}}),
        ("host=/run/pg dbname='my bank'", {"HOST": "/run/pg", "NAME": "my bank"}),
        # Release 0.1.0 took these, though libpq does not.
        ("psql://u:p@ss%@h/db", {"USER": "u", "PASSWORD": "p@ss%", "HOST": "h"}),
        ("pgsql://u@//var/run/postgresql/db", {"HOST": "/var/run/postgresql", "NAME": "db"}),
        ("postgres://h/db?options=-c+search_path%3Dbank", {"OPTIONS": {"options": "-c search_path=bank"}}),
    ],
)
def test_a_database_url_is_read_as_libpq_reads_it(url, expected):
    assert database_settings(url).items() >= expected.items()


@pytest.mark.parametrize(
    "url",
    [
        "mysql://u:dummy-password@h/db",
        "postgres://u:dummy-password@h",
        "postgres://u:dummy-password@[::1/db",
        "postgres://u:dummy-password@h/db?colour=red",
        "redis://:dummy-password@h:port",
        "redis://:dummy-password@h?colour=red",
        "redis://:dummy-password@h?ssl_cert_reqs=none",
        "rediss://:dummy-password@h?ssl_cert_reqs=perhaps",
    ],
)
def test_a_bad_url_is_named_without_its_password(monkeypatch, url):
    monkeypatch.setenv("REASONINGBANK_SOME_URL", url)
    with pytest.raises(ImproperlyConfigured, match="REASONINGBANK_SOME_URL must be") as refusal:
        environment.redis_url("SOME_URL", "") if url.startswith("redis") else environment.database("SOME_URL")
    assert "dummy-password" not in str(refusal.value)


@pytest.fixture(scope="module")
def places(tmp_path_factory):
    """A Redis with a password, on a socket and behind a certificate that it signed itself for 127.0.0.1."""
    folder = tmp_path_factory.mktemp("tls")
    tools = programs.installed(cache=settings.CACHE, postgres_major=NEWEST_MAJOR)
    signing = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem -subj /CN=test"
    command = [tools / "openssl", *signing.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = (
        f"--port 0 --bind 127.0.0.1 --tls-port {port} --tls-auth-clients no --unixsocket redis.sock"
        f" --tls-cert-file certificate.pem --tls-key-file key.pem --requirepass {PASSWORD}"
    )
    with subprocess.Popen([tools / "redis-server", *options.split(), "--save", ""], cwd=folder) as server:
        try:
            eventually((folder / "redis.sock").exists)
            yield {"port": port, "folder": folder, "trust": f"ssl_ca_certs={folder}/certificate.pem"}
        finally:
            server.terminate()


def through_redis_py(url):
    """The number of the database that it reaches, if any."""
    with suppress(RedisError), Redis.from_url(url) as client:
        return int(client.client_info()["db"])
    return None


def through_celery(url):
    app = Celery(set_as_current=False, fixups=[], changes=broker_settings(url))
    with suppress(OperationalError), app.connection_for_write() as broker:
        return int(broker.ensure_connection(max_retries=0).default_channel.client.client_info()["db"])
    return None


@pytest.mark.parametrize(
    ("place", "database"),
    [
        ("rediss://{login}127.0.0.1:{port}/1", None),
        ("rediss://{login}127.0.0.1:{port}/1?{trust}", 1),
        ("rediss://{login}localhost:{port}/1?{trust}", None),
        ("rediss://{login}localhost:{port}/1?{trust}&ssl_check_hostname=no", 1),
        ("rediss://{login}127.0.0.1:{port}?ssl_cert_reqs=none", 0),
        ("rediss://{login}127.0.0.1:{port}?ssl_cert_reqs=CERT_NONE", 0),
        ("rediss://{login}127.0.0.1:{port}?ssl_cert_reqs=CERT_REQUIRED", None),
        ("rediss://default{login}127.0.0.1:{port}?{trust}&db=2&socket_timeout=3", 2),
        ("unix://{login}{folder}/redis.sock?db=3", 3),
        ("unix://{folder}/redis.sock?password={password}", 0),
    ],
)
def test_celery_and_redis_py_take_the_same_url_and_verify_alike(places, place, database):
    url = redis_url(place.format(login=f":{QUOTED}@", password=QUOTED, **places))

    assert (through_redis_py(url), through_celery(url)) == (database, database)
