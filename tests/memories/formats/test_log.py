import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memories.errors import Invalid
from memories.formats.log import read_log


def outline(log):
    return [
        (step.name, step.arguments)
        if step.kind == "tool_call"
        else (getattr(step, "role", step.kind), step.text)
        for step in read_log(log).steps
    ]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_commands_are_followed_by_their_output(newline):
    assert outline(newline.join(["Starting", "$ cd app", "$ make", "  one", "\x1b[31mtwo\x1b[0m", ""])) == [
        ("assistant", "Starting"),
        ("bash", {"command": "cd app"}),
        ("tool_result", ""),
        ("bash", {"command": "make"}),
        ("tool_result", "  one\ntwo"),
    ]


@pytest.mark.parametrize("command", ["ls \\\n  -l", "cat <<'EOF'\n$ not run\nEOF"])
def test_a_command_may_take_several_lines(command):
    assert outline(f"$ {command}\nout") == [("bash", {"command": command}), ("tool_result", "out")]


def test_a_full_prompt_is_kept():
    assert outline("me@box:~/app$ ls")[0] == ("bash", {"command": "ls", "prompt": "me@box:~/app"})


def test_a_react_trace_is_read():
    log = (
        'Question: Tides?\nThought: Look\nit up\nAction: search\nAction Input: {"q": "tides"}\n'
        "Observation: At 6\nFinal Answer: Six"
    )
    assert outline(log) == [
        ("user", "Tides?"),
        ("reasoning", "Look\nit up"),
        ("search", {"q": "tides"}),
        ("tool_result", "At 6"),
        ("assistant", "Six"),
    ]


@pytest.mark.parametrize("action", ["Action 1: open[door 2]", "Action: open(door 2)", "ACTION: open door 2"])
def test_an_action_may_hold_its_input(action):
    assert outline(f"{action}\nObservation: ok")[0] == ("open", {"input": "door 2"})


def test_an_observation_belongs_to_the_latest_action():
    first, second, result = read_log("Action: a[1]\nAction: b[2]\nObservation: ok").steps
    assert first.id != second.id == result.call_id


def test_a_label_that_a_program_printed_stays_output():
    assert outline("$ whoami\nUser: root")[1] == ("tool_result", "User: root")


def test_a_conversation_goes_on_after_a_command():
    assert outline("User: List\n$ ls\na\nUser: Thanks")[-1] == ("user", "Thanks")


@pytest.mark.parametrize(
    "log", ["All fine\n\nDone", "$ 5 each", "Action: restart soon", "Action Input: x", "user: a"]
)
def test_other_text_is_the_assistants(log):
    assert outline(log) == [("assistant", log)]


def test_a_blank_log_is_refused():
    with pytest.raises(Invalid, match="log must hold"):
        read_log(" \n")


STARTS = [
    "",
    "$ ",
    "User: ",
    "Task: ",
    "Thought: ",
    "Action: ",
    "Action Input: ",
    "Observation: ",
    "$ cat <<E ",
]


@settings(deadline=None)
@given(st.lists(st.tuples(st.sampled_from(STARTS), st.text(max_size=6)), min_size=1))
def test_no_line_is_lost(lines):
    log = "\n".join(f"{start}line{number}x{rest}" for number, (start, rest) in enumerate(lines))
    kept = read_log(log).model_dump_json()
    assert all(f"line{number}x" in kept for number in range(len(lines)))
