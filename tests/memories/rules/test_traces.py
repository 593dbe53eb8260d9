import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from memories.rules.traces import Thresholds, ToolCounts, analyze, count_tools, exchanges, failed
from memories.transcript import Message, ToolCall, ToolResult, Transcript


def call(name, text="ok", **arguments):
    return [ToolCall(name=name, arguments=arguments), ToolResult(text=text)]


def says(role, text="Done."):
    return [Message(role=role, text=text)]


def run(*parts):
    return Transcript(steps=[step for part in parts for step in part])


def insights(kind, *parts, **thresholds):
    return [insight for insight in analyze(run(*parts), Thresholds(**thresholds)) if insight.kind == kind]


@pytest.mark.parametrize(
    "text",
    [
        "<returncode>2</returncode>\n<output>\n</output>",
        "Exit code 1\nnothing to say",
        "Wall time: 1.2 seconds\nProcess exited with code 127\nOutput:\n",
        '{"output": "boom", "metadata": {"exit_code": 1}}',
        '{"error": {"code": 404, "message": "No such invoice"}}',
        '{"success": false}',
        "Error: seat already taken",
        "ls: cannot access 'docs': No such file or directory",
        "starting\nTraceback (most recent call last):\n  File \"a.py\", line 1\nKeyError: 'a'",
        "collected 3 items\n\n=== 1 failed, 2 passed in 0.1s ===",
        "Permission denied",
    ],
)
def test_failures_are_read_from_exit_codes_and_text(text):
    assert failed(ToolResult(text=text))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "0 errors",
        "Errors: 0",
        "12 passed, 0 failed",
        "<returncode>0</returncode>\n<output>\nError: only a log line\n</output>",
        'def load():\n    """Exit code 1 means failure."""\n    raise ValueError("Error: not found")\n',
        'app.py:12:    raise KeyError("not found")',
        "Error handling in Rust\n\nA guide.",
        '{"error": null, "payment": 7, "status": "failed"}',
        "tar: Removing leading `/' from member names",
    ],
)
def test_talk_of_errors_is_not_a_failure(text):
    assert not failed(ToolResult(text=text))


def test_the_formats_flag_outranks_the_text():
    assert failed(ToolResult(text="fine", is_error=True))
    assert not failed(ToolResult(text="Error: quoted from a log", is_error=False))


def test_a_refused_permission_is_no_tool_error():
    assert not failed(ToolResult(text="The user doesn't want to proceed with this tool use.", is_error=True))


def test_parallel_results_pair_by_id():
    calls = [ToolCall(id="1", name="a"), ToolCall(id="2", name="b")]
    results = [ToolResult(call_id="2", text="Error: no"), ToolResult(call_id="1", text="yes")]
    paired = exchanges(run(calls, results))
    assert [(e.tool, e.result_step, e.failed) for e in paired] == [("a", 3, False), ("b", 2, True)]


def test_results_without_ids_pair_by_order_within_a_turn():
    calls = [ToolCall(name="a"), ToolCall(name="b")]
    paired = exchanges(run([ToolCall(name="lost")], says("user"), calls, [ToolResult(text="x")] * 2))
    assert [(e.tool, e.result_step) for e in paired] == [("lost", None), ("a", 4), ("b", 5)]


@pytest.mark.parametrize(
    ("command", "tool"),
    [
        ("cd app && CI=1 npm test 2>&1 | tail -5", "npm"),
        ("sudo /usr/bin/python3 -m pytest -q", "pytest"),
        ("cat > a.py <<'EOF'\nimport os; make()\nEOF\npython a.py", "python"),
        (["bash", "-lc", "cargo build"], "cargo"),
        ("grep 'unclosed", "grep"),
        ("", "bash"),
    ],
)
def test_the_program_is_a_shell_calls_tool(command, tool):
    assert exchanges(run(call("bash", command=command)))[0].tool == tool


def test_counts_include_results_without_a_call():
    assert count_tools(run([ToolResult(text="Error: lost")], call("a"))) == ToolCounts(1, 2, 1)


@pytest.mark.parametrize(("count", "confidences"), [(1, []), (2, [0.4]), (5, [1]), (6, [1])])
def test_repeated_errors_start_at_two(count, confidences):
    found = insights(
        "repeated_tool_error", *[call("pay", "Error: " + "x" * 300)] * count, call("b", "Error: y")
    )
    assert [insight.confidence for insight in found] == confidences
    assert all(i.details["count"] == count and len(i.details["error"]) == 200 for i in found)


@pytest.mark.parametrize(("length", "confidences"), [(1, []), (2, [0.5]), (7, [0.7]), (10, [0.9])])
def test_sequences_start_at_two_calls(length, confidences):
    found = insights("successful_sequence", says("user", "p" * 150), *[call("a")] * length, says("assistant"))
    assert [insight.confidence for insight in found] == confidences
    assert all(insight.details == {"tools": ["a"] * length, "prompt": "p" * 100} for insight in found)


def test_a_sequence_needs_no_error_and_a_closing_turn():
    assert not insights(
        "successful_sequence", call("a"), call("b", "Error: no"), call("c"), says("assistant")
    )
    assert not insights("successful_sequence", call("a"), call("b"), says("assistant"), call("c"))


@pytest.mark.parametrize(("length", "confidences"), [(499, []), (500, [0.4]), (1200, [0.6]), (2000, [0.8])])
def test_long_reasoning_starts_at_500_characters(length, confidences):
    found = insights("long_reasoning", says("user", "u" * 900), says("assistant", "a" * length))
    assert [insight.confidence for insight in found] == confidences
    assert all(insight.details["excerpt"] == "a" * 300 for insight in found)


@pytest.mark.parametrize(("gap", "changes"), [(0, [["size"]]), (11, [["size"]]), (12, [])])
def test_a_recovery_comes_within_twelve_calls(gap, changes):
    failure, retry = call("resize", "Error: too big", disk_id=1, size=9), call("resize", disk_id=1, size=5)
    found = insights("error_recovery", failure, *[call("get_disk")] * gap, retry)
    assert [insight.details["changed"] for insight in found] == changes


def test_success_on_another_record_is_no_recovery():
    assert not insights("error_recovery", call("close", "Error: locked", case_id=1), call("close", case_id=2))


def test_thresholds_move_the_boundary():
    assert insights("repeated_tool_error", call("pay", "Error: no"), min_error_count=1)


@pytest.mark.parametrize("values", [{"min_error_count": 0}, {"unknown": 1}])
def test_bad_thresholds_are_refused(values):
    with pytest.raises(ValidationError):
        Thresholds(**values)


@settings(deadline=None)
@given(st.text("ab -|&;<>'\"\\\n=(){}:1#"), st.text())
def test_any_command_and_output_make_one_exchange(command, text):
    (exchange,) = exchanges(run(call("bash", text, command=command)))
    assert isinstance(exchange.tool, str)
