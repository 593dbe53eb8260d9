import pytest

from memories.formats.task import infer_task
from memories.transcript import Message, ToolCall, Transcript

REQUEST = "Cancel my flight"


def task(*turns):
    steps = [Message(role="user", text=turn) if isinstance(turn, str) else turn for turn in turns]
    return infer_task(Transcript(steps=steps))


@pytest.mark.parametrize(
    "opening",
    [
        "Hi there! 👋",
        "Good morning, how are you?",
        "Hello, I need some help.",
        "你好！",
        "ann_lee_4821",
        "ann@example.com",
        "Hi, I’m Ann Lee and my user ID is X9K2.",
        "[image]",
        "<environment_context>\n<cwd>/app</cwd>\n</environment_context>",
        "# AGENTS.md instructions for /app\n<INSTRUCTIONS>Use tabs</INSTRUCTIONS>",
        Message(role="system", text="Be helpful"),
        Message(role="assistant", text="What do you need?"),
    ],
)
def test_a_turn_without_a_request_is_passed_over(opening):
    assert task(opening, REQUEST, "And be quick") == REQUEST


@pytest.mark.parametrize(
    "text",
    [
        "Hi, cancel order 7",
        "Refund.",
        "2+2?",
        "取消我的航班",
        "My email is broken",
        "Explain <system-reminder> tags",
    ],
)
def test_a_request_is_kept_as_it_was_written(text):
    assert task(text, "Thanks, and one more thing") == text


@pytest.mark.parametrize(
    "text",
    [
        f'<reasoningbank id="1">Check <task>ids</task></reasoningbank>\n{REQUEST}',
        f"<system-reminder>a</system-reminder>{REQUEST}\n<system-reminder>b</system-reminder>",
        f"<task>\n{REQUEST}\n</task>\n<instructions>Work in steps</instructions>",
    ],
)
def test_what_a_harness_added_is_left_out(text):
    assert task(text) == REQUEST


def test_a_slash_command_is_given_as_typed():
    assert task("<command-name>/review</command-name><command-args>12</command-args>") == "/review 12"


def test_nothing_after_the_first_call_is_the_task():
    assert task("Hello", ToolCall(name="look"), REQUEST) == ""
