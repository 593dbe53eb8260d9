"""Our entries in the coding agents' files. All else in them is kept."""

import json
import os
import re
import stat
from pathlib import Path
from typing import Any

from .agents import AGENTS, Agent
from .files import replace

MCP_NAME = "reasoningbank"
_EVENTS = {event for agent in AGENTS.values() for event in agent.events}
_OUR_COMMAND = re.compile(r"""(?:^|[/\\\s'"])reasoningbank-hook(?:\.exe)?['"]?(?: headers| --agent \S+)?$""")

Object = dict[str, Any]


def user_settings(agent: Agent) -> Path:
    return Path(os.environ.get(agent.home_variable) or Path.home() / agent.home) / agent.settings


def mcp_settings() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json"


def read(path: Path) -> Object:
    """Raises ValueError for a file that could not be edited safely."""
    try:
        text = path.read_text(encoding="utf-8-sig") if path.exists() else ""
        data = json.loads(text) if text.strip() else {}
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON ({error}).") from None
    if not isinstance(data, dict):
        raise ValueError(f"{path} does not hold a JSON object.")
    for section in ("hooks", "mcpServers"):
        if not isinstance(data.get(section, {}), dict):
            raise ValueError(f"In {path}, {section} is not an object.")
    for event in _EVENTS:
        if not isinstance(data.get("hooks", {}).get(event, []), list):
            raise ValueError(f"In {path}, hooks.{event} is not a list.")
    return data


def write(path: Path, data: Object) -> None:
    """Keeps a symbolic link, the permissions and the indent. Writes nothing if nothing changes."""
    if data == read(path):
        return
    target = path.resolve()
    old, mode = "", 0o600
    if target.exists():
        old, mode = target.read_text(encoding="utf-8-sig"), stat.S_IMODE(target.stat().st_mode)
    indent = re.search(r"\n([ \t]+)", old)
    text = json.dumps(data, indent=indent[1] if indent else 2, ensure_ascii=False)
    target.parent.mkdir(parents=True, exist_ok=True)
    replace(str(target), text + "\n", mode=mode)


def hook_commands(data: Object, event: str) -> list[str]:
    groups = data.get("hooks", {}).get(event, [])
    return [hook["command"] for group in groups for hook in _hooks(group) if _is_ours(hook, "command")]


def with_hooks(data: Object, agent: Agent, command: str) -> Object:
    hooks = dict(data.get("hooks", {}))
    for event in agent.events:
        if hook_commands(data, event) != [command]:
            ours = {"hooks": [{"type": "command", "command": command, "timeout": agent.timeout_of(event)}]}
            hooks[event] = [*_others(hooks.get(event, [])), ours]
    return data | {"hooks": hooks}


def without_hooks(data: Object) -> Object:
    hooks = dict(data.get("hooks", {}))
    for event in _EVENTS:
        if hook_commands(data, event):
            hooks[event] = _others(hooks[event])
            if not hooks[event]:
                del hooks[event]
    return _with_section(data, "hooks", hooks)


def mcp_entry(data: Object) -> object:
    return data.get("mcpServers", {}).get(MCP_NAME)


def with_mcp(data: Object, url: str, command: str) -> Object:
    """Claude Code asks us for the key when it connects. An entry that the user wrote is left alone."""
    if mcp_entry(data) and not _is_ours(mcp_entry(data), "headersHelper"):
        return data
    entry = {"type": "http", "url": f"{url}/mcp", "headersHelper": f"{command} headers"}
    return data | {"mcpServers": data.get("mcpServers", {}) | {MCP_NAME: entry}}


def without_mcp(data: Object) -> Object:
    servers = dict(data.get("mcpServers", {}))
    if _is_ours(mcp_entry(data), "headersHelper"):
        del servers[MCP_NAME]
    return _with_section(data, "mcpServers", servers)


def _with_section(data: Object, name: str, section: Object) -> Object:
    if section == data.get(name, {}):
        return data
    return data | {name: section} if section else {key: data[key] for key in data if key != name}


def _others(groups: list[Any]) -> list[Any]:
    kept = []
    for group in groups:
        others = [hook for hook in _hooks(group) if not _is_ours(hook, "command")]
        if others == _hooks(group):
            kept.append(group)
        elif others:
            kept.append(group | {"hooks": others})
    return kept


def _hooks(group: object) -> list[Any]:
    hooks = group.get("hooks") if isinstance(group, dict) else None
    return hooks if isinstance(hooks, list) else []


def _is_ours(entry: object, field: str) -> bool:
    return isinstance(entry, dict) and bool(_OUR_COMMAND.search(str(entry.get(field))))
