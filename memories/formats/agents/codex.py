"""Codex session logs: OpenAI Responses items, each under `payload` (or bare, in early versions)."""

import re

from memories.formats import jsonl
from memories.formats.agents.run import Run
from memories.formats.agents.sessions import array_reader, session_reader
from memories.formats.agents.templates import framed_task
from memories.formats.content import said
from memories.formats.lenient_json import decoded, dig, text_at
from memories.formats.messages import read_message
from memories.formats.openai_responses import matches
from memories.formats.source import Source
from memories.formats.strict_json import Object, as_object, kind_of
from memories.formats.usage import read_usage
from memories.transcript import Message, Step, ToolResult

# The instructions can make the first line too long to parse from `Source.head`, so match its start.
_OPENING = re.compile(r'\s*\{[^{}\n]{0,200}"type":\s?"session_meta",\s?"payload"')
_LINES = ("session_meta", "response_item", "turn_context", "event_msg")
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,10})$", re.MULTILINE)
_INJECTED = (
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
    "<user_shell_command>",
    "<turn_aborted>",
    "<subagent_notification>",
    "<skill>",
)


def _detect(source: Source) -> bool:
    return bool(_OPENING.match(source.head)) or any(map(_is_entry, jsonl.head_objects(source)))


def _is_entry(entry: Object) -> bool:
    return (kind_of(entry) in _LINES and "payload" in entry) or entry.get("record_type") == "state"


class _Session:
    def __init__(self) -> None:
        self.run = Run("codex", agent="codex")
        self._typed: list[Step] = []

    def take(self, entry: Object) -> None:
        kind, payload = kind_of(entry), entry.get("payload", entry)
        if kind == "session_meta" or (not kind and "id" in entry):
            # A fork repeats its parent's header after its own.
            self.run.session = self.run.session or text_at(payload, "id")
            self.run.version = self.run.version or text_at(payload, "cli_version")
            self.run.metadata.setdefault("cwd", text_at(payload, "cwd"))
            self.run.saw(entry.get("timestamp"))
        elif kind == "turn_context":
            self.run.model = text_at(payload, "model") or self.run.model
        elif kind == "event_msg" and dig(payload, "type") == "user_message":
            self._typed += self.run.weighed(said("user", text_at(payload, "message")))
        elif kind == "event_msg" and dig(payload, "type") == "token_count":
            self.run.totals |= read_usage(dig(payload, "info", "total_token_usage"))
        elif kind == "response_item" or "payload" not in entry:
            self.run.add(_steps(as_object(payload, "payload")))
            self.run.saw(entry.get("timestamp"))

    def finish(self) -> None:
        """Set the task, preferring what the user typed: response items also hold text that Codex injected."""
        self.run.task = framed_task(self._typed) or framed_task(self.run.steps)


def _steps(item: Object) -> list[Step]:
    if not ("role" in item or matches(item)):
        return []
    return [_plain(step) for step in read_message(item, "payload")]


def _plain(step: Step) -> Step:
    if isinstance(step, Message) and step.role == "user" and _is_injected(step.text.strip()):
        return Message(role="system", text=step.text)
    return _with_exit_code(step) if isinstance(step, ToolResult) and step.is_error is None else step


def _is_injected(text: str) -> bool:
    return text.startswith(_INJECTED) and text.endswith(">")


def _with_exit_code(result: ToolResult) -> ToolResult:
    """Set `is_error` from the exit code, found in a JSON envelope or in a header above `Output:`."""
    envelope = decoded(result.text)
    if type(code := dig(envelope, "metadata", "exit_code")) is int:
        text = text_at(envelope, "output") or (f"Exit code: {code}" if code else "")
        return ToolResult(call_id=result.call_id, text=text, is_error=code != 0)
    header, has_output, _ = result.text.partition("\nOutput:")
    if has_output and (found := _EXIT_CODE.search(header)):
        result.is_error = int(found[1]) != 0
    return result


READER = session_reader("Codex sessions", _detect, _Session)
ARRAY_READER = array_reader(READER.name, _is_entry, _Session)
