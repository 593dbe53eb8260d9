"""A transcript of the hook's own, written from events. It has the form of Claude Code's."""
# ruff: noqa: PTH123

from __future__ import annotations

import json
import os
import time

from .files import digest, make_folder, state_path
from .runs import clip, clipped

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .transcript import Object


class Journal:
    """Only its owner can read it. A repeated event writes lines with the same id, which count once."""

    def __init__(self, session: str, event: Object) -> None:
        self.path = state_path("journals", f"{digest(session)}.jsonl")
        self._event = event

    def add_prompt(self, text: str, *, queued: bool = False) -> None:
        """Whole, since a task's id comes from its words. `queued` means that it was typed during a turn."""
        self._add(self._moment(text), ("user", text), queued=queued)

    def add_call(self, result: str, failed: bool | None) -> None:
        name, given = self._event.get("tool_name"), clipped(self._event.get("tool_input"))
        id = self._event.get("tool_use_id") or self._moment(name, given)
        call = {"type": "tool_use", "id": id, "name": name, "input": given}
        answer = {"type": "tool_result", "tool_use_id": id, "content": clip(result), "is_error": failed}
        self._add(id, ("assistant", [call]), ("user", [answer]))

    def add_reply(self, text: str) -> None:
        self._add(self._moment("reply", text), ("assistant", clip(text)))

    def _moment(self, *what: object) -> str:
        given = (self._event.get(name) for name in ("prompt_id", "turn_id", "timestamp"))
        return digest(next(filter(None, given), time.time()), what)

    def _add(self, id: str, *messages: tuple[str, object], queued: bool = False) -> None:
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        common = {"timestamp": now, "cwd": self._event.get("cwd"), "promptId": self._event.get("prompt_id")}
        common |= {"queued": True} if queued else {}
        model = self._event.get("model")
        entries = (
            {"type": role, "uuid": f"{role}:{id}", "message": {"content": content, "model": model}, **common}
            for role, content in messages
        )
        make_folder(self.path)
        # One write, as hooks run in parallel.
        with open(os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "wb", 0) as file:
            file.write("".join(f"{json.dumps(entry)}\n" for entry in entries).encode())
