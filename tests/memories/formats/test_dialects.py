"""One failed call, as each framework and tracing tool writes it."""

import json

import pytest

from memories.formats.messages import read_messages
from memories.formats.records import Refused
from tests.memories.formats.samples import lines, read

ASKED, ERROR, GIVEN = "Move parcel 5", "The depot is closed", {"parcel": 5}
USER = {"role": "user", "content": ASKED}
VERCEL = {"toolCallId": "c", "toolName": "move"}
CHAT = [
    USER,
    {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "move", "arguments": GIVEN}}]},
]


def turn(role, key, *parts):
    return {"role": role, key: list(parts)}


def answered(content):
    return [*CHAT, {"role": "tool", "tool_call_id": "c", "content": content}]


MESSAGES = {
    "vercel": [
        USER,
        turn("assistant", "content", {"type": "tool-call", "input": GIVEN, **VERCEL}),
        turn(
            "tool",
            "content",
            {"type": "tool-result", "output": {"type": "error-text", "value": ERROR}, **VERCEL},
        ),
    ],
    "vercel ui": [
        turn("user", "parts", {"type": "text", "text": ASKED}),
        turn(
            "assistant",
            "parts",
            {"type": "step-start"},
            {
                "type": "tool-move",
                "toolCallId": "c",
                "state": "output-error",
                "input": GIVEN,
                "errorText": ERROR,
            },
        ),
    ],
    "bedrock": [
        turn("user", "content", {"text": ASKED}),
        turn("assistant", "content", {"toolUse": {"toolUseId": "c", "name": "move", "input": GIVEN}}),
        turn(
            "user",
            "content",
            {"toolResult": {"toolUseId": "c", "status": "error", "content": [{"text": ERROR}]}},
        ),
    ],
    "gemini": [
        turn("user", "parts", {"text": ASKED}),
        turn("model", "parts", {"functionCall": {"name": "move", "args": GIVEN}}),
        turn("user", "parts", {"functionResponse": {"name": "move", "response": {"error": ERROR}}}),
    ],
    "mcp": answered(json.dumps({"content": [{"type": "text", "text": ERROR}], "isError": True})),
    "mcp printed": answered(f"meta=None content=[TextContent(type='text', text='{ERROR}')] isError=True"),
}
TIME = "2026-01-05T10:00:0{}Z".format
LANGSMITH = {"trace_id": "t", "start_time": TIME(0)}
PHOENIX = {"context": {"trace_id": "a" * 32, "span_id": "1" * 16}, "start_time": TIME(0), "end_time": TIME(5)}
FILES = {
    "langfuse": {
        "id": "t",
        "input": ASKED,
        "observations": [
            {"type": "TOOL", "name": "move", "input": GIVEN, "level": "ERROR", "statusMessage": ERROR}
        ],
    },
    "langsmith": [
        {"id": "2", "parent_run_id": "1", "run_type": "tool", "name": "move", "inputs": GIVEN, "error": ERROR}
        | LANGSMITH,
        {"id": "1", "run_type": "chain", "inputs": {"input": ASKED}} | LANGSMITH,
    ],
    "phoenix": [
        PHOENIX | {"span_kind": "AGENT", "status_code": "OK", "attributes": {"input": {"value": ASKED}}},
        PHOENIX
        | {"context": {"trace_id": "a" * 32, "span_id": "2" * 16}, "parent_id": "1" * 16, "name": "move"}
        | {"span_kind": "TOOL", "status_code": "ERROR", "status_message": ERROR}
        | {"attributes": {"input.value": json.dumps(GIVEN)}},
    ],
}


def assert_whole(transcript):
    asked, call, result = transcript.steps
    assert (asked.text, call.name, call.arguments) == (ASKED, "move", GIVEN)
    assert (result.text, result.is_error) == (ERROR, True)


@pytest.mark.parametrize("dialect", MESSAGES)
def test_messages_keep_the_call_and_its_error(dialect):
    assert_whole(read_messages(MESSAGES[dialect]))


@pytest.mark.parametrize("tool", FILES)
def test_a_trace_is_one_run_with_the_call_and_its_error(tool):
    [record] = read(json.dumps(FILES[tool]))
    assert_whole(record.body["transcript"])


def test_a_part_of_an_unknown_kind_is_kept():
    [step] = read_messages([turn("assistant", "content", {"type": "hologram", "shape": "cube"})]).steps
    assert "hologram" in step.text


@pytest.mark.parametrize(
    ("name", "value", "outcome"),
    [("task_success", 0, "failure"), ("correctness", 1, "success"), ("toxicity", 0, None)],
)
def test_only_a_score_of_success_is_an_outcome(name, value, outcome):
    [record] = read(json.dumps(FILES["langfuse"] | {"scores": [{"name": name, "value": value}]}))
    assert record.body.get("outcome") == outcome


def test_an_unknown_agents_log_is_refused_whole():
    log = [
        {"role": role, "message": {"content": [{"type": "text", "text": "Hi"}]}}
        for role in ("user", "assistant")
    ]
    [refused] = read(lines(log * 3))
    assert isinstance(refused, Refused) and "unknown format" in refused.reason
