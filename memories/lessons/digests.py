"""Digests of what memories say, by which a repeat or a change is noticed."""

from memories.models import Memory
from memories.rules.text import digest


def text_digest(memory: Memory) -> str:
    return digest(memory.title, memory.content, memory.context)


def pair_digest(a: Memory, b: Memory) -> str:
    """Changes when either memory's text does, whichever comes first."""
    return digest(*sorted(map(text_digest, (a, b))))
