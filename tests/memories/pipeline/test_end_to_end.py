"""The whole loop against a running `serve`, with real workers."""

import gzip
import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.server import eventually
from tests.stories import ERROR, checkout


@pytest.fixture(scope="module")
def bank_name(server):
    name = f"shop-{uuid.uuid4().hex[:6]}"
    server.run("bank", "create", name)
    return name


@pytest.fixture(scope="module")
def http(server, bank_name):
    with server.admin_client(bank_name) as client:
        yield client


def test_an_import_keeps_its_good_lines_and_leads_to_a_lesson(server, bank_name, http, tmp_path):
    lines = [json.dumps({"messages": checkout(order), "outcome": "success"}) for order in (1, 2)]
    lines += ['{"messages": [], "outcom": 1}', '{"title": "Greet first", "content": "Say hello."}']
    file = tmp_path / "runs.jsonl.gz"
    file.write_bytes(gzip.compress("\n".join(lines).encode()))
    command = ("import", tmp_path, "--bank", bank_name, "--domain", "shop", "--json")

    first = server.run(*command, check=False)
    assert first.returncode == 1
    assert f"{file}:3: outcom" in first.stderr
    eventually(lambda: http.get("/trajectories?status=done&domain=shop").json()["count"] == 2)
    assert "list_coupons" in server.run("retrieve", ERROR, "--bank", bank_name, "--domain", "shop").stdout

    again = server.run(*command, check=False)
    ids = [[json.loads(line)["id"] for line in result.stdout.splitlines()] for result in (first, again)]
    assert len(ids[0]) == 3 and ids[0] == ids[1]
    assert "Already there: 3." in again.stderr


def test_wait_answers_with_the_finished_work(http):
    reply = http.post("/trajectories?wait=60", json={"messages": checkout(3), "outcome": "failure"})
    assert (reply.status_code, reply.json()["status"]) == (202, "done")
    assert http.post("/consolidations?wait=60").json()["status"] == "done"


def test_one_run_sent_many_times_at_once_is_stored_once(http):
    body = {"messages": checkout(4), "external_id": "raced"}
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: http.post("/trajectories", json=body), range(8)))
    assert sorted(reply.status_code for reply in replies) == [200] * 7 + [202]


def test_consolidate_and_status_report_a_contradiction(server, bank_name, http):
    for word in ("Always", "Never"):
        text = f"{word} squash commits before merging"
        http.post("/memories", json={"title": text, "content": text, "domain": "git"})
    assert "Contradictions found: 1." in server.run("consolidate", "--bank", bank_name).stdout
    assert json.loads(server.run("status", "--bank", bank_name, "--json").stdout)["open_contradictions"] == 1
