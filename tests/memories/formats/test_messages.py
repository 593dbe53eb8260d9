import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memories.errors import Invalid
from memories.formats.messages import read_messages
from memories.transcript import Message, Reasoning, ToolCall, ToolResult, Transcript

ASK = Message(role="user", text="Find order 7")
CALL = ToolCall(id="c1", name="find", arguments={"order": 7})
RESULT = ToolResult(call_id="c1", text="shipped")
REPLY = Message(role="assistant", text="It shipped.")

FUNCTION = {"name": "find", "arguments": '{"order": 7}'}
TOOL_USE = {"type": "tool_use", "id": "c1", "name": "find", "input": {"order": 7}}
PARSED_CALL = {"id": "c1", "name": "find", "args": {"order": 7}, "type": "tool_call"}
LANGCHAIN = [
    ("human", "HumanMessage", {"content": "Find order 7"}),
    ("ai", "AIMessageChunk", {"content": "", "tool_calls": [PARSED_CALL]}),
    ("tool", "ToolMessage", {"content": "shipped", "tool_call_id": "c1"}),
    ("ai", "AIMessage", {"content": "It shipped."}),
]
DIALECTS = {
    "chat": [
        {"role": "user", "content": "Find order 7"},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "c1", "function": FUNCTION}]},
        {"role": "tool", "tool_call_id": "c1", "content": "shipped"},
        {"role": "assistant", "content": "It shipped.", "refusal": None, "tool_calls": None},
    ],
    "responses": [
        {"role": "user", "content": [{"type": "input_text", "text": "Find order 7"}]},
        {"type": "reasoning", "summary": []},
        {"type": "function_call", "id": "item1", "call_id": "c1", **FUNCTION},
        {"type": "function_call_output", "call_id": "c1", "output": "shipped"},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "It shipped."}]},
    ],
    "anthropic": [
        {"role": "user", "content": "Find order 7"},
        {"role": "assistant", "content": [{"type": "redacted_thinking", "data": "x"}, TOOL_USE]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "shipped"}]},
        {"role": "assistant", "content": [{"type": "text", "text": "It shipped."}]},
    ],
    "langchain plain": [{"type": kind, **fields} for kind, _, fields in LANGCHAIN],
    "langchain wrapped": [{"type": kind, "data": fields} for kind, _, fields in LANGCHAIN],
    "langchain serialized": [
        {"lc": 1, "type": "constructor", "id": ["langchain", name], "kwargs": fields}
        for _, name, fields in LANGCHAIN
    ],
}


def steps(*messages):
    return read_messages(list(messages)).steps


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_gives_the_same_transcript(dialect):
    assert steps(*DIALECTS[dialect]) == [ASK, CALL, RESULT, REPLY]


def test_dialects_may_be_mixed():
    mixed = DIALECTS["langchain plain"][0], DIALECTS["anthropic"][1], DIALECTS["responses"][3]
    assert steps(*mixed) == [ASK, CALL, RESULT]


def test_developer_is_system():
    assert steps({"role": "developer", "content": "Be brief"}) == [Message(role="system", text="Be brief")]


def test_legacy_function_calls_have_no_ids():
    call, result = steps(
        {"role": "assistant", "function_call": FUNCTION}, {"role": "function", "content": "ok"}
    )
    assert (call, result) == (ToolCall(name="find", arguments={"order": 7}), ToolResult(text="ok"))


def test_images_become_markers():
    content = [{"type": "text", "text": "See"}, {"type": "image_url", "image_url": {"url": "data:AAAA"}}]
    found = steps({"role": "user", "content": content}, {"role": "tool", "content": content})
    assert [step.text for step in found] == ["See\n[image]", "See\n[image]"]


@pytest.mark.parametrize("data", [{"ok": True}, [{"type": "file", "name": "a.txt"}], [], 0])
def test_a_tools_own_data_is_kept_as_json(data):
    assert json.loads(steps({"role": "tool", "content": data})[0].text) == data


@pytest.mark.parametrize(
    "raw",
    ['{"order": ', "[1]", "ls", "null", '{"a": NaN}', "[" * 5000, '{"a":' * 150 + "1" + "}" * 150],
    ids=lambda raw: raw[:12],
)
def test_arguments_that_are_no_json_object_are_kept_under_one_key(raw):
    assert steps({"type": "function_call", "name": "f", "arguments": raw})[0].arguments == {"input": raw}


@pytest.mark.parametrize(
    ("message", "is_error"),
    [
        ({"role": "tool", "content": "Error: no such order"}, None),
        ({"role": "user", "content": [{"type": "tool_result", "is_error": True}]}, True),
        (
            {"role": "user", "content": [{"type": "tool_result", "is_error": False, "content": "Error"}]},
            False,
        ),
        ({"type": "tool", "content": "fine", "status": "error"}, True),
        ({"type": "tool", "content": "Error", "status": "success"}, None),
        ({"type": "mcp_call", "name": "find", "error": "down"}, True),
    ],
)
def test_is_error_comes_only_from_a_flag(message, is_error):
    assert steps(message)[-1].is_error is is_error


@pytest.mark.parametrize(
    "message",
    [
        {"role": "assistant", "content": "", "reasoning_content": "Look first"},
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "Look first"}]},
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Look first"}]},
        {"type": "ai", "content": [{"type": "reasoning", "reasoning": "Look first"}]},
    ],
)
def test_thinking_is_kept_apart(message):
    assert steps(message) == [Reasoning(text="Look first")]


@pytest.mark.parametrize(
    "block", [TOOL_USE, PARSED_CALL, {"type": "function_call", "call_id": "c1", **FUNCTION}]
)
def test_a_call_that_langchain_repeats_counts_once(block):
    raw = {"tool_calls": [{"id": "c1", "function": FUNCTION}]}
    assert steps(
        {"type": "ai", "content": [block], "tool_calls": [PARSED_CALL], "additional_kwargs": raw}
    ) == [CALL]


def test_a_built_in_tool_is_named_by_its_type():
    item = {"type": "web_search_call", "id": "w", "action": {"query": "tides"}}
    assert steps(item) == [ToolCall(id="w", name="web_search", arguments={"query": "tides"})]


@pytest.mark.parametrize(
    ("message", "error"),
    [
        ("hello", " must be an object, not a string"),
        ({"content": "x"}, ".role is required"),
        ({"role": "wizard", "content": "x"}, ".role must be one of: system"),
        ({"role": "user", "content": 3}, ".content must be a string or a list of parts"),
        ({"role": "user", "contnet": "x"}, ".content is required"),
        ({"role": "assistant", "tool_calls": [{"function": {}}]}, ".tool_calls[0].function.name is required"),
        (
            {"role": "user", "content": [{"type": "tool_result", "is_error": "no"}]},
            ".content[0].is_error must",
        ),
        ({"lc": 1, "id": [], "kwargs": {}}, ".id must be a list"),
    ],
)
def test_a_refusal_names_the_field(message, error):
    with pytest.raises(Invalid, match=re.escape(f"messages[1]{error}")):
        steps({"role": "user", "content": "x"}, message)


def test_no_messages_are_refused():
    with pytest.raises(Invalid, match="at least one"):
        steps()


def test_a_result_too_deep_to_write_is_refused():
    deep = []
    for _ in range(200_000):
        deep = [deep]
    with pytest.raises(Invalid, match=r"messages\[0\].content is nested too deeply"):
        steps({"role": "tool", "content": deep})


def places(value):
    """Every container and key under a JSON value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


VALID = [message for dialect in DIALECTS.values() for message in dialect]
WORDS = st.sampled_from(sorted(set(re.findall(r"[A-Za-z_]+", json.dumps(VALID))))) | st.text(max_size=5)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=8,
)


def assert_read_or_refused(messages):
    try:
        transcript = read_messages(messages)
    except Invalid as error:
        assert str(error).startswith("messages")
    else:
        assert Transcript.model_validate_json(transcript.model_dump_json()) == transcript


@settings(deadline=None)
@given(JSON)
def test_any_json_is_read_or_refused(value):
    assert_read_or_refused(value)


@settings(deadline=None, max_examples=300)
@given(st.sampled_from(VALID), JSON, st.data())
def test_any_json_in_any_field_is_read_or_refused(message, value, data):
    messages = json.loads(json.dumps([message]))
    container, key = data.draw(st.sampled_from(list(places(messages))))
    container[key] = value
    assert_read_or_refused(messages)


def test_lone_surrogates_are_left_for_ingest_to_clean():
    call = {"id": "\ud800", "function": {"name": "\ud800", "arguments": '{"\\ud800": 1}'}}
    message, found = steps({"role": "assistant", "content": "a\ud800", "tool_calls": [call]})
    assert (message.text, found.arguments) == ("a\ud800", {"\ud800": 1})
