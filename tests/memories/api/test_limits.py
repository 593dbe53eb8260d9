"""Input past each limit. The times and the memory that refusing takes are in benchmarks/limits.py."""

import asyncio
import gzip
import json

import httpx
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from google.rpc.status_pb2 import Status
from hypothesis import given
from hypothesis import strategies as st
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from memories.formats.json_limits import has_too_many_values
from memories.formats.otel import otlp
from memories.formats.otel.wire import has_more_fields
from memories.models import Trajectory
from memories.transfer import uploads
from reasoningbank.web.request_body import whole_bodies
from tests.memories.views.support import signed_in, words

STEP = {"kind": "message", "role": "user", "text": "x"}
CALL = {"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}
TOO_LONG = {
    "messages": {"messages": [{"role": "user", "content": "x"}] * 20_001},
    "calls": {"messages": [{"role": "assistant", "tool_calls": [CALL] * 20_001}]},
    "transcript": {"transcript": {"steps": [STEP] * 20_001}},
    "log": {"log": "User: x\n" * 20_001},
    "empty steps": {"log": "User:\n" * 60_001},
}
PROTOBUF = "application/x-protobuf"


def upload(api, data, name="runs.jsonl"):
    return api.client.post("/api/v1/imports", {"file": SimpleUploadedFile(name, data)})


def before_django(path, body, **headers):
    async def send():
        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(whole_bodies(None, limit=100_000))
        ) as client:
            return await client.post(f"http://testserver{path}", content=body, headers=headers)

    return asyncio.run(send())


@pytest.mark.parametrize("form", TOO_LONG)
def test_a_run_of_too_many_steps_is_refused_as_a_body_and_in_a_file(agent, form):
    detail = agent.post("/trajectories", TOO_LONG[form], expect=422)["detail"]
    [refusal] = upload(agent, json.dumps(TOO_LONG[form]).encode() + b"\n").json()["refusals"]
    assert "20000" in detail.replace(",", "") and "20000" in refusal["reason"].replace(",", "")


def test_a_run_at_the_limit_is_taken(agent, settings):
    settings.MAX_MESSAGES = 3
    assert agent.post("/trajectories", {"transcript": {"steps": [STEP] * 3}}, expect=202)
    assert agent.post("/trajectories", {"log": "User: x\n" * 3}, expect=202)


def test_a_log_of_too_many_lines_is_refused(agent):
    assert "lines" in agent.post("/trajectories", {"log": "x\n" * 1_000_001}, expect=422)["detail"]


def test_a_body_of_tiny_values_is_refused_unparsed(agent, settings):
    settings.MAX_BODY_BYTES = 1_000_000
    body = {"log": "x", "metadata": {"tiny": [{}] * 100_000}}
    assert "JSON values" in agent.post("/trajectories", body, expect=413)["detail"]
    assert agent.client.post("/v1/traces", body, "application/json").status_code == 413
    assert "JSON values" in upload(agent, json.dumps(body).encode()).json()["refusals"][0]["reason"]


@given(st.lists(st.text('\\",[{x'), min_size=1))
def test_marks_inside_strings_are_not_values(texts):
    assert not has_too_many_values(json.dumps(texts), len(texts))
    assert has_too_many_values(json.dumps(texts), len(texts) - 1)


def test_protobuf_of_tiny_values_is_refused_unparsed(agent, monkeypatch):
    monkeypatch.setattr(otlp, "MAX_FIELDS", 100)

    def export(spans):
        request = ExportTraceServiceRequest(resource_spans=[{"scope_spans": [{"spans": spans}]}])
        return agent.client.post("/v1/traces", request.SerializeToString(), PROTOBUF).status_code

    assert export([{"attributes": [{}] * 100}]) == 413
    assert export([{"name": "x" * 1000, "kind": 1, "flags": 1, "end_time_unix_nano": 1}] * 10) == 200


@given(st.binary())
def test_any_bytes_are_counted_or_called_malformed(data):
    try:
        assert not has_more_fields(data, ExportTraceServiceRequest.DESCRIPTOR, 3) or len(data) > 6
    except ValueError as error:
        assert "does not end" in str(error)


def test_deep_nesting_is_refused_in_files_and_traces(agent):
    deep = b'{"log": "x", "metadata": ' + b"[" * 50_000 + b"]" * 50_000 + b"}\n"
    assert "nested" in upload(agent, deep).json()["refusals"][0]["reason"]
    assert "nested" in agent.client.post("/v1/traces", deep, "application/json").json()["message"]


@pytest.mark.parametrize(
    ("filler", "cause"), [(b"x" * 1_000_001, "Unpacked"), (b"\n" * 100_001, "lines")], ids=["bytes", "lines"]
)
def test_a_bomb_in_an_uploaded_file_is_refused_whole(agent, bank, settings, filler, cause):
    settings.MAX_BODY_BYTES = 1_000_000
    bomb = gzip.compress(b'{"log": "Done."}\n' + filler)
    response = upload(agent, bomb, "runs.jsonl.gz")
    page = signed_in(bank, "admin").post("/settings/data", {"file": SimpleUploadedFile("runs.gz", bomb)})
    assert response.status_code == page.status_code == 413
    assert cause in response.json()["detail"] and cause in words(page)
    assert not Trajectory.objects.exists()


def test_an_upload_of_nothing_but_bad_lines_is_given_up(agent, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_REFUSALS_IN_A_ROW", 5)
    report = upload(agent, (b"{}\n" * 4 + b'{"log": "Done."}\n') * 2 + b"{}\n" * 50).json()
    assert (report["trajectories"], report["refused"]) == (2, 14)
    assert "the rest was not read" in report["refusals"][-1]["reason"]


def test_a_huge_query_or_task_keeps_its_start_and_end(agent):
    text = "First " + "word " * 400_000 + "last"
    receipt = agent.get(f"/retrievals/{agent.retrieve(text)['id']}")
    run = agent.post("/trajectories", {"log": "Done.", "task": text})
    for kept in (receipt["query"], run["task"]):
        assert len(kept) <= 20_000 and kept.startswith("First") and kept.endswith("last")


@pytest.mark.parametrize(
    "body", [gzip.compress(bytes(10_000_000)), gzip.compress(b"") * 1001], ids=["zeros", "members"]
)
def test_a_gzip_bomb_is_a_413(body):
    response = before_django("/api/v1/retrieve", body, **{"content-encoding": "gzip"})
    assert (response.status_code, response.json()["code"]) == (413, "too_large")


@pytest.mark.parametrize(
    ("body", "status"), [(gzip.compress(bytes(100_001)), 413), (b"plain", 400)], ids=["large", "not gzip"]
)
def test_otlp_gets_its_own_form_of_an_early_refusal(body, status):
    binary, text = (
        before_django("/v1/traces", body, **{"content-encoding": "gzip", "content-type": kind})
        for kind in (PROTOBUF, "application/json")
    )
    assert binary.status_code == text.status_code == status
    assert Status.FromString(binary.content).message == text.json()["message"] != ""


def test_an_oversized_upload_from_a_page_gets_a_page():
    response = before_django("/settings/data", bytes(100_001), accept="text/html")
    assert response.status_code == 413 and response.headers["Content-Type"].startswith("text/html")
    assert "larger than the limit" in words(response)
