"""Recognises our own lessons when they come back: injected into a transcript, or copied into a new lesson."""

import re
from itertools import pairwise

from memories.rules.prompt import without_prompts
from memories.rules.remembering import remembered
from memories.transcript import ToolCall, Transcript

COPIED_SHARE = 0.7


@remembered
def without_echoes(transcript: Transcript) -> Transcript:
    """The run with injected lessons cut out. Step indexes do not change."""
    steps = [
        step.model_copy(update={"text": without_prompts(step.text)})
        if not isinstance(step, ToolCall) and "reasoningbank" in step.text
        else step
        for step in transcript.steps
    ]
    return transcript.model_copy(update={"steps": steps})


def copied_from(text: str, source: str) -> bool:
    """Whether most pairs of neighbouring words in the text are also in the source."""
    pairs = _word_pairs(text)
    return bool(pairs) and len(pairs & _word_pairs(source)) >= COPIED_SHARE * len(pairs)


def _word_pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(re.findall(r"\w+", text.casefold())))
