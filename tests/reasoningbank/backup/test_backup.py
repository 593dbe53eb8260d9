import re
import threading
from pathlib import Path
from zipfile import ZipFile

import httpx
import psycopg
import pytest
from django.conf import settings

from memories.errors import Invalid
from reasoningbank.backup.archive import open_backup
from reasoningbank.home import socket_folder
from tests.fixtures import chat
from tests.harness.server import Server, eventually

PASSWORD = "dummy-password"

pytestmark = pytest.mark.slow


def connect(home, database="reasoningbank"):
    return psycopg.connect(
        host=str(socket_folder(home)), user="reasoningbank", dbname=database, autocommit=True
    )


def api(server, key):
    headers = {"Authorization": f"Bearer {key}"}
    return httpx.Client(base_url=f"{server.url}/api/v1", headers=headers, trust_env=False, timeout=60)


def report(client, number, **query):
    task = f"Run the tests of package {number}"
    calls = [("bash", {"command": "npm test"}, "bash: npm: command not found")]
    calls.append(("bash", {"command": "pnpm test"}, "12 passed"))
    body = {"messages": chat(task, *calls), "outcome": "success", "external_id": str(number)}
    return client.post("/trajectories", json=body, params=query).raise_for_status().json()["id"]


def figures(client):
    return [
        client.get(path).raise_for_status().json() for path in ("/stats", "/memories", "/analytics/domains")
    ]


@pytest.fixture(scope="module")
def taken(server, tmp_path_factory):
    """A backup of a server with one bank at rest, and one that is being written to all the while."""
    keys, acknowledged, over = {}, [], threading.Event()
    for bank in ("resting", "busy"):
        server.run("bank", "create", bank)
        keys[bank] = server.run("key", "create", "--bank", bank).stdout.strip()
    account = ("user", "create", "keeper", "--bank", "resting", "--role", "viewer", "--password-stdin")
    server.run(*account, input=PASSWORD)
    with api(server, keys["resting"]) as resting, api(server, keys["busy"]) as busy:
        report(resting, 0, wait=30)

        def load():
            while not over.wait(0.05):
                acknowledged.append(report(busy, len(acknowledged)))

        writer = threading.Thread(target=load)
        writer.start()
        try:
            before = list(eventually(lambda: acknowledged))
            path = server.run("backup", tmp_path_factory.mktemp("backups")).stdout.strip()
        finally:
            over.set()
            writer.join()
        assert len(acknowledged) > len(before)
        return {"path": path, "keys": keys, "acknowledged": before, "figures": figures(resting)}


@pytest.fixture
def external(services, tmp_path):
    """A home whose database, which is empty, is on a server that it does not run."""
    with connect(settings.HOME) as connection:
        connection.execute("CREATE DATABASE restored")
        url = f"postgres://reasoningbank@/restored?host={socket_folder(settings.HOME)}"
        yield Server(
            tmp_path / "home", REASONINGBANK_DATABASE_URL=url, REASONINGBANK_REDIS_URL=settings.REDIS_URL
        )
        connection.execute("DROP DATABASE restored WITH (FORCE)")


def test_a_backup_under_load_restores_on_a_new_home_with_equal_figures(server, taken, tmp_path):
    with Server(tmp_path / "home") as copy:
        copy.run("restore", taken["path"])
        copy.start()
        with api(copy, taken["keys"]["resting"]) as resting, api(copy, taken["keys"]["busy"]) as busy:
            assert figures(resting) == taken["figures"]
            assert resting.post("/retrieve", json={"query": "bash: npm: command not found"}).json()[
                "memories"
            ]
            eventually(lambda: not busy.get("/stats").json()["pending_trajectories"], seconds=90)
            assert {busy.get(f"/trajectories/{run}").json()["status"] for run in taken["acknowledged"]} == {
                "done"
            }
            report(busy, "new")
        with httpx.Client(base_url=copy.url, trust_env=False, timeout=60) as browser:
            token = re.search(r'csrfmiddlewaretoken" value="(\w+)', browser.get("/sign-in").text)[1]
            form = {"username": "keeper", "password": PASSWORD, "csrfmiddlewaretoken": token}
            assert browser.post("/sign-in", data=form).status_code == 302
        assert (copy.home / "secret-key").read_text() == (server.home / "secret-key").read_text()
        assert "stop it first" in copy.run("restore", taken["path"], "--force", check=False).stderr


def test_an_external_database_is_replaced_only_by_force_and_only_whole(taken, external, tmp_path):
    again, cut = tmp_path / "again.zip", tmp_path / "cut.zip"
    external.run("restore", taken["path"])
    external.run("backup", "-o", again)
    assert again.stat().st_mode & 0o777 == 0o600
    with ZipFile(again) as whole, ZipFile(cut, "w") as part:
        for name in whole.namelist():
            part.writestr(name, whole.read(name)[: -2000 if name == "database.dump" else None])

    with connect(settings.HOME, "restored") as database:
        database.execute("UPDATE memories_bank SET name = 'renamed' WHERE name = 'busy'")
        renamed = "SELECT count(*) FROM memories_bank WHERE name = 'renamed'"

        assert "--force" in external.run("restore", again, check=False).stderr
        assert "pg_restore failed" in external.run("restore", cut, "--force", check=False).stderr
        assert database.execute(renamed).fetchone() == (1,)

        external.run("restore", again, "--force")
        assert database.execute(renamed).fetchone() == (0,)


def test_a_backup_that_fails_leaves_the_last_one(external, tmp_path):
    (path := tmp_path / "last.zip").write_text("the last one")

    assert "nothing to back up" in external.run("backup", path, check=False).stderr
    assert [file.read_text() for file in tmp_path.glob("last*")] == ["the last one"]


@pytest.mark.parametrize("harm", [lambda data: data[:-100], lambda data: data[:5000] + b"harm" + data[5004:]])
def test_a_damaged_file_is_refused(taken, tmp_path, harm):
    (path := tmp_path / "damaged.zip").write_bytes(harm(Path(taken["path"]).read_bytes()))

    with pytest.raises(Invalid, match="damaged"), open_backup(path):
        pass
