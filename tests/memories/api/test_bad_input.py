import pytest

from tests.fixtures import chat


@pytest.mark.parametrize(
    ("path", "body", "named"),
    [
        ("/retrieve", {}, "query"),
        ("/retrieve", {"query": "  "}, "query"),
        ("/retrieve", {"query": "x", "k": 51}, "k"),
        ("/retrieve", {"query": "x", "domian": "a"}, "domian"),
        ("/memories", {"title": "t" * 301, "content": "c"}, "title"),
        ("/memories", {"title": "t", "content": "c" * 10_001}, "content"),
        ("/memories/batch", {"items": [{"title": "t", "content": "c"}, {"title": "t"}]}, "items[1].content"),
        ("/trajectories", {"task": "x"}, "messages"),
        ("/trajectories", {"messages": []}, "messages"),
        ("/trajectories", {"messages": [{"content": "hi"}]}, "messages[0]"),
        ("/trajectories", {"log": "x", "outcome": "great"}, "outcome"),
        ("/trajectories", {"log": "x", "started_at": "yesterday"}, "started_at"),
        ("/trajectories", {"messages": [{"role": "user", "content": "x"}] * 20_001}, "messages"),
        ("/trajectories?wait=61", {"log": "x"}, "wait"),
    ],
)
def test_a_bad_field_is_a_422_that_names_it(agent, path, body, named):
    response = agent.client.post(f"/api/v1{path}", body, "application/json")
    assert (response.status_code, response.json()["code"]) == (422, "invalid")
    assert named in response.json()["detail"]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"{", 400, "not valid JSON"),
        (b"\xff\xfe\xfd", 400, "not valid JSON"),
        (b"[]", 422, "JSON object"),
        (b'{"metadata":' + b"[" * 101 + b"]" * 101 + b"}", 422, "nested"),
        (b"[" * 100_000, 422, "nested"),
    ],
    ids=["cut", "binary", "array", "deep", "very deep"],
)
def test_a_bad_body_names_its_cause(agent, body, status, cause):
    response = agent.client.post("/api/v1/trajectories", body, "application/json")
    assert response.status_code == status
    assert cause in response.json()["detail"]


def test_unknown_routes_and_ids_are_json_404s(agent):
    for path in ("/nothing", "/memories/", "/memories/not-an-id"):
        assert agent.get(path, expect=404)["code"] == "not_found"


def test_nul_and_lone_surrogates_are_cleaned_everywhere(agent):
    odd = "a\0b\ud800c"
    run = agent.record(
        chat(f"Fix {odd}", (f"tool{odd}", {odd: odd}, odd)), metadata={odd: [odd]}, external_id=odd, agent=odd
    )
    assert run["status"] == "done"
    assert agent.add(f"Mind {odd}", tags=[odd], domain=odd)["title"].startswith("Mind a")
    assert agent.retrieve(odd, task_id=odd)["id"]
    assert agent.get("/memories", q="Mi\0nd")["count"] == 1


def test_a_null_optional_field_is_an_absent_one(agent):
    assert agent.retrieve("anything", domain=None, task_id=None, k=None)["memories"] == []
