"""Recalling for a conversation's current task, and reporting its tasks."""
# ruff: noqa: PTH111, PTH112, PTH113

from __future__ import annotations

import os
import time
from functools import cached_property

from . import spool
from .agents import CLAUDE_CODE, Agent
from .files import Marks, digest, forget_old_conversations, remove
from .journal import Journal
from .prompts import opens_task, typed
from .repository import domain_of
from .runs import clip, clipped, run_of
from .transcript import ASKED, AUTOMATIC, Conversation, Task, key_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .server import Server
    from .transcript import Object

MAX_CONTEXT_CHARS = 9900  # from 10,000, Claude Code shows only a preview
MOST_PROMPTS = 2000


class Session:
    """A conversation as one event finds it. Claude Code's transcript tells of it, or else the journal."""

    def __init__(self, agent: Agent, event: Object, server: Server) -> None:
        self.agent = agent
        self.event = event
        self.server = server
        self.marks = Marks(key := f"{server.identity}:{event['session_id']}")
        self.journal = Journal(key, event)
        transcript = os.path.expanduser(event.get("transcript_path") or "")
        self.path = transcript if agent is CLAUDE_CODE and os.path.isfile(transcript) else self.journal.path

    @cached_property
    def conversation(self) -> Conversation:
        name = f"{self.agent.run_name}:{str(self.event['session_id'])[:100]}"
        return Conversation(self.path, name, self._heard())

    def take_prompt(self) -> str:
        said, source = str(self.event.get("prompt") or ""), self.event.get("source") or "user"
        if self._is_during_turn(said):
            if source == "user" and typed(said) and self._keeps_journal():
                self.journal.add_prompt(typed(said), queued=True)
            return ""
        if said.startswith("<channel ") or source not in ("user", "sdk", "system"):
            self._hear(said, AUTOMATIC)
            self.marks.set("automatic")
            return ""
        if source == "system" or not (text := typed(said)):
            return ""
        if self.marks.get("automatic"):
            self.marks.set("automatic", value=False)
        task = self._opened_by(text) if opens_task(text, first=not self._current()) else None
        if self._keeps_journal():
            self.journal.add_prompt(text)
        if not task:
            return ""
        self._hear(said, ASKED)
        self.marks.set("open", value=[task.id, clip(text), self.conversation.size])
        lessons = self._recall(task, text, occasion="", trigger="task")
        spool.flush(self.server)
        return lessons

    def take_call(self) -> str:
        result, failed = self.agent.result_of(self.event)
        if self._keeps_journal():
            self.journal.add_call(result, failed)
        if failed is False or not result.strip() or not (task := self._attended()):
            return ""
        given = self.event.get("tool_input")
        call = {
            "name": self.event.get("tool_name"),
            "arguments": clipped(given if isinstance(given, dict) else {}),
        }
        unsure = {} if failed else {"result_of": call}
        occasion = self.event.get("tool_use_id") or result
        return self._recall(task, result.strip(), occasion=occasion, trigger="error", **unsure)

    def recall_again(self) -> str:
        """For a subagent, or after compaction: neither has seen what the task was shown."""
        task = self._attended()
        return self._recall(task, task.text, occasion=None, trigger="task", repeat=True) if task else ""

    def stop(self) -> None:
        has_failed = self.event["hook_event_name"] == "StopFailure"  # its message is the API's error
        said = self.event.get("last_assistant_message") or self.event.get("prompt_response")
        reply = "" if has_failed or self.marks.get("automatic") else str(said or "")
        if reply and self._keeps_journal():
            self.journal.add_reply(reply)
        if has_failed and (task := self._attended()):
            self.marks.set("aborted", task.id, value=task.end)
        self._report(reply)

    def end(self) -> None:
        self._report("")
        if self.agent is CLAUDE_CODE:  # it has a transcript, or its user wants none
            remove(self.journal.path)
        forget_old_conversations()

    def _report(self, reply: str) -> None:
        """Send each task that has grown, which covers those that were interrupted and had no stop."""
        current = self._current()
        if current:
            self._spool(current, reply=reply)
            earlier = [task for task in self.conversation.tasks if task.start < current.start]
            for task in reversed(earlier):
                if self._is_ours(task) and time.monotonic() < self.server.deadline:
                    self._spool(task, reply="")
        spool.flush(self.server)

    def _is_during_turn(self, said: str) -> bool:
        """Whether another prompt began this turn."""
        if not (turn := self.event.get("turn_id") or self.event.get("prompt_id")):
            return False
        if not (first := self.marks.get("turn", turn)):
            self.marks.set("turn", turn, value=digest(said))
        return bool(first) and first != digest(said)

    def _keeps_journal(self) -> bool:
        return self.path == self.journal.path and not (
            self.event.get("agent_id") or self.marks.get("automatic")
        )

    def _heard(self) -> dict[str, str]:
        heard = self.marks.get("heard")
        return heard if isinstance(heard, dict) else {}

    def _hear(self, text: str, how: str) -> None:
        keys = [key_of(self.event.get("prompt_id"), text), key_of(None, text)]
        heard = self._heard() | dict.fromkeys(keys, how)
        self.marks.set("heard", value=dict(list(heard.items())[-MOST_PROMPTS:]))

    def _attended(self) -> Task | None:
        """The task that this turn works on. A turn that no person began has none."""
        return None if self.marks.get("automatic") else self._current()

    def _opened_by(self, text: str) -> Task:
        """The same words may be a repeated event, or a new task such as a second "run the tests"."""
        same = self.conversation.asking(text)
        prompt_id = self.event.get("prompt_id")
        if prompt_id and any(task.opening.get("promptId") for task in same):
            known = [task for task in same if task.opening.get("promptId") == prompt_id]
        else:
            known = [task for task in same if not self.marks.get("opened", task.id)] or [
                task for task in same if self.marks.get("opened", task.id) == self._moment()
            ]
        task = known[0] if known else self.conversation.next_task(text, {})
        self.marks.set("opened", task.id, value=self._moment())
        return task

    def _moment(self) -> str:
        return digest(self.event.get("prompt_id") or self.conversation.size)

    def _current(self) -> Task | None:
        """The transcript's last task, unless it has not caught up with the last prompt."""
        last = self.conversation.tasks[-1] if self.conversation.tasks else None
        match self.marks.get("open"):
            case [str(id), str(text), int(size)] if not last or last.end <= size:
                same = self.conversation.asking(text)
                known = [task for task in self.conversation.tasks if task.id == id] or same
                return known[-1] if known else Task(id, text, start=size, opening={})
        return last

    def _recall(self, task: Task, query: str, *, occasion: object, **asked: object) -> str:
        """Once for each `occasion`, unless that is None."""
        if occasion is not None and self.marks.get("recalled", task.id, occasion):
            return ""
        ids = {"external_id": task.id, "task_id": task.id, **self._about(task)}
        answer = self.server.call("retrieve", {"query": clip(query, 4000), **asked, **ids})
        self.marks.set("recalled", task.id, occasion)
        return _fitted(str(answer.get("prompt") or ""))

    def _spool(self, task: Task, *, reply: str) -> None:
        aborted = not reply and self.marks.get("aborted", task.id) == task.end
        if not (task.answered or reply or aborted):
            return
        ending = digest(reply or aborted or "")
        match self.marks.get("spooled", task.id):
            case [int(end), said] if task.end < end or (
                task.end == end and (not (reply or aborted) or said == ending)
            ):
                return
        run = run_of(task, path=self.path, reply=reply, exit_codes=self._exit_codes) | self._about(task)
        spool.put(self.server, task.id, run | ({"aborted": True} if aborted else {}))
        self.marks.set("spooled", task.id, value=[task.end, ending])

    @cached_property
    def _exit_codes(self) -> dict[str, int]:
        return self.agent.exit_codes(self.event)

    def _is_ours(self, task: Task) -> bool:
        """A forked conversation starts with a copy of another's tasks."""
        session_id = self.event["session_id"]
        copied = task.opening.get("forkedFrom") or task.opening.get("sessionId", session_id) != session_id
        return not copied or bool(self.marks.get("opened", task.id))

    def _about(self, task: Task) -> Object:
        """The domain is that of the folder where the task began, wherever the agent has gone since."""
        began = str(task.opening.get("cwd") or "")
        folder = began if os.path.isdir(began) else self.event.get("cwd") or "."
        return {"domain": domain_of(folder), "agent": self.agent.run_name}


def _fitted(prompt: str) -> str:
    """The server's token budget keeps far below the limit. Should it not, whole lessons are dropped."""
    closing = "\n</reasoningbank>"
    if len(prompt.encode("utf-16-le", "replace")) // 2 <= MAX_CONTEXT_CHARS:
        return prompt
    start = prompt.encode("utf-16-le", "replace")[: 2 * MAX_CONTEXT_CHARS].decode("utf-16-le", "ignore")
    kept = start.rpartition("\n\n[")[0]
    return kept + closing if "\n\n[" in kept else ""
