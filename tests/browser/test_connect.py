import json
import os
import secrets
import shlex
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.client.hook.claude import COMMAND


@pytest.fixture
def newcomer(server, page):
    """`page` has followed a sign-in link into an empty bank, as its admin."""
    name = f"b{secrets.token_hex(4)}"
    server.run("bank", "create", name)
    server.run(
        "user", "create", name, "--bank", name, "--role", "admin", "--password-stdin", input="dummy words"
    )
    token = server.run("user", "link", name).stdout.strip().rpartition("/")[2]
    page.goto(f"{server.url}/sign-in/{token}")
    expect(page.get_by_role("heading", name="Connect your first agent")).to_be_visible()


def python(program):
    return f"{sys.executable} - <<'END'\n{program}\nEND"


def as_a_coding_agent(agent, task):
    """Hooks' events for a session in which the task's command fails, and is corrected."""
    call = {"hook_event_name": "PostToolUse", "tool_name": "Bash"}
    failing = task.split("`")[1]
    events = [
        {"hook_event_name": "UserPromptSubmit", "prompt": task},
        call | {"tool_input": {"command": failing}, "tool_response": "fatal: unrecognized argument: --last"},
        call | {"tool_input": {"command": "git log -n 3"}, "tool_response": "4be81c2 Add a footer"},
        {"hook_event_name": "Stop", "last_assistant_message": "The option is -n."},
    ]
    hook = f"REASONINGBANK_HOOK_SECONDS=60 {COMMAND} --agent {agent}"
    return "\n".join(
        f"echo {shlex.quote(json.dumps(event | {'session_id': 's'}))} | {hook}" for event in events
    )


def as_an_mcp_client(settings):
    server = json.loads(settings)["mcpServers"]["reasoningbank"]
    lesson = {"title": "Run the linter before you commit", "content": "Run the linter before you commit."}
    call = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "add_lesson", "arguments": lesson},
    }
    headers = server["headers"] | {"Accept": "application/json"}
    return python(f"import httpx; httpx.post({server['url']!r}, json={call}, headers={headers})")


# From a tab's snippets, a script that follows them. tests/client/test_packed.py runs those that need more.
STEPS = {
    "Python": lambda install, program: python(program),
    "curl": lambda script: script,
    "Codex": lambda install, task: as_a_coding_agent("codex", task),
    "MCP": lambda settings, task: as_an_mcp_client(settings),
    "OpenTelemetry": lambda variables, install, program: f"{variables}\n{python(program)}",
}


@pytest.mark.parametrize("label", STEPS)
def test_following_the_page_ends_at_a_first_lesson(label, newcomer, page, tmp_path):
    page.get_by_role("button", name="Create an agent key").click()
    expect(page.locator("#arrival")).to_contain_text("No run has come with this key yet")
    page.locator("label", has_text=label).click()
    variables = page.locator("pre", has_text="export REASONINGBANK_URL").inner_text()
    script = f"{variables}\n{STEPS[label](*page.locator('.clients pre:visible').all_inner_texts())}"
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    subprocess.run(["bash", "-ec", script], env=environment, cwd=tmp_path, check=True, timeout=120)
    lesson = page.locator("#arrival p", has_text="Learned").get_by_role("link")
    title = lesson.inner_text(timeout=60_000)
    lesson.click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(title[:15].replace("`", ""))


def test_an_upload_shows_what_was_taken_and_refused(newcomer, page, tmp_path):
    run = {"task": "Rotate the logs", "log": "Rotated.", "outcome": "success"}
    (file := tmp_path / "runs.jsonl").write_text(json.dumps(run) + '\n{"task": "Cut off\n')
    page.get_by_role("link", name="Import a file").click()
    page.get_by_label("File").set_input_files(file)
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("status")).to_contain_text("Refused 1 record")
    expect(page.get_by_role("status").get_by_role("listitem")).to_contain_text("runs.jsonl")
    page.get_by_role("link", name="1 run").click()
    expect(page.get_by_role("link", name="Rotate the logs")).to_be_visible()
    page.get_by_role("link", name="Connect").first.click()
    expect(page.locator("#arrival")).to_contain_text("No run has come yet")
