import json

import pytest

from memories.schemas.inputs import NewRun, parse
from tests.memories.formats import traces
from tests.memories.formats.samples import (
    CHAT,
    DOCUMENTS,
    GEMINI_HEADER,
    GEMINI_MESSAGES,
    LOGS,
    USE,
    claude,
    codex,
    lines,
    read,
)
from tests.memories.transfer.test_imports import upload

OPENAI = {"prompt_tokens": 15, "cache_read_input_tokens": 9, "completion_tokens": 2}


def replied(message_id, output_tokens):
    usage = {"input_tokens": 5, "cache_read_input_tokens": 10, "output_tokens": output_tokens}
    return claude("assistant", USE) | {
        "message": {"id": message_id, "model": "m", "content": USE, "usage": usage}
    }


def counted(input_tokens, output_tokens):
    usage = {"input_tokens": input_tokens, "cached_input_tokens": 9, "output_tokens": output_tokens}
    return codex({"type": "token_count", "info": {"total_token_usage": usage}}, "event_msg")


def document(name, **changes):
    return json.dumps(DOCUMENTS[name] | changes)


GEMINI = {"model": "m", "tokens": {"input": 15, "output": 1, "thoughts": 1, "cached": 9}}
GENERATION = {"type": "GENERATION", "model": "m", "inputUsage": 15, "outputUsage": 2, "totalCost": 0.25}
MINI = DOCUMENTS["mini-swe-agent"]
ATIF_STEPS = [
    step | {"model_name": "m", "metrics": OPENAI | {"cost_usd": 0.25}} for step in DOCUMENTS["atif"]["steps"]
]
FILES = {
    "claude-code": lines(
        [
            *LOGS["claude-code"],
            replied("a", 1),
            replied("a", 2),
            replied("b", 2),
            {"type": "result", "total_cost_usd": 0.5},
        ]
    ),
    "codex": lines([*LOGS["codex"], codex({"model": "m"}, "turn_context"), counted(15, 2), counted(30, 4)]),
    "gemini": lines([GEMINI_HEADER, *(message | GEMINI for message in GEMINI_MESSAGES * 2)]),
    "atif": document("atif", steps=ATIF_STEPS),
    "swe-agent": document(
        "swe-agent",
        replay_config={"agent": {"model": {"name": "m"}}},
        info={
            "model_stats": {"total_cost": 9, "instance_cost": 0.5, "tokens_sent": 30, "tokens_received": 4}
        },
    ),
    "mini-swe-agent": document(
        "mini-swe-agent",
        info={"model_stats": {"instance_cost": 0.5}, "config": {"model": {"model_name": "m"}}},
        messages=[
            MINI["messages"][0],
            *[MINI["messages"][1] | {"extra": {"response": {"usage": OPENAI}}}] * 2,
        ],
    ),
    "langfuse": document(
        "langfuse", observations=[GENERATION, GENERATION, {"type": "CHAIN", "totalCost": 0.5}]
    ),
    "langsmith": document(
        "langsmith",
        prompt_tokens=30,
        completion_tokens=4,
        total_cost=0.5,
        child_runs=[{"extra": {"metadata": {"ls_model_name": "m"}}, **OPENAI}],
    ),
    "exchange": document("chat-request", response={"usage": {"prompt_tokens": 30, "completion_tokens": 4}}),
    "record": document("chat-request", usage={"input_tokens": 30, "output_tokens": 4, "total_tokens": 34}),
}


@pytest.mark.parametrize("name", FILES)
def test_each_reader_gives_the_model_and_counts_each_call_once(name):
    [record] = read(FILES[name])
    run = parse(NewRun, record.body)
    cost = None if name in ("codex", "gemini", "exchange", "record") else 0.5
    assert (run.model, run.usage.input_tokens, run.usage.output_tokens, run.usage.cost) == ("m", 30, 4, cost)


def test_a_trace_counts_only_its_innermost_calls():
    call = traces.model([traces.says("user", "Hi")], traces.says("assistant", "Hello"))
    used = {"gen_ai.usage.input_tokens": 15, "llm.token_count.completion": 2, "gen_ai.response.model": "m"}
    whole = {"gen_ai.operation.name": "invoke_agent", "gen_ai.usage.input_tokens": 30}
    spans = [
        traces.span(1, whole),
        *(traces.span(n, call | used, parent=p) for n, p in [(2, 1), (3, 2), (5, 4)]),
        traces.span(4, {}),
    ]
    body = traces.body_of(spans, {"service.version": "1.2"})
    assert (body["model"], body["version"], body["usage"]) == (
        "m",
        "1.2",
        {"input_tokens": 30, "output_tokens": 4},
    )


@pytest.mark.parametrize(
    "odd",
    [
        {"mode": "x"},
        {"model": {}},
        {"version": [1]},
        {"refs": "x"},
        {"refs": ["", 7]},
        {"usage": {"input_tokens": -1}},
    ],
)
def test_another_programs_field_of_that_name_is_no_error(odd):
    [record] = read(json.dumps({"messages": CHAT, **odd}))
    run = parse(NewRun, record.body)
    assert (run.model, run.version, run.refs, run.usage) == ("", "", [], None)


def test_a_file_keeps_the_id_that_it_had_before_usage_was_read(agent):
    for usage in (None, OPENAI):
        upload(agent, json.dumps({"messages": CHAT, "usage": usage}))
    [run] = agent.get("/trajectories")["items"]
    assert run["usage"]["input_tokens"] == 15
