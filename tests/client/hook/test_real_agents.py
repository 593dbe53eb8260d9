"""The real coding agents, against a mock model. `make test-agents` runs this with only a loopback network."""

import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from tests.client.hook.coding_model import FAILING, REPLY, WORKING, CodingModel
from tests.client.support import LiveBank, serving
from tests.harness.server import eventually

pytestmark = pytest.mark.agents

PROGRAMS, TASK = Path(__file__).with_name("agents") / "node_modules" / ".bin", "Install the dependencies"
PACKAGE_MANAGERS = {
    "npm": "echo 'npm error Unsupported URL Type \"workspace:\"' >&2; exit 1",
    "pnpm": "echo Done in 4s",
}
CODEX = """
model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
model_providers.mock = {{ name = "mock", base_url = "{url}/v1", env_key = "MOCK_KEY" }}
"""
GEMINI = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}


def put(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    path.chmod(0o700)


def claude_code(home, url):
    variables = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy"}
    variables |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    return ["claude", "-p", TASK, "--allowedTools", "Bash"], variables


def claude_code_without_transcripts(home, url):
    command, variables = claude_code(home, url)
    return [*command, "--no-session-persistence"], variables


def codex(home, url):
    put(home / ".codex/config.toml", CODEX.format(url=url))
    options = ["--dangerously-bypass-hook-trust", "--sandbox", "danger-full-access"]
    return ["codex", "exec", *options, TASK], {"MOCK_KEY": "dummy"}


def gemini(home, url):
    put(home / ".gemini/settings.json", json.dumps(GEMINI))
    variables = {
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_API_KEY": "dummy",
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }
    return ["gemini", "--model", "mock", "--yolo", "-p", TASK], variables


@pytest.mark.parametrize(
    ("agent", "set_up"),
    [
        ("claude-code", claude_code),
        ("claude-code", claude_code_without_transcripts),
        ("codex", codex),
        ("gemini", gemini),
    ],
)
def test_it_closes_the_loop(agent, set_up, server, machine):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run: make test-agents"
    live, model, shop = LiveBank(server), CodingModel(), machine.home / "shop"
    for name, script in PACKAGE_MANAGERS.items():
        put(machine.home / "bin" / name, f"#!/bin/sh\n{script}\n")
    put(machine.home / ".gitconfig", "[user]\nname = A\nemail = a@example.com\n")
    machine.git("init", shop)
    folders = [machine.home / "bin", PROGRAMS, Path(shutil.which("node")).parent, os.defpath]

    def work():
        """Give the agent the task. Return the new run, once the bank has learned from it."""
        model.requests.clear()
        environment = machine.environment | variables | {"PATH": os.pathsep.join(map(str, folders))}
        options = {"cwd": shop, "env": environment, "stdin": subprocess.DEVNULL, "timeout": 180}
        assert REPLY in subprocess.check_output(command, text=True, **options)
        eventually(lambda: all(run["status"] == "done" for run in live.runs("shop")))
        return live.get(f"/trajectories/{live.runs('shop')[0]['id']}")

    with serving(model) as url:
        command, variables = set_up(machine.home, url)
        machine.run("install", "--agent", agent, "--url", live.url, "--key", live.keys["agent"])
        first = work()
        assert (first["task"], len(live.runs("shop")), len(first["retrieval_ids"])) == (TASK, 1, 2)
        assert (first["stats"]["tool_calls"], first["stats"]["tool_errors"]) == (3, 1)
        assert first["refs"] == [machine.git("-C", shop, "rev-parse", "HEAD")]
        assert first["transcript"]["steps"][-1]["text"] == REPLY
        assert WORKING not in model.requests[0]

        second = work()
        assert WORKING in model.requests[0]
        assert (len(live.runs("shop")), len(second["retrieval_ids"])) == (2, 1)
        assert f'"{FAILING}"' not in json.dumps(second["transcript"])
