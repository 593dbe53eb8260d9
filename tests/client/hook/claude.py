"""Plays Claude Code: writes a transcript, and runs the real command on each event."""

import json
import os
import subprocess
import sys
from pathlib import Path
from uuid import uuid4

COMMAND = Path(sys.executable).with_name("reasoningbank-hook")


class Machine:
    def __init__(self, home):
        self.home = home
        self.environment = {
            "PATH": os.defpath,
            "HOME": str(home),
            "CLAUDE_CONFIG_DIR": str(home / "claude"),
            "XDG_CONFIG_HOME": str(home / "config"),
            "XDG_STATE_HOME": str(home / "state"),
            "REASONINGBANK_HOOK_SECONDS": "60",  # so that a busy machine fails no test
        }

    def run(self, *arguments, input=""):
        command = [COMMAND, *arguments]
        return subprocess.run(
            command,
            input=input,
            env=self.environment,
            cwd=self.home,
            capture_output=True,
            text=True,
            timeout=90,
        )

    def conversation(self, repository):
        (self.home / repository / ".git").mkdir(parents=True, exist_ok=True)
        return Conversation(self, self.home / repository)


class Conversation:
    def __init__(self, machine, folder):
        self.machine, self.folder, self.id = machine, folder, str(uuid4())
        self.path = machine.home / f"{self.id}.jsonl"
        self.events = []

    def write(self, role, content, **fields):
        entry = {"type": role, "uuid": str(uuid4()), "sessionId": self.id, "cwd": str(self.folder), **fields}
        with self.path.open("a") as file:
            print(json.dumps(entry | {"message": {"role": role, "content": content}}), file=file)

    def fire(self, name, **fields):
        """What the hook printed."""
        self.events.append((name, fields))
        common = {"session_id": self.id, "transcript_path": str(self.path), "cwd": str(self.folder)}
        result = self.machine.run(input=json.dumps({"hook_event_name": name, **common, **fields}))
        assert result.returncode == 0
        return result.stdout

    def prompt(self, text):
        prompt_id = str(uuid4())
        output = self.fire("UserPromptSubmit", prompt=text, prompt_id=prompt_id)
        self.write("user", text, promptId=prompt_id)
        return output

    def bash(self, command, result, *, fails=False):
        id, arguments = f"toolu_{uuid4().hex}", {"command": command}
        self.write("assistant", [{"type": "tool_use", "id": id, "name": "Bash", "input": arguments}])
        event = {"tool_name": "Bash", "tool_input": arguments, "tool_use_id": id, "error": result}
        output = self.fire("PostToolUseFailure", **event) if fails else ""
        self.write("user", [{"type": "tool_result", "tool_use_id": id, "content": result, "is_error": fails}])
        return output

    def stop(self, reply="Done."):
        """The transcript gets the reply only afterwards, as it may in Claude Code."""
        assert self.fire("Stop", last_assistant_message=reply) == ""
        self.write("assistant", [{"type": "text", "text": reply}])
