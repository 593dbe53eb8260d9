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

    def git(self, *arguments):
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *arguments]
        return subprocess.check_output(command, cwd=self.home, env=self.environment, text=True).strip()

    def conversation(self, repository):
        (self.home / repository / ".git").mkdir(parents=True, exist_ok=True)
        return Conversation(self, self.home / repository)


class Conversation:
    def __init__(self, machine, folder):
        self.machine, self.folder, self.id = machine, folder, str(uuid4())
        self.path = machine.home / f"{self.id}.jsonl"
        self.events, self.keeps_transcript = [], True

    def write(self, role, content, **fields):
        entry = {"type": role, "uuid": str(uuid4()), "sessionId": self.id, "cwd": str(self.folder), **fields}
        self.append(entry | {"message": {"role": role, "content": content}})

    def append(self, entry):
        if self.keeps_transcript:
            with self.path.open("a") as file:
                print(json.dumps(entry), file=file)

    def fire(self, name, **fields):
        """What the hook printed."""
        self.events.append((name, fields))
        common = {"session_id": self.id, "transcript_path": str(self.path), "cwd": str(self.folder)}
        result = self.machine.run(input=json.dumps({"hook_event_name": name, **common, **fields}))
        assert result.returncode == 0
        return result.stdout

    def prompt(self, text, **fields):
        prompt_id = str(uuid4())
        output = self.fire("UserPromptSubmit", prompt=text, prompt_id=prompt_id, **fields)
        self.write("user", text, promptId=prompt_id)
        return output

    def bash(self, command, result, *, fails=False):
        id, arguments = f"toolu_{uuid4().hex}", {"command": command}
        self.write("assistant", [{"type": "tool_use", "id": id, "name": "Bash", "input": arguments}])
        event = {"tool_name": "Bash", "tool_input": arguments, "tool_use_id": id}
        output = self.fire("PostToolUseFailure", **event, error=result) if fails else ""
        if not (fails or self.keeps_transcript):  # beside a transcript it does nothing
            self.fire("PostToolUse", **event, tool_response={"stdout": result, "stderr": ""})
        self.write("user", [{"type": "tool_result", "tool_use_id": id, "content": result, "is_error": fails}])
        return output

    def stop(self, reply="Done."):
        """The transcript gets the reply only afterwards, as it may in Claude Code."""
        assert self.fire("Stop", last_assistant_message=reply) == ""
        self.write("assistant", [{"type": "text", "text": reply}])
