"""When Postgres stops, or cannot store, callers get a 503 and `/readyz` says so."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx
import psycopg
import pytest
from django.db import OperationalError, connection, connections
from django.test import Client

from benchmarks.drill.roles import Roles, service_urls
from memories.access.actors import Actor
from memories.access.members import create_user
from memories.db.sql import fetch
from reasoningbank.home import socket_folder
from reasoningbank.runtime.services import Services
from tests.harness.server import Server, eventually
from tests.memories.views.support import PASSWORD, signed_in, words

BROWSER = {"Accept": "text/html"}


def execute(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)


def stop_at_once(postgres):
    """As `pg_ctl stop --mode=immediate` does."""
    os.kill(postgres.recorded_pid(), signal.SIGQUIT)
    eventually(lambda: not postgres.is_running())


def test_a_database_that_cannot_write_a_file_is_not_ready(bank):
    assert Client().get("/readyz").status_code == 200

    execute("SET LOCAL temp_file_limit = '512kB'")

    assert Client().get("/readyz").status_code == 503


def test_a_read_only_database_is_not_ready_and_refuses_writes_with_a_503(agent):
    connection.check_constraints()  # The checks that are due could not run later.
    execute("SET LOCAL transaction_read_only = on")

    ready = Client().get("/readyz")

    assert (ready.status_code, "read-only" in ready.json()["detail"]) == (503, True)
    assert "read-only" in agent.post("/trajectories", {"log": "Done."}, expect=503)["detail"]


@pytest.mark.parametrize("event", ["INSERT", "UPDATE"], ids=["in the view", "as the session is saved"])
def test_a_page_names_a_full_disk(bank, event):
    create_user(Actor.operator(bank), name="olga", role="admin", password=PASSWORD)
    execute(f"""
        CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
        CREATE TRIGGER no_room BEFORE {event} ON django_session EXECUTE FUNCTION no_room()
    """)

    page = Client(headers=BROWSER).post("/sign-in", {"username": "olga", "password": PASSWORD})

    assert (page.status_code, page["Retry-After"]) == (503, "5")
    assert "disk is full" in words(page)


def test_a_fault_of_our_own_is_still_a_500(bank):
    browser = signed_in(bank, "admin")
    browser.raise_request_exception = False
    execute("ALTER TABLE django_session RENAME COLUMN session_data TO lost")

    assert browser.get("/").status_code == 500


@pytest.mark.slow
def test_a_prepared_statement_takes_an_immediate_stop_for_an_outage(settings, tmp_path, db):
    with (
        Services(home=tmp_path, cache=settings.CACHE, redis=False, durable=False) as services,
        psycopg.connect(host=str(socket_folder(tmp_path)), user="reasoningbank", autocommit=True) as idle,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr(connections["default"], "connection", idle)
        assert fetch("SELECT 1", {}) == [(1,)]
        stop_at_once(services.daemons[0])

        with pytest.raises(OperationalError):
            fetch("SELECT 1", {})


@pytest.mark.slow
def test_every_door_answers_503_from_an_immediate_stop_until_postgres_is_back(settings, tmp_path):
    urls = service_urls(tmp_path / "services")
    commands = Server(tmp_path / "home", **urls)
    with (
        Services(home=tmp_path / "services", cache=settings.CACHE, durable=False) as services,
        Roles(tmp_path, **urls) as roles,
    ):
        commands.environment["REASONINGBANK_SECRET_KEY"] = "dummy-secret-key"
        link = httpx.URL(commands.run("init").stdout.split()[-1])
        key = commands.run("key", "create", "--bank", "default").stdout.strip()
        commands.url = roles.start_web("web")
        eventually(commands.is_ready)
        client = partial(httpx.Client, base_url=commands.url, timeout=60, trust_env=False)
        agent = client(headers={"Authorization": f"Bearer {key}", "Accept": "application/json"})
        browser = client(headers=BROWSER)
        browser.get(link.path)
        doors = [
            partial(agent.post, "/api/v1/retrieve", json={"query": "Ship it"}),
            partial(agent.post, "/api/v1/trajectories", json={"log": "Done."}),
            partial(agent.post, "/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"}),
            partial(agent.post, "/v1/traces", json={}),
            partial(agent.get, "/metrics"),
            partial(agent.get, "/readyz"),
            partial(browser.get, "/", follow_redirects=True),
        ]

        def statuses():
            with ThreadPoolExecutor(len(doors)) as threads:
                return set(threads.map(lambda door: door().status_code, doors))

        assert statuses() == {200, 202}
        stop_at_once(services.daemons[0])
        assert statuses() == {503}
        services.revive()
        assert eventually(lambda: statuses() == {200, 202})
