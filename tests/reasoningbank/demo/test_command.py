"""The whole demo, on a home where no server runs and an LLM is configured."""

import json
import re
import socket

import pytest

from tests.harness.server import Server

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def llm():
    with socket.create_server(("127.0.0.1", 0)) as sock:
        sock.setblocking(False)
        yield sock


@pytest.fixture(scope="module")
def home(tmp_path_factory, llm):
    return Server(
        tmp_path_factory.mktemp("demo") / "home",
        REASONINGBANK_LLM="openai:any",
        REASONINGBANK_LLM_API_KEY="dummy",
        REASONINGBANK_LLM_BASE_URL=f"http://127.0.0.1:{llm.getsockname()[1]}/v1",
    )


def interval(output):
    return [int(end) for end in re.search(r"interval (\S+) to (\S+)\)", output).groups()]


def test_memory_beats_the_holdout_and_leaves_a_bank_to_review_without_calling_the_llm(home, llm):
    output = home.run("demo", "--tasks", 48, "--seed", 1).stdout
    assert "This is a simulation" in output
    assert "http://127.0.0.1:8000/banks/demo/\n" in output
    assert interval(output)[0] > 0
    stats = json.loads(home.run("status", "--bank", "demo", "--json").stdout)
    assert stats["open_contradictions"] == 1
    assert stats["pending_memories"] > 1  # a user's correction, and proposed standing rules
    assert stats["pending_trajectories"] == stats["failed_trajectories"] == 0
    with pytest.raises(BlockingIOError):
        llm.accept()


def test_with_retrieval_emptied_the_gain_is_gone_and_the_keys_end_revoked(home):
    low, high = interval(home.run("demo", "--tasks", 24, "--seed", 1, "--without-memory").stdout)
    assert low < 0 < high
    keys = home.run("key", "list", "--bank", "demo").stdout.splitlines()
    assert [line.split("\t")[3] for line in keys] == ["revoked", "revoked"]
