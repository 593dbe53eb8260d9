"""Whether the set-up works, and why not."""

import shlex
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import settings, spool
from .agents import AGENTS, CLAUDE_CODE, Agent
from .files import listed, load, state_path
from .repository import domain_of
from .server import Server, ServerError, configured, installed_agents

PATIENCE_SECONDS = 10
REINSTALL = "Run `reasoningbank-hook install --url URL --key KEY`."
# An installation by release 0.1.0 lacks these, and works without them.
_NEWER_CLAUDE_EVENTS = {"SubagentStart", "PostToolUse", "StopFailure"}


def check_key(server: Server) -> str:
    """The bank's name. Raises ServerError unless the key may report runs."""
    name = str(server.call("bank").get("name"))
    try:
        server.call("trajectories", {})  # stores nothing: it is a 422 to a key that may report
    except ServerError as error:
        if error.status != 422:
            raise
    return name


def chosen_files(agent: Agent | None, path: Path | None) -> dict[Path, Agent]:
    """The settings files that the options name, or else all that were installed to."""
    known = {Path(each): AGENTS[name] for each, name in installed_agents().items()}
    if path:
        return {path: agent or known.get(path, CLAUDE_CODE)}
    chosen = {each: owner for each, owner in known.items() if agent in (None, owner)}
    return chosen or {settings.user_settings(agent or CLAUDE_CODE): agent or CLAUDE_CODE}


def status(files: dict[Path, Agent]) -> int:
    checks: list[tuple[str, Callable[[], str]]] = [
        ("Hooks", partial(_hooks, *each)) for each in files.items()
    ]
    if CLAUDE_CODE in files.values():
        checks.append(("MCP", _mcp))
    checks.append(("Server", _server))
    works = True
    for label, check in checks:
        try:
            print(f"{label}: {check()}")
        except (ValueError, OSError, ServerError) as error:
            print(f"{label}: FAILED. {error}")
            works = False
    if problem := load(state_path("problem.json")):
        print(f"Last problem, at {problem}")
    print("It works." if works else "It does not work.")
    return 0 if works else 1


def _hooks(path: Path, agent: Agent) -> str:
    data, remark = settings.read(path), ""
    again = (
        REINSTALL if agent is CLAUDE_CODE else REINSTALL.replace("install", f"install --agent {agent.name}")
    )
    if data.get("disableAllHooks"):
        raise ValueError(f"{path} sets disableAllHooks.")
    for event in agent.events:
        commands = settings.hook_commands(data, event)
        if not commands and agent is CLAUDE_CODE and event in _NEWER_CLAUDE_EVENTS:
            remark = f", less some newer ones. {again}"
        elif not commands:
            raise ValueError(f"{path} has no {event} hook of ours. {again}")
        elif not shutil.which(shlex.split(commands[0])[0]):
            raise ValueError(f"The program {commands[0]} is gone. {again}")
    return f"in {path}{remark}"


def _mcp() -> str:
    path = settings.mcp_settings()
    if not settings.mcp_entry(settings.read(path)):
        raise ValueError(f"{path} has no server named {settings.MCP_NAME}. {REINSTALL}")
    return f"in {path}"


def _server() -> str:
    server = configured(seconds=PATIENCE_SECONDS)
    if not server:
        raise ValueError(f"No URL and key are set. {REINSTALL}")
    try:
        bank = check_key(server)
    except ServerError as error:
        raise ServerError(f"{error} Runs waiting: {len(spool.waiting(server))}.") from None
    spool.flush(server)
    refused = listed(spool.folder(server), ".refused")
    return (
        f"{server.url}, bank {bank}, domain {domain_of('.')}. "
        f"Runs waiting: {len(spool.waiting(server))}."
        + (f" Refused: {len(refused)}, kept in {spool.folder(server)}." if refused else "")
    )
