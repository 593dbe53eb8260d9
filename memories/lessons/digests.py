"""Hashes of memories' text, for detecting repeats and changes."""

from memories.models import Memory
from memories.rules.text import digest


def text_digest(memory: Memory) -> str:
    return digest(memory.title, memory.content, memory.context)


def pair_digest(a: Memory, b: Memory) -> str:
    """Hash both memories' texts. The order of `a` and `b` does not matter."""
    return digest(*sorted(map(text_digest, (a, b))))
