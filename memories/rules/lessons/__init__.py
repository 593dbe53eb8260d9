"""Lessons without an LLM: `find` reads one run, and `compose` writes a lesson from many runs' findings."""

from memories.rules.lessons.composing import compose
from memories.rules.lessons.findings import find, risky_fixes
from memories.rules.lessons.people import corrections, from_feedback, is_exception
from memories.rules.lessons.records import Correction, Finding, Lesson, Support
from memories.rules.traces.masking import error_key

__all__ = [
    "Correction",
    "Finding",
    "Lesson",
    "Support",
    "compose",
    "corrections",
    "error_key",
    "find",
    "from_feedback",
    "is_exception",
    "risky_fixes",
]
