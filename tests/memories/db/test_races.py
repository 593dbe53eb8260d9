"""Requests that overlap, against a running `serve`."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.stories import ERROR, checkout

TITLE = "Back up before migrating"


@pytest.fixture(scope="module")
def http(server):
    name = f"race-{uuid.uuid4().hex[:6]}"
    server.run("bank", "create", name)
    with server.admin_client(name) as client:
        yield client


def at_once(http, *requests):
    with ThreadPoolExecutor(len(requests)) as pool:
        replies = list(pool.map(lambda request: http.post(request[0], json=request[1]), requests))
    return [reply.raise_for_status().json() for reply in replies]


def test_consolidations_at_once_leave_a_sound_bank(http):
    domains = [f"team{number}" for number in range(6)]
    texts = [f"Dump the database before you run a migration{end}" for end in ("", ".", "!")]
    texts += [f"{word} squash commits before merging" for word in ("Always", "Never")]
    items = [{"title": text, "content": text, "domain": domain} for domain in domains for text in texts]
    # The batch starts a consolidation of its own, which the requested ones cannot share.
    http.post("/memories/batch", json={"items": items}).raise_for_status()
    assert {run["status"] for run in at_once(http, *[("/consolidations?wait=60", None)] * 2)} == {"done"}

    runs = http.get("/consolidations").json()["items"]
    assert len(runs) >= 2
    totals = [sum(run[count] for run in runs) for count in ("duplicates_merged", "contradictions_found")]
    assert totals == [2 * len(domains), len(domains)]
    assert http.get("/contradictions").json()["count"] == len(domains)
    for domain in domains:
        memories = http.get("/memories", params={"domain": domain}).json()["items"]
        active = {memory["id"]: memory["source_count"] for memory in memories if memory["status"] == "active"}
        assert sorted(active.values()) == [1, 1, 3]
        assert {memory["merged_into"] for memory in memories} - {None} <= active.keys()


def test_a_run_and_its_corrected_verdict_at_once_are_both_taken_and_credit_once(http):
    memory = http.post("/memories", json={"title": TITLE, "content": TITLE, "domain": "ops"}).json()
    names = [f"ticket-{number}" for number in range(15)]
    for name in names:
        http.post("/retrieve", json={"query": TITLE, "domain": "ops", "external_id": name})
        http.post("/verdicts", json={"external_id": name, "outcome": "failure"})
        run = {"log": "done", "external_id": name}
        at_once(http, ("/trajectories", run), ("/verdicts", {"external_id": name, "outcome": "success"}))
        assert http.post("/trajectories?wait=60", json=run).json()["verdict"]["outcome"] == "success"
    figures = http.get(f"/memories/{memory['id']}").json()["effectiveness"]
    assert (figures["successes"], figures["failures"]) == (len(names), 0)


def test_a_run_that_is_sent_again_while_it_is_deleted_is_never_a_fault(http, server):
    run = {"messages": checkout(1), "external_id": "contested", "outcome": "success", "domain": "contested"}

    def send(turn):
        http.post("/retrieve", json={"query": ERROR, "domain": "contested", "external_id": "contested"})
        reply = http.post("/trajectories", json=run | {"task": f"Turn {turn % 2}"})
        deleted = reply.is_success and turn % 3 and http.delete(f"/trajectories/{reply.json()['id']}")
        return {reply.status_code, *([deleted.status_code] if deleted else [])}

    logged = len(server.output)
    with ThreadPoolExecutor(6) as pool:
        statuses = set().union(*pool.map(send, range(120)))
    assert "ERROR" not in server.output[logged:], server.output[logged:]
    assert statuses <= {200, 202, 204, 404}
