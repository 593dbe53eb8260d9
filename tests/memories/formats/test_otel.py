import base64
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memories.errors import Invalid
from memories.formats.otel import otlp
from memories.formats.otel.exports import read_export
from memories.formats.otel.operations import Operation, read_operations
from memories.formats.otel.runs import run_body
from memories.formats.otel.spans import Event, Span
from memories.schemas.inputs import NewRun, parse
from tests.memories.formats.traces import (
    REFUND,
    TASK,
    TRACE,
    answers,
    body_of,
    calls,
    model,
    outline,
    read,
    refund,
    request,
    root,
    says,
    span,
    tool,
)

ASK, REPLY = says("user", TASK), says("assistant", "Done.")


def test_each_call_appears_once_with_its_result_and_its_error_flag():
    body = body_of(refund())
    assert (body["task"], body["agent"], outline(body)) == (TASK, "clerk", REFUND)
    results = [step for step in body["transcript"].steps if step.kind == "tool_result"]
    assert [(step.call_id, step.is_error) for step in results] == [("a", True), ("b", None)]


def test_results_come_from_later_prompts_when_tools_have_no_spans():
    assert outline(body_of(refund()[::2])) == REFUND


def test_a_history_whose_ids_disagree_with_the_reply_adds_no_call():
    history = [ASK, calls("item_9", "ls"), answers("a", "x.txt")]
    spans = [span(2, model([ASK], calls("a", "ls"))), span(3, model(history, REPLY))]
    assert outline(body_of(spans)) == [TASK, "ls", "x.txt", "Done."]


def test_a_call_that_is_really_repeated_stays_repeated():
    history = [ASK, calls("0", "poll"), answers("0", "busy"), calls("0", "poll"), answers("0", "ready")]
    replies = {1: history[1], 3: history[3], 5: REPLY}
    spans = [span(size + 1, model(history[:size], reply)) for size, reply in replies.items()]
    assert outline(body_of(spans)) == [TASK, "poll", "busy", "poll", "ready", "Done."]


def test_a_sub_agents_prompt_is_not_the_user_speaking():
    spans = [
        span(2, model([ASK], calls("a", "delegate"))),
        span(3, tool("delegate", "Found it."), until=9),
        span(4, model([says("user", "No, find the order")], calls("b", "find")), parent=3),
        span(5, tool("find", "#77"), parent=3),
    ]
    assert outline(body_of(spans)) == [TASK, "delegate", "find", "#77", "Found it."]


def test_a_model_call_that_two_layers_traced_counts_once():
    both = model([ASK], REPLY)
    assert outline(body_of([span(2, both), span(3, both, parent=2)])) == [TASK, "Done."]


def test_a_later_turn_of_a_chat_has_its_own_task_and_not_the_earlier_calls():
    history = [says("user", "List the orders"), calls("a", "ls"), answers("a", "77"), REPLY, ASK]
    body = body_of([span(2, model(history, says("assistant", "Refunded.")))])
    assert (body["task"], outline(body)) == (TASK, ["List the orders", "Done.", TASK, "Refunded."])


def test_openinference_takes_the_task_from_the_chain_and_not_from_its_template():
    call = "llm.output_messages.0.message.tool_calls.0.tool_call"
    llm = {
        "openinference.span.kind": "LLM",
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.contents.0.message_content.type": "text",
        "llm.input_messages.0.message.contents.0.message_content.text": "Use the context.",
        "llm.output_messages.0.message.role": "assistant",
        f"{call}.function.name": "refund",
        f"{call}.function.arguments": '{"order": 77}',
    }
    chain = {"openinference.span.kind": "CHAIN", "input.value": json.dumps({"question": TASK})}
    ran = {"openinference.span.kind": "TOOL", "tool.name": "refund"}
    raised = [("exception", {"exception.type": "KeyError", "exception.message": "77"})]
    body = body_of([span(1, chain), span(2, llm), span(3, ran, events=raised, status={"code": 2})])
    assert (body["task"], outline(body)) == (TASK, ["Use the context.", "refund", "KeyError: 77"])
    assert body["transcript"].steps[1].arguments == {"order": 77}


STRUCTURED = {"gen_ai.input.messages": [ASK], "gen_ai.output.messages": [REPLY]}
INDEXED = {"gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": TASK}


@pytest.mark.parametrize(
    ("attributes", "events"),
    [
        (STRUCTURED, []),
        ({}, [("gen_ai.client.inference.operation.details", STRUCTURED)]),
        (INDEXED | {"gen_ai.completion.0.content": "Done."}, []),
        ({}, [("gen_ai.user.message", {"content": TASK}), ("gen_ai.choice", {"message": "Done."})]),
    ],
)
def test_content_is_found_wherever_the_conventions_have_put_it(attributes, events):
    assert outline(body_of([span(1, attributes, events=events)])) == [TASK, "Done."]


def evaluation(name, label):
    return "gen_ai.evaluation.result", {
        "gen_ai.evaluation.name": name,
        "gen_ai.evaluation.score.label": label,
    }


@pytest.mark.parametrize(
    ("labels", "outcome"),
    [
        ({"events": [evaluation("tests", "Pass")]}, "success"),
        ({"events": [evaluation("tests", "fail"), evaluation("tone", "pass")]}, "failure"),
        ({"events": [evaluation("tone", "relevant")]}, None),
        ({"events": [evaluation("tests", "fail")], "outcome": "success"}, "success"),
    ],
)
def test_only_a_plain_evaluation_gives_an_outcome(labels, outcome):
    assert body_of(refund(**labels)).get("outcome") == outcome


def test_a_spans_label_outranks_the_resources_and_a_bad_one_is_named():
    resource = {"reasoningbank.domain": "all", "reasoningbank.task_id": 7}
    body = body_of(refund(domain="billing", outcome="meh"), resource)
    assert (body["domain"], body["task_id"], body.get("outcome")) == ("billing", "7", None)
    assert body["metadata"]["otel"]["ignored"] == ["reasoningbank.outcome"]


def test_every_kind_of_file_gives_the_same_steps():
    attributes = model([ASK], REPLY)
    tags = [{"key": key, "value": value} for key, value in attributes.items()]
    jaeger = {"traceID": TRACE, "spanID": "a1", "operationName": "chat", "tags": tags}
    context = {"trace_id": f"0x{TRACE}", "span_id": "0x00000000000000a1"}
    printed = span(1, attributes, traceId=base64.b64encode(bytes.fromhex(TRACE)).decode())
    for content in (
        {"data": [{"traceID": TRACE, "spans": [jaeger]}]},
        [{"context": context, "start_time": "2025-01-01T00:00:00Z", "attributes": attributes}],
        {"batches": [{"instrumentationLibrarySpans": [{"spans": [printed]}]}]},
        json.dumps(request([span(1, attributes, traceId=TRACE.upper())]), indent=2).encode("utf-16"),
    ):
        (record,) = read(content)
        assert (record.body["external_id"], outline(record.body)) == (f"otel:{TRACE}", [TASK, "Done."])


def test_a_cut_off_last_line_loses_only_its_spans():
    lines = "\n".join(json.dumps(request([one])) for one in refund())
    refused, record = read(lines[:-30].encode())
    assert "cut off" in refused.reason
    assert outline(record.body) == REFUND


def test_a_file_without_content_is_refused_with_the_cure():
    (refused,) = read(request([root(), span(2, tool("ls", ""))]))
    assert "message capture" in refused.reason


@settings(max_examples=25, deadline=None)
@given(st.permutations(refund() + refund()[1:4] + [span(5, tool("refund", "Other", order="#77"))]))
def test_order_and_repetition_change_nothing(spans):
    assert body_of(spans) == body_of(sorted(spans, key=json.dumps))


KEYS = st.sampled_from(
    "role parts content type id name arguments response text tool_calls messages lc kwargs function data "  # noqa: SIM905
    "resourceSpans scopeSpans spans attributes key value intValue arrayValue values traceID span_id".split()
)
WORDS = st.sampled_from(
    ["tool", "user", "ai", "tool_call", "tool_call_response", "chat", "agent", "\0\ud800"]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=10,
)
NAMES = [*model([]), *tool("", ""), "input.value", "output.value", "llm.input_messages.0.message.content"]
NAMES += ["reasoningbank.domain", "reasoningbank.retrieval_ids", "gen_ai.agent.name"]
ATTRIBUTES = st.dictionaries(st.sampled_from(NAMES), VALUES | VALUES.map(json.dumps), max_size=4)


@settings(max_examples=60, deadline=None)
@given(st.sampled_from(["chat", "execute_tool", "invoke_agent"]), ATTRIBUTES)
def test_a_span_with_any_attributes_can_be_stored_and_does_not_lose_the_run(operation, attributes):
    attributes = attributes | {"gen_ai.operation.name": operation}
    odd = Span(TRACE, "f" * 16, "f" * 16, attributes=attributes, events=(Event("gen_ai.choice", attributes),))
    operations = list(read_operations([*otlp.read_json(request(refund())), odd]))
    stored = [Operation.model_validate_json(found.model_dump_json()) for found in operations]
    assert stored == operations
    assert "Refunded" in outline(dict(parse(NewRun, run_body(stored))))


@settings(max_examples=60, deadline=None)
@given(st.sampled_from([*root(), "status", "flags"]), VALUES, st.binary(max_size=30))
def test_decoders_give_spans_or_a_refusal(field, value, data):
    (found,) = otlp.read_json(request([root() | {field: value}]))
    assert 0 <= found.start < 2**63
    assert (len(found.trace_id), len(found.span_id)) in {(32, 16), (0, 16), (32, 0)}
    for decode, content in ((read_export, value), (otlp.read_protobuf, data)):
        with suppress(Invalid):
            assert all(isinstance(one, Span) for one in decode(content))
