"""The session log of an agent that has no reader. Line by line it would pass for many runs, or for none."""

from memories.formats import jsonl
from memories.formats.lenient_json import dig
from memories.formats.source import Source


def detect(source: Source) -> bool:
    """Whether lines each wrap one message, and the speakers take turns."""
    lines = [line for line in jsonl.head_objects(source) if isinstance(line.get("message"), dict)]
    speakers = {str(dig(line, "message", "role") or line.get("role") or line.get("type")) for line in lines}
    return {"user", "assistant"} <= speakers and not any(
        "messages" in line or "log" in line for line in lines
    )
