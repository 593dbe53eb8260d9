import json
import subprocess

import pytest

KEY = "dummy-key"
THEIRS = {"model": "opus", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say fertig ✓"}]}]}}


@pytest.fixture
def settings(machine):
    (machine.home / "claude").mkdir()
    return machine.home / "claude" / "settings.json"


@pytest.fixture
def install(machine, bank):
    return lambda *more: machine.run("install", "--url", bank.url, "--key", KEY, *more)


def test_installing_twice_and_uninstalling_leaves_a_linked_file_as_it_was(machine, settings, install):
    target = machine.home / "dotfile.json"
    target.write_text(original := json.dumps(THEIRS, indent=4, ensure_ascii=False) + "\n")
    target.chmod(0o640)
    settings.symlink_to(target)
    install()
    once = target.read_text()
    install()
    assert target.read_text() == once
    assert len(json.loads(once)["hooks"]["Stop"]) == 2
    assert machine.run("status").returncode == 0
    machine.run("uninstall")
    assert (settings.is_symlink(), target.read_text(), target.stat().st_mode & 0o777) == (
        True,
        original,
        0o640,
    )
    assert json.loads(settings.with_name(".claude.json").read_text()) == {}
    assert not [path for path in machine.home.rglob("*") if path.is_file() and KEY in path.read_text()]


def test_the_key_reaches_mcp_from_one_private_file_that_git_ignores(machine, settings, install, bank):
    install("--settings", "shop/.claude/settings.json")
    [holder] = [path for path in machine.home.rglob("*") if path.is_file() and KEY in path.read_text()]
    assert (holder.stat().st_mode & 0o777, holder.with_name(".gitignore").read_text()) == (0o600, "*\n")
    entry = json.loads(settings.with_name(".claude.json").read_text())["mcpServers"]["reasoningbank"]
    headers = subprocess.check_output(entry["headersHelper"], shell=True, env=machine.environment)
    assert (entry["url"], json.loads(headers)) == (f"{bank.url}/mcp", {"Authorization": f"Bearer {KEY}"})


@pytest.mark.parametrize("text", ['{"model": "opus",}', "[]", '{"hooks": {"Stop": 1}}'])
def test_invalid_settings_are_refused_and_kept(machine, settings, install, text):
    settings.write_text(text)
    result = install()
    assert (result.returncode, settings.read_text()) == (1, text)
    assert str(settings) in result.stderr
    assert not (machine.home / "config").exists()


def test_a_refused_key_installs_nothing(settings, install, bank):
    bank.status = 401
    assert "401" in install().stderr
    assert not settings.exists()


def test_each_agent_has_its_own_hooks_and_the_key_goes_with_the_last(machine, install):
    codex, gemini = machine.home / ".codex/hooks.json", machine.home / ".gemini/settings.json"
    assert "trust the new hooks" in install("--agent", "codex").stdout
    install("--agent", "gemini")
    [hook] = json.loads(gemini.read_text())["hooks"]["AfterTool"][0]["hooks"]
    assert hook["command"].endswith("--agent gemini") and hook["timeout"] == 10_000
    assert machine.run("status").returncode == 0
    assert not (machine.home / "claude").exists()
    assert str(gemini) in machine.run("uninstall", "--agent", "codex").stdout
    assert (json.loads(codex.read_text()), machine.run("status").returncode) == ({}, 0)
    assert "and the key" in machine.run("uninstall").stdout
    assert json.loads(gemini.read_text()) == {}


def test_an_installation_without_the_newer_hooks_still_works(machine, settings, install):
    install()
    data = json.loads(settings.read_text())
    del data["hooks"]["SubagentStart"]
    settings.write_text(json.dumps(data))
    result = machine.run("status")
    assert result.returncode == 0 and "less some newer ones" in result.stdout
