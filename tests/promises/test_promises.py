"""Programs written for a release keep working, and what it stored opens whole."""

import copy
import gzip
import json
import re
from importlib.metadata import version

import httpx
import pytest
from django.core.management import call_command

from memories.access.actors import Actor
from memories.access.banks import create_bank
from memories.formats.records import Note
from memories.transfer.importing import import_file
from memories.transfer.reports import Taken
from tests.fixtures import Api
from tests.harness.server import Server
from tests.promises.interface import breaks, describe
from tests.promises.record import KEY, PASSWORD, RELEASES, USER
from tests.stories import ERROR

each_release = pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda folder: folder.name)


def as_far_as(old, new):
    """`new`, without the fields that were added since `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: as_far_as(value, new[key]) for key, value in old.items() if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_far_as, old, new))
    return new


def assert_same_replies(release, get):
    for path, reply in json.loads(gzip.decompress((release / "replies.json.gz").read_bytes())).items():
        assert as_far_as(reply, get(path)) == reply, path


def test_this_version_has_been_recorded():
    assert (RELEASES / version("reasoningbank")).is_dir(), "Run: python -m tests.promises.record"


def test_the_models_need_no_further_migration(db):
    call_command("makemigrations", "--check", "--dry-run")


@each_release
def test_the_interface_breaks_nothing(release):
    assert breaks(json.loads((release / "interface.json").read_text()), describe()) == []


def component(interface, name):
    return interface["openapi"]["components"]["schemas"][name]


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda new: new["openapi"]["paths"].pop("/api/v1/stats"), "GET /api/v1/stats is gone"),
        (lambda new: component(new, "MemoryOut")["properties"].pop("title"), "title is gone"),
        (
            lambda new: component(new, "MemoryOut")["properties"]["title"].update(type="integer"),
            "another type",
        ),
        (lambda new: component(new, "Query")["required"].append("domain"), "domain is now required"),
        (lambda new: component(new, "Query")["properties"]["k"].update(maximum=10), "tighter maximum"),
        (lambda new: component(new, "Query")["properties"]["scope"]["enum"].pop(), "no longer takes bank"),
        (lambda new: new["commands"]["reasoningbank serve"]["properties"].pop("--port"), "--port is gone"),
        (lambda new: new["client"].pop("ReasoningBank.run_task()"), "run_task() is gone"),
        (lambda new: new["mcp"].pop("recall"), "recall is gone"),
        (lambda new: new["settings"].remove("HOME"), "HOME is gone"),
    ],
)
def test_a_break_is_noticed(damage, named):
    old = json.loads((min(RELEASES.iterdir()) / "interface.json").read_text())
    damage(new := copy.deepcopy(old))
    assert named in "\n".join(breaks(old, new))


@each_release
def test_an_export_opens_whole(release, db, embedder):
    api = Api(create_bank("released"), "admin")
    with (release / "export.jsonl.gz").open("rb") as data:
        assert {type(result) for result in import_file(Actor.for_key(api.key), data.name, data)} <= {
            Taken,
            Note,
        }
    assert_same_replies(release, api.get)
    assert api.titles(ERROR)


@pytest.mark.slow
@each_release
def test_a_database_opens_whole_with_its_keys_and_passwords(release, tmp_path):
    with Server(tmp_path / "home") as server:
        server.run("restore", release / "backup.zip")
        server.run("init")
        server.start(role="web")  # with no workers, whose daily upkeep would age the recorded figures
        key = {"Authorization": f"Bearer {KEY}"}
        with httpx.Client(base_url=server.url, headers=key, timeout=60, trust_env=False) as http:
            assert_same_replies(release, lambda path: http.get(f"/api/v1{path}").json())
            assert http.post("/api/v1/retrieve", json={"query": ERROR}).json()["memories"]
            form = http.get("/", follow_redirects=True)
            token = re.search(r'csrfmiddlewaretoken" value="(\w+)', form.text)[1]
            fields = {"username": USER, "password": PASSWORD, "csrfmiddlewaretoken": token}
            assert http.post(form.url, data=fields).status_code == 302
