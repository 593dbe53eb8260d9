"""Finding the tasks in a transcript. Only the user's lines are parsed, so that a huge file stays cheap."""
# ruff: noqa: PTH113, PTH123

from __future__ import annotations

import json
import os

from .files import digest
from .prompts import essence, opens_task, typed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    Object = dict[str, Any]

# How an event took a prompt, where the transcript's copy does not show it.
ASKED, AUTOMATIC = "asked", "automatic"


class Task:
    """A request and all that follows it: the transcript's bytes from `start` to `end`, less `gaps`."""

    def __init__(self, id: str, text: str, *, start: int, opening: Object) -> None:
        self.id = id
        self.text = text
        self.start = self.end = start
        self.opening = opening
        self.answered = False
        self.gaps: list[range] = []
        """The turns that a timer or a channel began."""


class Conversation:
    def __init__(self, path: str, name: str, heard: dict[str, str]) -> None:
        """`name` begins the ids of its tasks. `heard` has ASKED or AUTOMATIC under a prompt's `key_of`."""
        self.path = path
        self.name = name
        self._heard = heard
        self._is_automatic = False
        self.size = 0
        self.tasks: list[Task] = []
        self._by_essence: dict[str, list[Task]] = {}
        self._prompt_ids: set[str] = set()
        for line in lines(path):
            self._take(line)
            self.size += len(line)
        self._drop_unanswered_command()

    def asking(self, text: str) -> list[Task]:
        """The tasks that opened with these words."""
        return self._by_essence.get(essence(text), [])

    def next_task(self, text: str, opening: Object) -> Task:
        """The task that these words open. Its id is known before the transcript holds them."""
        same = self.asking(text)
        if same and same[-1] is self.tasks[-1] and not same[-1].answered:
            return same[-1]
        id = f"{self.name}:{digest(essence(text))[:12]}-{len(same) + 1}"
        return Task(id, text, start=self.size, opening=opening)

    def _take(self, line: bytes) -> None:
        # Quotes inside a JSON string are escaped, so these match only keys and whole values.
        is_answer, is_said = b'"assistant"' in line, b'"user"' in line or b'"queued_command"' in line
        if not (is_answer or is_said):
            return
        if is_said and b'"tool_use_id"' not in line:
            entry = parse(line, with_meta=True)
            if not entry:
                return
            is_answer = entry["type"] == "assistant"
            if not is_answer:
                self._take_prompt(entry)
            if entry.get("isMeta"):
                return
        if self.tasks and not self._is_automatic:
            self.tasks[-1].end = self.size + len(line)
            self.tasks[-1].answered |= is_answer

    def _take_prompt(self, entry: Object) -> None:
        text, uuid = typed(said := text_of(entry)), str(entry.get("uuid") or "")
        heard = self._heard.get(key_of(entry.get("promptId"), said)) or self._heard.get(key_of(None, said))
        if heard == AUTOMATIC or said.startswith("<channel "):
            self._is_automatic |= not entry.get("queued")
            return
        if not text or not is_persons(entry) or (uuid and uuid in self._prompt_ids):
            return
        self._prompt_ids.add(uuid)
        if self._is_automatic and self.tasks:
            self.tasks[-1].gaps.append(range(self.tasks[-1].end, self.size))
        self._is_automatic = False
        self._drop_unanswered_command()
        # What is typed during a turn steers it, unless the hook has already served it as a task.
        if opens_task(text, first=not self.tasks) and not (entry.get("queued") and heard != ASKED):
            task = self.next_task(text, entry | {"message": None})
            if task not in self.tasks[-1:]:
                self.tasks.append(task)
                self._by_essence.setdefault(essence(text), []).append(task)

    def _drop_unanswered_command(self) -> None:
        """A slash command that the model never saw only changed a setting."""
        if self.tasks and not self.tasks[-1].answered and self.tasks[-1].text.startswith("/"):
            self.asking(self.tasks.pop().text).pop()


def lines(path: str, start: int = 0) -> Iterator[bytes]:
    if os.path.isfile(path):
        with open(path, "rb", buffering=1 << 20) as file:
            file.seek(start)
            yield from file


def key_of(prompt_id: object, text: str) -> str:
    return digest(prompt_id, essence(typed(text)))


def is_persons(entry: Object) -> bool:
    origin = entry.get("origin")
    kind = origin.get("kind") if isinstance(origin, dict) else "human"
    return kind == "human" and entry.get("promptSource") != "system" and not entry.get("isMeta")


def parse(line: bytes, *, with_meta: bool = False) -> Object | None:
    """A message of the main conversation. None for any other line, and for one that is cut off."""
    try:
        entry = json.loads(line.decode(errors="replace").removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return None
    match entry:
        case {"attachment": {"type": "queued_command", "prompt": typed_meanwhile, **rest}}:
            entry = rest | entry | {"type": "user", "queued": True, "message": {"content": typed_meanwhile}}
    if not isinstance(entry, dict) or not isinstance(entry.get("message"), dict):
        return None
    asides = ("isSidechain", "isCompactSummary", "isApiErrorMessage", *(() if with_meta else ("isMeta",)))
    return entry if entry.get("type") in ("user", "assistant") and not any(map(entry.get, asides)) else None


def blocks_of(content: object) -> list[Object]:
    if isinstance(content, list):
        return [block for block in content if isinstance(block, dict)]
    return [{"type": "text", "text": content}] if isinstance(content, str) else []


def text_of(entry: Object) -> str:
    blocks = blocks_of(entry["message"].get("content"))
    return "\n".join(str(block.get("text") or "") for block in blocks if block.get("type") == "text")
