"""A task as the body of POST /trajectories, within a size that the server takes quickly."""

from __future__ import annotations

import json
from collections import deque

from .commits import commits_in
from .prompts import typed
from .transcript import blocks_of, is_persons, lines, parse, text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from .transcript import Object, Task

MAX_TEXT_CHARS = 8000
MAX_END_CHARS = 500_000  # of a longer task, this much of the start is kept, and this much of the end
MAX_DEPTH = 20


def clip(text: str, limit: int = MAX_TEXT_CHARS) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]}\n[…]\n{text[-limit // 2 :]}"


def run_of(task: Task, *, path: str, reply: str, exit_codes: dict[str, int]) -> Object:
    """`reply` is the final answer, which the transcript may not hold yet."""
    messages = _both_ends(_messages(_entries(task, path), exit_codes)) or [_said("user", task.text)]
    if reply and not _has_reply(messages, reply):
        messages.append(_said("assistant", reply))
    run = {
        "external_id": task.id,
        "task_id": task.id,
        "task": clip(task.text),
        "started_at": task.opening.get("timestamp"),
        "messages": messages,
    }
    found = {"refs": commits_in(_entries(task, path)), **_spent(_entries(task, path))}
    return run | {name: value for name, value in found.items() if value}


def _entries(task: Task, path: str) -> Iterator[Object]:
    seen, position = set(), task.start
    for line in lines(path, task.start):
        if position >= task.end:
            return
        is_aside = any(position in gap for gap in task.gaps)
        position += len(line)
        entry = None if is_aside else parse(line)
        if entry and (uuid := str(entry.get("uuid") or position)) not in seen:
            seen.add(uuid)
            yield entry


def _spent(entries: Iterable[Object]) -> Object:
    """A reply is written as several lines, each with the usage so far."""
    replies = {
        entry["message"].get("id"): entry["message"] for entry in entries if entry["type"] == "assistant"
    }
    counts = [each for reply in replies.values() for each in (reply.get("usage") or {}).items()]
    usage = {
        side: sum(count for name, count in counts if name.endswith(side) and isinstance(count, int))
        for side in ("input_tokens", "output_tokens")
    }
    models = [name for reply in replies.values() if (name := reply.get("model")) and name != "<synthetic>"]
    return {"model": models and str(models[-1])[:200], "usage": any(usage.values()) and usage}


def _messages(entries: Iterable[Object], exit_codes: dict[str, int]) -> Iterator[Object]:
    for entry in entries:
        is_user = entry["type"] == "user"
        given = blocks_of(entry["message"].get("content"))
        blocks = [kept for block in given if (kept := _block(block, with_text=not is_user))]
        for block in blocks:
            if (code := exit_codes.get(block.get("tool_use_id", ""))) is not None:
                block["is_error"] = code != 0
        if blocks:
            yield {"role": entry["type"], "content": blocks}
        if is_user and is_persons(entry) and (text := typed(text_of(entry))):
            yield _said("user", text)


def _block(block: Object, *, with_text: bool) -> Object | None:
    """Without images and signatures."""
    match kind := block.get("type"):
        case "text" | "thinking" if with_text and block.get(kind):
            return {"type": kind, kind: clip(str(block[kind]).strip())}
        case "tool_use" if block.get("name"):
            arguments = clipped(block.get("input") or {})
            return {"type": kind, "id": block.get("id"), "name": block["name"], "input": arguments}
        case "tool_result":
            parts = (
                str(part.get("text", f"[{part.get('type')}]")) for part in blocks_of(block.get("content"))
            )
            return {
                "type": kind,
                "tool_use_id": block.get("tool_use_id"),
                "content": clip("\n".join(parts)),
                "is_error": block.get("is_error", False),
            }
    return None


def clipped(value: object, depth: int = 0) -> object:
    if depth > MAX_DEPTH:
        return "[…]"
    if isinstance(value, dict):
        return {key: clipped(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [clipped(item, depth + 1) for item in value]
    return clip(value) if isinstance(value, str) else value


def _both_ends(messages: Iterable[Object]) -> list[Object]:
    head: list[Object] = []
    tail: deque[tuple[Object, int]] = deque()
    head_chars = tail_chars = 0
    for message in messages:
        chars = len(json.dumps(message))
        head_chars += chars
        if head_chars <= MAX_END_CHARS:
            head.append(message)
            continue
        tail.append((message, chars))
        tail_chars += chars
        while tail_chars > MAX_END_CHARS:
            tail_chars -= tail.popleft()[1]
    return head + [message for message, _ in tail]


def _said(role: str, text: str) -> Object:
    return {"role": role, "content": [{"type": "text", "text": clip(text.strip())}]}


def _has_reply(messages: list[Object], reply: str) -> bool:
    """Whether the task has ended, with this reply or, when a stop is repeated, some turns after it."""
    said = [
        message["content"][-1].get("text") if message["role"] == "assistant" else "" for message in messages
    ]
    reply = clip(reply.strip())
    return bool(said[-1]) and (reply in said or reply.endswith(f"\n{said[-1]}"))
