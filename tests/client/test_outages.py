import subprocess
import sys
import uuid

import pytest
from reasoningbank_client import ReasoningBank, Run, Unavailable, delivery, spool

LOG = "User: Say hello\nAssistant: Hello."


@pytest.mark.parametrize("fault", ["down", 503, 429])
def test_the_agent_goes_on_and_its_run_is_sent_later(either, relay, live, domain, fault, caplog):
    relay.fault = fault
    done = either.run_task("Greet", lambda found: Run(log=LOG, result=found.prompt), domain=domain, wait=5)
    assert (done.result, done.delivery.state) == ("", "spooled")
    assert "without memory" in caplog.text
    assert either.report(done.delivery.external_id, "failure").state == "spooled"

    relay.fault = None
    assert either.flush() == 0
    assert [run["verdict"]["outcome"] for run in live.runs(domain)] == ["failure"]


def test_a_silent_server_is_given_up_on(memory, relay):
    relay.fault, memory.timeout = "silent", 0.05
    assert not memory.retrieve("Greet").available
    assert memory.record(LOG).state == "spooled"
    assert memory.checkpoint("s", 50, "Fine.").reason == "unavailable"
    with pytest.raises(Unavailable):
        memory.stats()


def test_a_lost_reply_makes_no_second_run_and_credits_no_unseen_lesson(memory, relay, live, domain):
    relay.fault = "loses replies"
    memory.run_task("Greet", lambda recalled: LOG, domain=domain)
    relay.fault = None
    memory.retrieve("Any later call sends what is spooled")
    assert not memory.spool.waiting()
    [run] = live.runs(domain)
    assert live.get(f"/trajectories/{run['id']}")["retrieval_ids"] == []


def test_a_spooled_version_never_overwrites_a_newer_one(memory, relay, live, domain):
    relay.fault = "down"
    memory.record(LOG, task="old", external_id=domain, domain=domain)
    relay.fault = None
    memory.record(LOG, task="new", external_id=domain, domain=domain)
    assert memory.flush() == 0
    assert [run["task"] for run in live.runs(domain)] == ["new"]


def test_a_receipt_that_is_gone_costs_neither_the_run_nor_its_other_receipts(memory, relay, live, domain):
    receipt = memory.retrieve("Greet").id
    relay.fault = "down"
    memory.record(LOG, domain=domain, retrieval_ids=[str(uuid.uuid4()), receipt])
    relay.fault = None
    assert memory.flush() == 0
    assert live.get(f"/retrievals/{receipt}")["trajectory_id"] == live.runs(domain)[0]["id"]


def test_refused_and_damaged_files_are_kept_aside_and_block_nothing(memory, relay, live, domain):
    relay.fault = "down"
    for messages in (LOG, [{"role": "nobody"}], LOG):
        memory.record(messages, domain=domain)
    memory.spool.waiting()[0].write_text('{"path": ')
    relay.fault = None
    assert memory.flush() == 0
    assert (len(live.runs(domain)), len(list(memory.spool.refused.iterdir()))) == (1, 2)


def test_only_repeated_server_failures_set_a_run_aside(memory, relay):
    relay.fault = 503
    memory.record(LOG)
    for relay.fault in (503, 404):
        assert {memory.flush() for _ in range(delivery.MAX_FAILURES + 1)} == {1}
    relay.fault = 500
    assert [memory.flush() for _ in range(delivery.MAX_FAILURES)][-2:] == [1, 0]
    assert len(list(memory.spool.refused.iterdir())) == 1


def test_the_spool_is_private_and_belongs_to_one_key(memory, relay, live, tmp_path):
    relay.fault = "down"
    memory.record(LOG)
    [file] = memory.spool.waiting()
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert live.keys["agent"] not in f"{file} {file.read_text()}"
    relay.fault = None
    with ReasoningBank(relay.url, live.keys["admin"], spool=tmp_path) as other:
        assert (other.flush(), relay.passed) == (0, [])


def test_a_full_spool_says_so_and_keeps_what_it_has(memory, relay, monkeypatch, caplog):
    monkeypatch.setattr(spool, "MAX_FILES", 2)
    relay.fault = "down"
    assert [memory.record(LOG).state for _ in range(3)] == ["spooled", "spooled", "dropped"]
    assert "is full" in caplog.messages[-1]


def test_processes_that_share_a_spool_send_each_run_once(memory, relay, live, domain, tmp_path):
    relay.fault = "down"
    for _ in range(8):
        memory.record(LOG, domain=domain)
    relay.fault = None
    code = "import sys, reasoningbank_client as c; u, k, s = sys.argv[1:]\n"
    code += "c.ReasoningBank(u, k, spool=s, timeout=60).flush()"
    command = [sys.executable, "-c", code, relay.url, live.keys["agent"], tmp_path]
    assert [sender.wait() for sender in [subprocess.Popen(command) for _ in range(2)]] == [0, 0]
    assert len(relay.passed) == len(live.runs(domain)) == 8
