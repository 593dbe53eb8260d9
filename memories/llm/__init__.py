"""Calling the LLM: `ask`, and the operations that are built on it."""

from memories.llm.asking import ask, enabled
from memories.llm.lessons import contrast, draw_lessons
from memories.llm.prompting import is_own_call, worth_reading
from memories.llm.replies import BadReply, Reply
from memories.llm.spend import pauses

__all__ = [
    "BadReply",
    "Reply",
    "ask",
    "contrast",
    "draw_lessons",
    "enabled",
    "is_own_call",
    "pauses",
    "worth_reading",
]
