"""The official MCP client against a running server."""

import asyncio
import re

import httpx
import httpx2
import pytest
from django.conf import settings
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.client.support import LiveBank
from tests.harness.server import eventually
from tests.memories.views.support import PASSWORD
from tests.stories import ERROR, checkout


@pytest.fixture(scope="module")
def live(server):
    return LiveBank(server, person=True)


@pytest.fixture(scope="module")
def talk(live):
    def talk(conversation, *, key=live.keys["agent"], **options):
        async def connected():
            headers = {"Authorization": f"Bearer {key}"}
            async with (
                httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http,
                Client(streamable_http_client(f"{live.url}/mcp", http_client=http), **options) as client,
            ):
                return await conversation(client)

        return asyncio.run(connected())

    return talk


@pytest.fixture(scope="module")
def call(talk, live):
    """A tool's structured result, or the text of its error."""

    def call(tool, *, key=live.keys["agent"], **arguments):
        result = talk(lambda client: client.call_tool(tool, arguments), key=key)
        return result.content[0].text if result.is_error else result.structured_content

    return call


@pytest.mark.parametrize("options", [{}, {"mode": "legacy"}])
def test_clients_of_both_protocol_eras_get_described_tools(talk, options):
    async def conversation(client):
        return (await client.list_tools()).tools, await client.call_tool("recall", {"query": "Juggle"})

    tools, recalled = talk(conversation, **options)
    assert {tool.name for tool in tools} == {
        "recall",
        "add_lesson",
        "report_run",
        "report_outcome",
        "checkpoint",
    }
    assert all(set(tool.input_schema["required"]) <= set(tool.input_schema["properties"]) for tool in tools)
    assert "$ref" not in str([tool.input_schema for tool in tools])
    assert "No lesson applies" in recalled.content[0].text


def test_a_reported_run_teaches_a_lesson_that_an_outcome_credits(call, live):
    run = call("report_run", messages=checkout(1), outcome="success", domain="shop")
    eventually(lambda: live.get(f"/trajectories/{run['run_id']}")["status"] == "done")
    recalled = call("recall", query=ERROR, trigger="error", domain="shop")
    assert "list_coupons" in recalled["prompt"]
    call("report_outcome", receipt_id=recalled["receipt_id"], outcome="success")
    assert live.get(f"/memories/{recalled['memories'][0]['id']}")["effectiveness"]["successes"] == 1


def test_an_outcome_finds_its_run_by_either_id(call, live):
    run = call("report_run", log="User: Greet\nAssistant: Hello.", external_id="greeting")
    for name, outcome in (({"external_id": "greeting"}, "failure"), ({"run_id": run["run_id"]}, "success")):
        call("report_outcome", outcome=outcome, **name)
        assert live.get(f"/trajectories/{run['run_id']}")["verdict"]["outcome"] == outcome


def test_a_solution_is_recalled_for_a_like_task(call):
    log = "User: Count the parcels that are held\nAssistant: I cannot."
    run = call("report_run", log=log, domain="depot")
    call("report_outcome", run_id=run["run_id"], outcome="failure", solution="Call list_parcels first.")
    eventually(
        lambda: "list_parcels" in call("recall", query="How many parcels are held?", domain="depot")["prompt"]
    )


def test_a_notable_checkpoint_is_kept(call, live):
    kept = call("checkpoint", session_id="s", quality_score=95, summary="Small commits helped.", project="p")
    assert live.get(f"/memories/{kept['memory_id']}")["kind"] == "reflection"


def test_what_mcp_rest_or_the_page_writes_all_three_find(call, live):
    titles = ["Rotate the DNS zone keys monthly", "Quote commas in CSV cells", "Proof bread dough overnight"]
    by_mcp, by_rest, by_page = ({"title": title, "content": title, "domain": "split"} for title in titles)
    call("add_lesson", **by_mcp)
    live.post("/memories", **by_rest)
    with httpx.Client(base_url=live.url, timeout=60, trust_env=False, follow_redirects=True) as browser:

        def submit(path, **fields):
            token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.get(path).text)[1]
            browser.post(path, data={"csrfmiddlewaretoken": token, **fields}).raise_for_status()

        submit("/sign-in", username=live.name, password=PASSWORD)
        submit("/memories/new", kind="strategy", **by_page)
        for title in titles:
            [found, *_] = call("recall", query=title, domain="split")["memories"]
            assert found["title"] == title
            assert title in live.post("/retrieve", query=title, domain="split")["prompt"]
            assert found["id"] in browser.get("/memories", params={"q": title}).text


def test_a_retired_lesson_is_gone_by_meaning_and_by_keyword(call, live):
    lesson = {"title": "Renew the certificate when TLS fails", "content": "ERR_X509_7731 means it expired."}
    added = call("add_lesson", domain="stale", **lesson)

    def findings():
        query = "The TLS certificate needs renewing"
        yield call("recall", query=query, domain="stale")["memories"]
        yield live.post("/retrieve", query=query, domain="stale")["memories"]
        yield live.get("/memories", q="ERR_X509_7731", status="active")["items"]

    assert all(findings())
    live.post(f"/memories/{added['memory_id']}/retire")
    assert not any(findings())


def test_a_read_key_previews_and_may_not_write(call, live):
    assert call("recall", key=live.keys["read"], query="Juggle")["receipt_id"] is None
    assert "read role may not" in call("add_lesson", key=live.keys["read"], title="a", content="b")


def test_another_banks_receipt_is_not_found(call, server):
    receipt = call("recall", key=LiveBank(server).keys["agent"], query="Juggle")["receipt_id"]
    assert "has no" in call("report_outcome", receipt_id=receipt, outcome="success")


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("recall", {"query": "a", "domian": "b"}, "domian: Unknown field"),
        ("add_lesson", {"title": "a"}, "content: Field required"),
        ("report_outcome", {"outcome": "success"}, "exactly one of receipt_id"),
        ("forget", {}, "no such tool"),
    ],
)
def test_a_refusal_is_a_tool_error_that_names_the_cause(call, tool, arguments, cause):
    assert cause in call(tool, **arguments)


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer rb_wrong"}])
def test_a_missing_or_wrong_key_is_a_401(live, headers):
    reply = httpx.post(f"{live.url}/mcp", headers=headers, json={}, timeout=60, trust_env=False)
    assert (reply.status_code, reply.json()["code"]) == (401, "unauthorized")


def test_a_page_of_another_site_is_refused(live):
    assert live.http.post(f"{live.url}/mcp", headers={"Origin": "https://shop.example"}).status_code == 403


def test_more_calls_at_once_than_there_are_connections_all_work(talk):
    async def crowd(client):
        calls = (client.call_tool("recall", {"query": "Juggle"}) for _ in range(settings.WEB_THREADS + 5))
        return await asyncio.gather(*calls)

    assert not any(result.is_error for result in talk(crowd))
