"""The commands that a person runs."""

import argparse
import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

from . import settings
from .agents import AGENTS, CLAUDE_CODE, Agent
from .commits import git
from .files import NAME, config_path, remove, save
from .server import Server, ServerError, configured, installation, installed_agents
from .status import PATIENCE_SECONDS, REINSTALL, check_key, chosen_files, status

COMMANDS = {
    "install": "Add the hooks to a coding agent. Claude Code also gets the MCP server.",
    "uninstall": "Take them out again, and forget the key.",
    "status": "Say whether it works, and why not.",
    "report": "Say how the runs that made a commit ended, as from CI.",
    "headers": "Print the MCP server's headers. Claude Code runs this.",
}


def run(arguments: list[str]) -> int:
    """Never gives 2, which from a hook would block the user's prompt."""
    try:
        options = _parser().parse_args(arguments or ["--help"])
    except SystemExit as stop:
        return 1 if stop.code and arguments[0] in COMMANDS else 0
    try:
        agent = AGENTS.get(getattr(options, "agent", ""))
        if options.command == "status":
            return status(chosen_files(agent, options.settings))
        if options.command == "install":
            key = sys.stdin.readline() if options.key == "-" else options.key
            agent = agent or CLAUDE_CODE
            install(options.url, key, agent, options.settings or settings.user_settings(agent))
        elif options.command == "uninstall":
            everywhere = (
                {} if agent or options.settings else {settings.user_settings(CLAUDE_CODE): CLAUDE_CODE}
            )
            uninstall([*chosen_files(agent, options.settings) | everywhere])
        elif options.command == "report":
            report(options.ref, options.outcome, options.feedback)
        else:
            print(json.dumps(headers()))
    except (ValueError, OSError, ServerError) as error:
        print(f"{NAME}: {error}", file=sys.stderr)
        return 1
    return 0


def install(url: str, key: str, agent: Agent, path: Path) -> None:
    """Changes nothing if a file is invalid or the server refuses the key."""
    server = Server(url, key, seconds=PATIENCE_SECONDS)
    command, mcp_path = _command(), settings.mcp_settings() if agent is CLAUDE_CODE else None
    for each in filter(None, (path, mcp_path)):
        settings.read(each)
    try:
        verdict = f"Connected to the bank {check_key(server)}. {agent.to_finish}"
    except ServerError as error:
        if error.status in (401, 403):
            raise
        verdict = f"Warning: {error}\nCheck later with `{NAME} status`."
    _remember({"url": server.url, "key": server.key}, installed_agents() | {str(path): agent.name})
    hook = command if agent is CLAUDE_CODE else f"{command} --agent {agent.name}"
    settings.write(path, settings.with_hooks(settings.read(path), agent, hook))
    print(f"Hooks: in {path}")
    if mcp_path:
        settings.write(mcp_path, settings.with_mcp(settings.read(mcp_path), server.url, command))
        print(f"MCP: in {mcp_path}")
    print(f"Key: in {config_path('config.json')}\n{verdict}")


def uninstall(paths: list[Path]) -> None:
    """The MCP server goes with Claude Code's last settings file, and the key with the last of all."""
    chosen, mcp = {path: settings.read(path) for path in paths}, settings.read(settings.mcp_settings())
    for path, data in chosen.items():
        settings.write(path, settings.without_hooks(data))
    left = {path: name for path, name in installed_agents().items() if Path(path) not in chosen}
    if CLAUDE_CODE.name not in left.values():
        settings.write(settings.mcp_settings(), settings.without_mcp(mcp))
    if left:
        _remember(installation(), left)
        print(f"Removed the hooks. They are still in {', '.join(left)}.")
    else:
        remove(config_path("config.json"))
        print("Removed the hooks, the MCP server and the key.")


def report(ref: str, outcome: str, feedback: str) -> None:
    server = configured(seconds=6 * PATIENCE_SECONDS)
    if not server:
        raise ValueError("Set REASONINGBANK_URL and REASONINGBANK_API_KEY, or install the hook.")
    refs, runs = _refs(ref), set()
    if not refs:
        print(
            f"{NAME}: Warning: {ref} holds no commit. After a push, name the range that was pushed.",
            file=sys.stderr,
        )
        return
    for each in refs:
        answer = server.call("verdicts", {"ref": each, "outcome": outcome, "feedback": feedback})
        runs.update(answer.get("trajectory_ids", []))
    print(f"Reported {outcome} for {', '.join(refs)}. Runs that have it so far: {len(runs)}.")


def _refs(ref: str) -> list[str]:
    """A commit, or each in a range, by its full hash. Any other name as it is."""
    if ".." in ref:
        if not git(".", "rev-parse", "--end-of-options", ref, "--", seconds=PATIENCE_SECONDS):
            raise ValueError(f"git does not know the range {ref} here. A shallow clone may lack its start.")
        return git(".", "rev-list", "--end-of-options", ref, seconds=PATIENCE_SECONDS).split()
    if not re.fullmatch(r"[0-9a-f]{7,}|HEAD[~^\d]*", ref):
        return [ref]
    commit = git(".", "rev-parse", "--verify", "--quiet", ref, seconds=PATIENCE_SECONDS).strip()
    if not commit and ref.startswith("HEAD"):
        raise ValueError(f"git does not know {ref} here.")
    return [commit or ref]


def _remember(saved: dict[str, object], agents: dict[str, str]) -> None:
    save(config_path("config.json"), saved | {"settings": sorted(agents), "agents": agents})


def headers() -> dict[str, str]:
    if not (key := installation().get("key")):
        raise ValueError(f"No key is installed. {REINSTALL}")
    return {"Authorization": f"Bearer {key}"}


def _command() -> str:
    """By its full path, since the agent may not have this environment on its PATH."""
    program = sys.argv[0] if Path(sys.argv[0]).stem == NAME else shutil.which(NAME)
    return shlex.quote(Path(program).absolute().as_posix()) if program else NAME


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        NAME, description="With no command, answers a coding agent's hook event."
    )
    group = parser.add_subparsers(dest="command", required=True)
    commands = {name: group.add_parser(name, help=text, description=text) for name, text in COMMANDS.items()}
    for flag, variable, text in (
        ("--url", "REASONINGBANK_URL", "the server"),
        ("--key", "REASONINGBANK_API_KEY", "an agent key, or - to read it from standard input"),
    ):
        default = os.environ.get(variable)
        commands["install"].add_argument(
            flag, default=default, required=not default, help=f"{text} (${variable})"
        )
    commands["report"].add_argument(
        "ref", help="a commit, a range such as main..HEAD, or any other ref of a run"
    )
    commands["report"].add_argument("outcome", choices=["success", "failure"])
    commands["report"].add_argument("--feedback", default="", help="what went wrong, in a sentence")
    for name in ("install", "uninstall", "status"):
        default = CLAUDE_CODE.name if name == "install" else "all that are installed"
        commands[name].add_argument("--agent", choices=AGENTS, help=f"by default, {default}")
        commands[name].add_argument(
            "--settings",
            type=lambda text: Path(text).expanduser().absolute(),
            help="a settings file other than the user's, such as .claude/settings.local.json",
        )
    return parser
