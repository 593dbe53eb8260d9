"""The coding agents: what each calls its events, and how it tells of a tool call."""

from __future__ import annotations

import json
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .transcript import Object

# The kinds of event.
START, SUBAGENT, PROMPT, TOOL, STOP, END = "start", "subagent", "prompt", "tool", "stop", "end"
# Codex has taken these names from Claude Code.
_SHARED_EVENTS = {
    "SessionStart": START,
    "SubagentStart": SUBAGENT,
    "UserPromptSubmit": PROMPT,
    "PostToolUse": TOOL,
    "Stop": STOP,
    "SessionEnd": END,
}
_SHELL_FRAME = r"\A(<\w+_context>\n)?Output: |\n((Exit Code|Process Group PGID): .*|</\w+_context>\Z)"


class Agent:
    name = ""
    """For `--agent`."""
    run_name = ""
    """The `agent` of its runs."""
    events: dict[str, str]
    home_variable, home, settings = "", "", ""
    timeout = 10
    to_finish = ""
    """What the user must do after `install`."""

    def is_caller(self, event: Object) -> bool:
        return True

    def result_of(self, event: Object) -> tuple[str, bool | None]:
        """A tool call's output, and whether it failed, or None if the event does not say."""
        return _text(event.get("tool_response")), None

    def exit_codes(self, event: Object) -> dict[str, int]:
        """By call id, those that the events left out."""
        return {}

    def timeout_of(self, event_name: str) -> int:
        return self.timeout


class ClaudeCode(Agent):
    name = run_name = "claude-code"
    home_variable, home, settings = "CLAUDE_CONFIG_DIR", ".claude", "settings.json"
    to_finish = "Start a new Claude Code session."

    def __init__(self) -> None:
        self.events = _SHARED_EVENTS | {"PostToolUseFailure": TOOL, "StopFailure": STOP}

    def is_caller(self, event: Object) -> bool:
        """Cursor and Copilot CLI also run the hooks in Claude's settings, with fields of their own."""
        is_copilots = str(event.get("transcript_path")).endswith("events.jsonl")
        return not is_copilots and event.keys().isdisjoint(("cursor_version", "conversation_id", "timestamp"))

    def result_of(self, event: Object) -> tuple[str, bool | None]:
        if event["hook_event_name"] == "PostToolUseFailure":
            return str(event.get("error") or ""), True
        match event.get("tool_response"):
            case {"stdout": str(printed), "stderr": str(complained)}:
                return f"{printed}\n{complained}".strip(), False
        return _text(event.get("tool_response")), False


class Codex(Agent):
    name = run_name = "codex"
    home_variable, home, settings = "CODEX_HOME", ".codex", "hooks.json"
    to_finish = "Start Codex, and trust the new hooks under /hooks."

    def __init__(self) -> None:
        self.events = _SHARED_EVENTS

    def exit_codes(self, event: Object) -> dict[str, int]:
        """From its session log. If that format changes, the server reads the outputs' text instead."""
        from .transcript import lines

        header = rb'"call_id": ?"([^"]+)", ?"output": ?"[^"]{0,200}?(?:exited with code|Exit code:) (-?\d+)'
        log = lines(str(event.get("transcript_path") or ""))
        found = (re.search(header, line[:1000]) for line in log if b"_call_output" in line[:200])
        return {each[1].decode(): int(each[2]) for each in found if each}

    def timeout_of(self, event_name: str) -> int:
        return 3 if event_name == "SessionEnd" else self.timeout  # the most that it allows


class Gemini(Agent):
    name, run_name = "gemini", "gemini-cli"
    home_variable, home, settings = "GEMINI_CLI_HOME", "", ".gemini/settings.json"
    timeout = 10_000  # in milliseconds
    to_finish = "Start a new Gemini CLI session."

    def __init__(self) -> None:
        self.events = {"BeforeAgent": PROMPT, "AfterTool": TOOL, "AfterAgent": STOP, "SessionEnd": END}

    def result_of(self, event: Object) -> tuple[str, bool | None]:
        response = event.get("tool_response") or {}
        if error := response.get("error"):
            return _text(error.get("message", error) if isinstance(error, dict) else error), True
        text = _text(response.get("llmContent"))
        if event.get("tool_name") != "run_shell_command":
            return text, False
        code = int((re.findall(r"(?m)^Exit Code: (-?\d+)$", text) or [0])[-1])
        printed = re.sub(_SHELL_FRAME, "", text)
        return (f"Exit code {code}\n{printed}", True) if code else (printed, False)


CLAUDE_CODE: Agent = ClaudeCode()
AGENTS = {agent.name: agent for agent in (CLAUDE_CODE, Codex(), Gemini())}


def _text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
