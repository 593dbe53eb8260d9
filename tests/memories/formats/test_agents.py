import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memories.formats.api_records import LENIENT_FIELDS, MEMORY_FIELDS, RUN_FIELDS
from memories.formats.messages import read_messages
from memories.formats.records import Record, Refused
from memories.formats.task import infer_task
from memories.schemas.inputs import NewMemory, NewRun, parse
from tests.memories.formats.samples import (
    CHAT,
    DOCUMENTS,
    END,
    FAILED,
    ITEMS,
    LOGS,
    OUTPUT,
    START,
    TASK,
    TEXTS,
    USE,
    claude,
    codex,
    lines,
    read,
)


def run_in(text):
    [record] = read(text)
    return parse(NewRun, record.body)


def steps(run, kind):
    return [step for step in (run.transcript or read_messages(run.messages)).steps if step.kind == kind]


@pytest.mark.parametrize("name", TEXTS)
def test_each_format_gives_the_task_the_call_and_its_result(name):
    run = run_in(TEXTS[name])
    assert (run.task or infer_task(run.transcript or read_messages(run.messages))) == TASK
    assert [call.arguments for call in steps(run, "tool_call")] == [{"command": "make"}]
    assert [OUTPUT in result.text for result in steps(run, "tool_result")] == [True]


@pytest.mark.parametrize(
    "name", ["claude-code", "codex", "gemini", "gemini-lines", "mini-swe-agent", "langfuse"]
)
def test_a_failed_call_is_flagged(name):
    assert steps(run_in(TEXTS[name]), "tool_result")[0].is_error


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini", "gemini-lines", "langfuse"])
def test_a_run_has_its_start_and_duration(name):
    run = run_in(TEXTS[name])
    assert (run.started_at.isoformat(), run.duration_ms) == ("2026-01-05T10:00:00+00:00", 30_000)


@pytest.mark.parametrize("name", TEXTS)
def test_utf_16_with_windows_line_ends_makes_no_difference(name):
    assert read(TEXTS[name].replace("\n", "\r\n").encode("utf-16")) == read(TEXTS[name])


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_document_on_one_line_gives_the_same_run(name):
    assert run_in(json.dumps(DOCUMENTS[name])) == run_in(TEXTS[name])


@pytest.mark.parametrize("name", LOGS)
def test_a_cut_off_last_line_loses_only_that_line(name):
    refused, kept = read(TEXTS[name][:-10])
    assert refused == Refused(f"f:{len(LOGS[name])}", "the line is cut off: its JSON does not end")
    assert [kept] == read(lines(LOGS[name][:-1]))


@pytest.mark.parametrize("name", LOGS)
def test_a_log_gathered_into_an_array_gives_the_same_run(name):
    assert run_in(json.dumps(LOGS[name], indent=2)) == run_in(TEXTS[name])


def test_a_broken_document_is_refused_with_the_line():
    [refused] = read('{\n  "title": "a"\n  "content": "b"\n}')
    assert "line 3, column 3" in refused.reason


@pytest.mark.parametrize("name", ["claude-code", "atif"])
def test_a_file_over_the_limit_is_refused(name):
    [refused] = read(TEXTS[name], max_line_bytes=400)
    assert "longer than the limit" in refused.reason


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini-lines"])
def test_a_session_keeps_its_id_as_it_grows(name):
    assert run_in(lines(LOGS[name][:-1])).external_id == run_in(TEXTS[name]).external_id != ""


def test_subagent_files_that_share_a_session_have_their_own_ids():
    fields = [{}, {"isSidechain": True, "agentId": "a"}, {"isSidechain": True, "agentId": "b"}]
    runs = [run_in(lines([claude("user", TASK, **own)])) for own in fields]
    assert len({run.external_id for run in runs}) == 3
    assert {run.task for run in runs} == {TASK}


def test_a_session_id_that_attempts_may_share_is_not_trusted():
    assert run_in(TEXTS["atif"]).external_id == ""


def test_an_inline_subagent_gives_its_calls_and_not_its_prompt():
    turns = [("user", "Find the Makefile"), ("assistant", USE), ("user", FAILED)]
    run = run_in(lines([*(claude(*turn, isSidechain=True) for turn in turns), claude("user", TASK)]))
    assert run.task == TASK
    assert [step.kind for step in run.transcript.steps] == ["tool_call", "tool_result", "message"]


def test_commands_that_the_agent_never_answers_are_not_the_task():
    log = [
        claude("user", "Caveat: these came from local commands", isMeta=True),
        claude("user", "<command-name>/model</command-name>"),
        claude("user", "<local-command-stdout>Set</local-command-stdout>"),
        claude("user", "<command-name>/review</command-name><command-args>12</command-args>"),
        claude("user", "Review the pull request", isMeta=True),
        claude("assistant", USE),
    ]
    assert run_in(lines(log)).task == "/review 12"


def test_a_line_that_is_written_twice_counts_once():
    call = claude("assistant", USE, uuid="u1")
    assert len(steps(run_in(lines([call, call])), "tool_call")) == 1


def test_a_first_line_longer_than_the_head_is_still_detected():
    assert run_in(lines([claude("user", "word " * 20_000)])).agent == "claude-code"
    log = [codex({"instructions": "x" * 100_000}, "session_meta"), *LOGS["codex"][1:]]
    assert run_in(lines(log)).agent == "codex"


@pytest.mark.parametrize(
    ("output", "is_error"),
    [
        ("Exit code: 1\nWall time: 0 seconds\nOutput:\nx", True),
        ("Chunk ID: 1\nProcess exited with code 0\nOutput:\nExit code: 1", False),
        ("Plan updated", None),
    ],
)
def test_codex_exit_codes_are_read_from_the_header_alone(output, is_error):
    run = run_in(lines([codex(ITEMS[1] | {"output": output})]))
    assert steps(run, "tool_result")[0].is_error is is_error


def test_early_codex_files_have_bare_items():
    run = run_in(lines([{"id": "s1", "timestamp": START}, {"record_type": "state"}, CHAT[0], *ITEMS]))
    assert (run.task, len(steps(run, "tool_call"))) == (TASK, 1)


def test_copied_context_gives_the_task_and_no_steps():
    document = copy.deepcopy(DOCUMENTS["atif"])
    document["steps"][0]["is_copied_context"] = True
    run = run_in(json.dumps(document))
    assert (run.task, steps(run, "message")) == (TASK, [])


def test_a_result_written_before_its_call_is_put_after_it():
    observation = {"content": OUTPUT, "result": {"success": False}}
    early = {"source": "system", "message": "Tool result for c1", "observation": observation}
    late = {"source": "agent", "timestamp": END, "tool_calls": [{"id": "c1", "name": "sh"}]}
    run = run_in(json.dumps({"agent": {}, "steps": [early, late], "extra": {"success": True}}))
    call, result = run.transcript.steps
    assert (call.id, result.call_id, result.is_error, run.outcome) == ("c1", "c1", True, "success")


def test_a_reply_with_two_fenced_commands_ran_neither():
    messages = [CHAT[0], {"role": "assistant", "content": "```bash\na\n```\n```bash\nb\n```"}]
    assert steps(run_in(json.dumps(DOCUMENTS["mini-swe-agent"] | {"messages": messages})), "tool_call") == []


@pytest.mark.parametrize(("reward", "outcome"), [(1.0, "success"), (0, "failure"), (0.5, None), (None, None)])
def test_only_a_whole_reward_is_an_outcome(reward, outcome):
    assert run_in(json.dumps(DOCUMENTS["rollout"] | {"reward": reward})).outcome == outcome


def test_a_request_keeps_its_system_prompt_and_its_plain_settings():
    run = run_in(json.dumps(DOCUMENTS["chat-request"] | {"system": "Be brief."}))
    assert run.messages[0] == {"role": "system", "content": "Be brief."}
    assert (run.agent, run.metadata) == ("m", {"model": "m", "temperature": 0})


def test_a_misspelt_field_is_not_silently_dropped():
    [record] = read(json.dumps({"messages": CHAT, "outcom": "success"}))
    assert "outcom" in record.body


def test_the_readers_know_every_field_of_the_api():
    assert ({*RUN_FIELDS, *LENIENT_FIELDS}, set(MEMORY_FIELDS)) == (
        set(NewRun.model_fields),
        set(NewMemory.model_fields),
    )


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "role", "x"]), inner)
    ),
    max_leaves=4,
)


def slots(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


@pytest.mark.parametrize("name", TEXTS)
@settings(deadline=None, max_examples=30)
@given(data=st.data())
def test_any_value_in_any_place_gives_records_or_refusals(name, data):
    value = copy.deepcopy((LOGS | DOCUMENTS)[name])
    places = list(slots(value))
    holder, key = places[data.draw(st.integers(0, len(places) - 1))]
    holder[key] = data.draw(JSON)
    items = read(lines(value) if name in LOGS else json.dumps(value))
    assert items
    assert all(isinstance(item, Record) or item.reason for item in items)
