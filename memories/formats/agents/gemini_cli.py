"""Gemini CLI's chats: one JSON document, or JSON Lines in which a repeated id updates its message."""

import re
from collections.abc import Iterator

from memories.formats import jsonl
from memories.formats.agents.run import Run
from memories.formats.agents.sessions import array_reader, session_reader
from memories.formats.content import Role, parts, result_text, said, thought
from memories.formats.lenient_json import dig, text_at
from memories.formats.openai_chat import read_call
from memories.formats.records import DocumentReader, Record
from memories.formats.source import Source
from memories.formats.strict_json import Object, identifier, kind_of, objects, string
from memories.formats.task import infer_task
from memories.transcript import Message, Step, ToolResult, Transcript

_NAME = "Gemini CLI sessions"
_ROLES: dict[str, Role] = {"user": "user", "gemini": "assistant"}
_IS_ERROR = {"success": False, "error": True}
_EXIT_CODE = re.compile(r"^Exit Code: (-?\d{1,10})$", re.MULTILINE)
_ATTACHED_FILES = "--- Content from referenced files ---"


def _is_header(value: object) -> bool:
    return (
        isinstance(value, dict) and "sessionId" in value and bool(value.keys() & {"projectHash", "startTime"})
    )


def _is_chat(value: object) -> bool:
    return _is_header(value) and isinstance(dig(value, "messages"), list)


def _is_log(source: Source) -> bool:
    return _opens_log(next(jsonl.head_objects(source), {}))


def _opens_log(entry: Object) -> bool:
    return _is_header(entry) and "projectHash" in entry and not entry.get("messages")


class _Session:
    """One chat, read into a run. Messages that the user rewound are kept, as their tool calls did run."""

    def __init__(self) -> None:
        self.run = Run("gemini-cli", agent="gemini-cli")
        self._messages: dict[str | int, list[Step]] = {}

    def take(self, entry: Object) -> None:
        if _is_header(entry):
            self.run.session = text_at(entry, "sessionId")
            self.run.saw(entry.get("startTime"))
        elif "type" in entry:
            self._take_message(entry, "message")
        for message, where in objects(entry.get("messages") or dig(entry, "$set", "messages"), "messages"):
            self._take_message(message, where)

    def _take_message(self, message: Object, where: str) -> None:
        if steps := self.run.weighed(_steps(message, where)):
            self._messages[text_at(message, "id") or len(self._messages)] = steps
        self.run.model = text_at(message, "model") or self.run.model
        self.run.spent(message.get("tokens"), call=text_at(message, "id"))
        self.run.saw(message.get("timestamp"))

    def finish(self) -> None:
        self.run.steps = [step for steps in self._messages.values() for step in steps]
        requests: list[Step] = [step for step in self.run.steps if isinstance(step, Message)]
        self.run.task = infer_task(Transcript(steps=requests)).partition(_ATTACHED_FILES)[0].strip()


def _steps(message: Object, where: str) -> Iterator[Step]:
    for idea, path in objects(message.get("thoughts"), f"{where}.thoughts"):
        yield from thought(f"{string(idea, 'subject', path)}\n{string(idea, 'description', path)}".strip())
    blocks = parts(message.get("content"), f"{where}.content")
    text = "\n".join(
        filter(None, (string(part, "text", path) for part, path in blocks if not part.get("thought")))
    )
    role = "system" if text.startswith("<session_context>") else _ROLES.get(kind_of(message), "system")
    yield from said(role, text)
    for call, path in objects(message.get("toolCalls"), f"{where}.toolCalls"):
        yield read_call(call, path, identifier(call, "id", path))
        if call.get("result") is not None or text_at(call, "status") in _IS_ERROR:
            yield _result(call, path)


def _result(call: Object, where: str) -> ToolResult:
    """Read a call's result. A failed shell command has the status `success`, so check its exit code too."""
    texts = [_part_text(part, path) for part, path in parts(call.get("result"), f"{where}.result")]
    text = "\n".join(filter(None, texts)) or text_at(call, "resultDisplay")
    codes = _EXIT_CODE.findall(text) if call.get("name") == "run_shell_command" else []
    is_error = True if codes and int(codes[-1]) else _IS_ERROR.get(text_at(call, "status"))
    return ToolResult(call_id=identifier(call, "id", where), text=text, is_error=is_error)


def _part_text(part: Object, where: str) -> str:
    response = dig(part, "functionResponse", "response")
    if response is None:
        return text_at(part, "text")
    output = dig(response, "error") or dig(response, "output")
    return result_text(response if output is None else output, where)


def _read_chat(chat: Object, place: str) -> Iterator[Record]:
    session = _Session()
    session.take(chat)
    session.finish()
    yield session.run.record(place)


READER = DocumentReader(_NAME, _is_chat, _read_chat)
LINES_READER = session_reader(_NAME, _is_log, _Session)
ARRAY_READER = array_reader(_NAME, _opens_log, _Session)
