"""JSON Lines with one message on each line."""

from memories.formats import jsonl
from memories.formats.agents.run import Run
from memories.formats.agents.sessions import session_reader
from memories.formats.exchanges import is_message
from memories.formats.messages import read_message
from memories.formats.source import Source
from memories.formats.strict_json import Object


def _detect(source: Source) -> bool:
    lines = list(jsonl.head_objects(source))
    return len(lines) > 1 and all(map(is_message, lines)) and not any("messages" in line for line in lines)


class _Session:
    def __init__(self) -> None:
        self.run = Run("messages")

    def take(self, entry: Object) -> None:
        self.run.add(read_message(entry, "message"))

    def finish(self) -> None:
        """Nothing to do: the task is inferred later, as for any list of messages."""


READER = session_reader("JSON Lines of one conversation's messages", _detect, _Session)
