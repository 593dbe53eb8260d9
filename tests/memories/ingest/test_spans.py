import io
import json
import uuid
from datetime import timedelta

from django.db import OperationalError
from django.db.models import F
from django.utils import timezone
from google.rpc.status_pb2 import Status

from memories.access.actors import Actor
from memories.formats.otel import limits
from memories.models import Span, Trace, Trajectory
from memories.transfer.importing import import_file
from tests.fixtures import drain
from tests.memories.formats.traces import TASK, model, refund, request, says, span, tool


def post(api, body, content_type="application/json"):
    return api.client.post("/v1/traces", body, content_type, CONTENT_TYPE=content_type)


def send(api, spans):
    response = post(api, request(spans))
    assert response.status_code == 200, response.content
    return response.json()


def wait(**time):
    Trace.objects.update(due_at=F("due_at") - timedelta(**time))
    drain()


def runs(api):
    return [api.get(f"/trajectories/{run['id']}") for run in api.get("/trajectories")["items"]]


def test_spans_in_any_order_make_the_run_that_a_file_makes(agent, outsider):
    spans = refund(outcome="success", domain="billing")
    for one in [*reversed(spans), *spans]:
        assert "rejectedSpans" not in str(send(agent, [one]))
    wait(seconds=3)
    file = io.BytesIO(json.dumps(request(spans)).encode())
    (imported,) = import_file(Actor.operator(outsider.bank), "trace.json", file)
    (run,) = runs(agent)
    assert (run["task"], run["verdict"]["source"], run["stats"]["tool_errors"]) == (TASK, "reported", 1)
    assert Trajectory.objects.get(pk=run["id"]).digest == imported.row.digest


def test_a_trace_without_its_root_waits_and_a_late_root_renames_the_run(agent):
    *children, root = refund(external_id="ticket-9")
    send(agent, children)
    wait(seconds=60)
    assert not runs(agent)
    wait(seconds=61)
    (early,) = runs(agent)
    send(agent, [root])
    wait(seconds=3)
    assert [(run["id"], run["external_id"]) for run in runs(agent)] == [(early["id"], "ticket-9")]


def test_a_late_root_that_names_a_known_run_leaves_only_that_run(agent):
    known = agent.post("/trajectories", {"log": "Started.", "external_id": "ticket-9"})
    *children, root = refund(external_id="ticket-9")
    for spans in (children, [root]):
        send(agent, spans)
        wait(minutes=3)
    assert [(run["id"], run["task"]) for run in runs(agent)] == [(known["id"], TASK)]


def test_late_spans_wait_ever_longer_and_only_content_replaces_the_run(agent):
    send(agent, refund())
    wait(seconds=3)
    finished = Trajectory.objects.get().finished_at
    send(agent, [span(8, {"http.method": "GET"})])
    wait(seconds=31)
    send(agent, [span(9, tool("notify", "Sent"))])
    wait(seconds=31)
    assert Trajectory.objects.get().finished_at == finished
    wait(seconds=31)
    assert Trajectory.objects.get().tool_calls == 3


def test_stored_spans_hold_nothing_private_and_go_with_their_run(admin):
    admin.bank.overrides = {"redact_fields": ["plan"]}
    admin.bank.save()
    private = tool("look", '{"plan": "platinum"}', to="ann@corp.io") | {"http.url": "intranet"}
    send(admin, [*refund(subject_id="customer-42"), span(7, private)])
    stored = " ".join(Span.objects.values_list("data", flat=True))
    assert not [word for word in ("platinum", "ann@", "intranet", "customer-42") if word in stored]
    wait(seconds=3)
    run = Trajectory.objects.get()
    assert run.subject == admin.bank.hash_subject("customer-42")
    admin.delete(f"/trajectories/{run.id}")
    assert not Span.objects.exists()


def test_bad_receipts_do_not_lose_the_run_or_the_good_one(agent):
    receipt = agent.retrieve(TASK)["id"]
    send(agent, refund(retrieval_ids=[receipt, str(uuid.uuid4())], domain="x" * 500))
    wait(seconds=3)
    (run,) = runs(agent)
    assert run["retrieval_ids"] == [receipt]
    assert run["metadata"]["otel"]["ignored"] == ["reasoningbank.domain", "reasoningbank.retrieval_ids"]


def test_spans_expire_and_a_straggler_leaves_the_run_whole(agent):
    send(agent, [*refund(), span(1, {"http.method": "GET"}, traceId="ab" * 16)])
    wait(days=1)
    assert Trace.objects.get().due_at > timezone.now()
    wait(days=7)
    assert not Span.objects.exists()
    assert send(agent, refund()[:1])["partialSuccess"]["rejectedSpans"] == "1"
    assert Trajectory.objects.get().tool_calls == 2


def test_a_trace_over_the_limit_keeps_the_same_spans_in_any_order(agent, outsider, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SPANS", 4)
    for api, spans in ((agent, refund()), (outsider, refund()[::-1])):
        for one in spans:
            send(api, [one])
    wait(seconds=3)
    assert Span.objects.count() == 8
    assert len({run.digest for run in Trajectory.objects.all()}) == 1
    assert runs(agent)[0]["metadata"]["otel"]["truncated"]


def test_answers_follow_otlp(agent, reader, monkeypatch):
    empty = post(agent, b"", "application/x-protobuf")
    assert (empty.status_code, empty.content, empty["Content-Type"]) == (200, b"", "application/x-protobuf")
    garbled = post(agent, b"\xff\xff", "application/x-protobuf")
    assert garbled.status_code == 400
    assert "protobuf" in Status.FromString(garbled.content).message
    malformed = post(agent, {"resourceSpans": 3})
    assert (malformed.status_code, "resourceSpans" in malformed.json()["message"]) == (400, True)
    assert post(agent, "x", "text/plain").status_code == 415
    assert post(reader, {}).status_code == 403
    assert send(agent, [*refund(), span(9, {}, spanId="0" * 16)])["partialSuccess"]["rejectedSpans"] == "1"

    def fail(*arguments):
        raise OperationalError

    monkeypatch.setattr("memories.api.traces.receive", fail)
    outage = post(agent, {})
    assert (outage.status_code, outage["Retry-After"]) == (503, "5")


def test_a_trace_without_content_is_warned_of_and_counted(agent):
    reply = send(agent, [span(1, {"gen_ai.operation.name": "chat"})])
    assert "content capture" in reply["partialSuccess"]["errorMessage"]
    wait(seconds=3)
    assert not runs(agent)


def test_the_turns_of_a_session_are_one_run_in_any_order(agent):
    history, turns = [], []
    for number, words in enumerate(["Where is order 77?", "Cancel it", "Thanks"], start=1):
        history += [says("user", words), says("assistant", f"Reply {number}")]
        attributes = model(history[:-1], history[-1]) | {"session.id": "chat-1"}
        turns.append(span(1, attributes, at=number, traceId=f"{number:032x}"))
    for turn in (turns[1], turns[2], turns[0]):
        send(agent, [turn])
        wait(seconds=3)
    (run,) = runs(agent)
    assert [step["text"] for step in run["transcript"]["steps"]] == [
        each["parts"][0]["content"] for each in history
    ]


def test_customers_who_share_a_session_id_stay_apart(agent):
    for number, customer in enumerate(["ada", "bob"], start=1):
        labels = {"session.id": "1", "reasoningbank.subject_id": customer}
        turn = model([says("user", f"Refund {customer}")], says("assistant", "Done.")) | labels
        send(agent, [span(1, turn, traceId=f"{number:032x}")])
    wait(seconds=3)
    assert len(runs(agent)) == 2
