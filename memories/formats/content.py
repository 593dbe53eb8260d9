"""Message content, which every dialect writes as a string or as a list of typed parts."""

from collections.abc import Iterator
from typing import Literal

from memories.errors import Invalid
from memories.formats.lenient_json import text_at
from memories.formats.strict_json import Object, as_object, describe, json_text, kind_of, string
from memories.transcript import Message, Reasoning, Step

Role = Literal["system", "user", "assistant"]

ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
}

_TEXT_KEYS = {
    "text": "text",
    "input_text": "text",
    "output_text": "text",
    "summary_text": "text",
    "reasoning_text": "text",
    "refusal": "refusal",
}
_MEDIA = {
    "image": "[image]",
    "image_url": "[image]",
    "image_file": "[image]",
    "input_image": "[image]",
    "computer_screenshot": "[image]",
    "audio": "[audio]",
    "input_audio": "[audio]",
    "output_audio": "[audio]",
    "video": "[video]",
    "video_url": "[video]",
    "document": "[file]",
    "file": "[file]",
    "input_file": "[file]",
    "media": "[file]",
    "blob": "[file]",
}
# The keys of media in parts that have no `type`: Bedrock's, then Gemini's.
_MEDIA_KEYS = {
    **{"image": "[image]", "video": "[video]", "audio": "[audio]", "document": "[file]"},
    **dict.fromkeys(("inlineData", "inline_data", "fileData", "file_data"), "[file]"),
}
_ASIDES = ("thought", "thoughtSignature", "thought_signature")
_PAYLOAD_KEYS = ("source", "data", "base64", "image_url", "input_audio", "file", "file_data", "file_id")


def parts(content: object, where: str) -> Iterator[tuple[Object, str]]:
    """Yield each content part with its JSON path. A bare string is one text part."""
    if isinstance(content, list):
        for index, part in enumerate(content):
            yield _as_part(part, f"{where}[{index}]"), f"{where}[{index}]"
    elif isinstance(content, str | dict):
        yield _as_part(content, where), where
    elif content is not None:
        raise Invalid(f"{where} must be a string or a list of parts, not {describe(content)}")


def part_text(part: Object, where: str) -> str:
    """A part as text: its own text, a marker such as `[image]` for media, or else its JSON."""
    kind = kind_of(part) or text_at(part, "part_kind")
    if not kind:
        return _untyped_text(part, where)
    if kind in _MEDIA:
        return _MEDIA[kind]
    keys = (_TEXT_KEYS[kind], "content") if kind in _TEXT_KEYS else ()
    key = next(filter(part.__contains__, keys), None)
    return string(part, key, where) if key else json_text(part, where)


def _untyped_text(part: Object, where: str) -> str:
    given = {key: value for key, value in part.items() if value is not None and key not in _ASIDES}
    match list(given.items()):
        case [("text", str() as text)]:
            return text
        case [("json", value)]:
            return json_text(value, where)
        case [(key, dict())] if key in _MEDIA_KEYS:
            return _MEDIA_KEYS[key]
    if "media_type" in part and given.keys() & {"data", "url"}:  # Pydantic AI's
        return "[file]"
    return json_text(part, where) if given else ""


def content_text(content: object, where: str) -> str:
    return "\n".join(text for part, path in parts(content, where) if (text := part_text(part, path)))


def result_text(output: object, where: str) -> str:
    """A tool's output as text. Data that is not content parts is kept as JSON."""
    if output is None or isinstance(output, str):
        return output or ""
    items = output if isinstance(output, list) else [output]
    if any(isinstance(item, dict) and _is_known(item) for item in items):
        texts = (_item_text(item, f"{where}[{index}]") for index, item in enumerate(items))
        return "\n".join(texts)
    return json_text(output, where)


def said(role: Role, text: str) -> list[Step]:
    """A list of one message step, or [] if the text is blank."""
    return [Message(role=role, text=text)] if text.strip() else []


def thought(text: str) -> list[Step]:
    """A list of one reasoning step, or [] if the text is blank."""
    return [Reasoning(text=text)] if text.strip() else []


def _as_part(part: object, where: str) -> Object:
    return {"type": "text", "text": part} if isinstance(part, str) else as_object(part, where)


def _is_known(part: Object) -> bool:
    # A tool's own rows can look like media (`{"type": "file", "name": "a.txt"}`), so media needs a payload.
    kind = kind_of(part)
    if kind in _TEXT_KEYS:
        return isinstance(part.get(_TEXT_KEYS[kind]), str)
    return kind in _MEDIA and any(key in part for key in _PAYLOAD_KEYS)


def _item_text(item: object, where: str) -> str:
    if isinstance(item, str):
        return item
    return part_text(item, where) if isinstance(item, dict) and _is_known(item) else json_text(item, where)
