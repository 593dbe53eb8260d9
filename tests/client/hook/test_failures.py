import socket

import pytest


@pytest.mark.parametrize("event", ["", "[]", '{"hook_event_name": "Stop"}', '{"hook_event_name": "New"}'])
def test_a_bad_event_exits_0_in_silence(talk, event):
    result = talk.machine.run(input=event)
    assert (result.returncode, result.stdout) == (0, "")


def test_a_usage_error_never_blocks(machine):
    assert machine.run("--unknown").returncode == 0
    assert machine.run("install").returncode == 1


@pytest.mark.parametrize("fault", ["hangs", "drips"])
def test_it_gives_up_on_a_server_that_never_finishes(talk, bank, fault):
    bank.status = fault
    talk.machine.environment["REASONINGBANK_HOOK_SECONDS"] = "0.3"
    assert talk.prompt("Add a footer") == ""
    talk.stop()
    assert len(list(talk.machine.home.glob("state/*/spool/*/*.json"))) == 1


def test_a_stopped_server_is_named_by_status(talk):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        talk.machine.environment["REASONINGBANK_URL"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert talk.prompt("Add a footer") == ""
        talk.stop()
        result = talk.machine.run("status")
    assert result.returncode == 1
    assert "No answer from" in result.stdout
    assert "Runs waiting: 1" in result.stdout


def test_after_five_500s_the_latest_run_is_sent_once(talk, bank):
    bank.status = 500
    talk.write("user", "Add a footer")
    for attempt in range(5):
        talk.stop(f"Reply {attempt}")
    bank.status = 200
    later = talk.machine.conversation("other")
    later.fire("SessionEnd")
    later.fire("SessionEnd")
    [run] = bank.runs
    assert run["messages"][-1]["content"][0]["text"] == "Reply 4"


def test_a_waiting_run_never_goes_to_another_bank(talk, bank):
    bank.status = 503
    talk.write("user", "Add a footer")
    talk.stop()
    bank.status = 200
    talk.machine.environment["REASONINGBANK_API_KEY"] = "another-dummy-key"
    talk.machine.conversation("other").fire("SessionEnd")
    assert bank.runs == []


def test_a_wrong_key_is_shown_once(talk, bank):
    bank.status = 401
    assert "refused the key" in talk.prompt("Add a footer")
    assert talk.prompt("Fix the build") == ""
