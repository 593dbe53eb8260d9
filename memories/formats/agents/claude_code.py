"""Claude Code's session transcripts, and what it prints with `--output-format stream-json`."""

import re
from collections.abc import Iterator

from memories.formats import blocks, jsonl
from memories.formats.agents.run import Run
from memories.formats.agents.sessions import array_reader, session_reader
from memories.formats.content import Role
from memories.formats.lenient_json import dig, text_at
from memories.formats.source import Source
from memories.formats.strict_json import Object, as_object, choice, kind_of
from memories.formats.task import infer_task
from memories.formats.usage import read_usage
from memories.transcript import Message, Step, ToolCall, ToolResult, Transcript

# A pasted image makes the first line too long to parse from `Source.head`, so match its first key.
_FIRST_KEY = re.compile(r'^\{\s?"parentUuid":', re.MULTILINE)
_OWN_LINES = {"summary": "leafUuid", "file-history-snapshot": "messageId", "queue-operation": "sessionId"}
_NOT_SAID_TO_THE_AGENT = (
    "<local-command-",
    "<bash-input>",
    "<bash-stdout>",
    "<task-notification>",
    "<channel ",
)
_SPEAKERS: dict[str, Role] = {"user": "user", "assistant": "assistant"}
_PASTE_TAG = re.compile(r"</?pasted_content\b[^<>]*>")
_COMMAND = ("<command-name>", "<command-message>")


def _detect(source: Source) -> bool:
    return bool(_FIRST_KEY.search(source.head)) or any(map(_is_entry, jsonl.head_objects(source)))


def _is_entry(entry: Object) -> bool:
    if kind_of(entry) in _SPEAKERS:
        return "message" in entry and bool(entry.keys() & {"sessionId", "session_id", "uuid"})
    return kind_of(entry) in _OWN_LINES and _OWN_LINES[kind_of(entry)] in entry


class _Session:
    def __init__(self) -> None:
        self.run = Run("claude-code", agent="claude-code")
        self._seen: set[str] = set()
        self._is_subagent_file = False

    def take(self, entry: Object) -> None:
        if dig(entry, "attachment", "type") == "queued_command":
            entry = {**entry, "type": "user", "message": {"content": entry["attachment"].get("prompt")}}
        if kind_of(entry) == "result":  # the last line of a stream
            self.run.totals = read_usage(entry.get("usage")) | read_usage(entry)
        uuid = text_at(entry, "uuid")
        is_turn = kind_of(entry) in _SPEAKERS or text_at(entry, "message", "role") in _SPEAKERS
        if not is_turn or uuid in self._seen:
            return
        steps = list(_steps(entry))
        by_subagent = bool(entry.get("isSidechain") or entry.get("parent_tool_use_id"))
        if not self.run.steps:
            self._is_subagent_file = by_subagent and bool(entry.get("agentId"))
        if by_subagent and not self._is_subagent_file:
            # A subagent's prompt and answer are already in the parent's tool call and its result.
            steps = [step for step in steps if isinstance(step, ToolCall | ToolResult)]
        else:
            self._note(entry)
        if uuid and steps:
            self._seen.add(uuid)
        self.run.add(steps)
        self.run.spent(dig(entry, "message", "usage"), call=text_at(entry, "message", "id"))
        self.run.saw(entry.get("timestamp"))

    def _note(self, entry: Object) -> None:
        # A fork opens with lines copied from its parent, so the last id is the file's own.
        if session := text_at(entry, "sessionId") or text_at(entry, "session_id"):
            subagent = text_at(entry, "agentId") if self._is_subagent_file else ""
            self.run.session = f"{session}/{subagent}" if subagent else session
        if (model := text_at(entry, "message", "model")) and model != "<synthetic>":
            self.run.model = model
        self.run.version = text_at(entry, "version") or self.run.version
        self.run.metadata["cwd"] = self.run.metadata.get("cwd") or text_at(entry, "cwd")

    def finish(self) -> None:
        turns = [step for step in self.run.steps if _role(step) != "system"]
        requests = [
            step
            for step, following in zip(turns, [*turns[1:], None], strict=False)
            if _role(step) == "user" and not _is_local_command(step, following)
        ]
        self.run.task = _PASTE_TAG.sub("", infer_task(Transcript(steps=requests))).strip()


def _steps(entry: Object) -> Iterator[Step]:
    content = as_object(entry.get("message"), "message").get("content")
    injected = entry.get("isMeta") or entry.get("isCompactSummary") or entry.get("isApiErrorMessage")
    speaker = choice(entry, "type", "line", _SPEAKERS)
    for step in blocks.read_blocks(speaker, content, "message.content"):
        if isinstance(step, Message) and (injected or step.text.startswith(_NOT_SAID_TO_THE_AGENT)):
            step.role = "system"
        yield step


def _role(step: Step | None) -> str:
    return step.role if isinstance(step, Message) else ""


def _is_local_command(step: Step, following: Step | None) -> bool:
    """Whether a step is a slash command that the agent never answers, such as `/clear` (unlike `/init`)."""
    is_command = isinstance(step, Message) and step.text.lstrip().startswith(_COMMAND)
    return is_command and (following is None or _role(following) == "user")


READER = session_reader("Claude Code sessions", _detect, _Session)
ARRAY_READER = array_reader(READER.name, _is_entry, _Session)
