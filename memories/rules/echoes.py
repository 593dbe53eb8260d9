"""Removes the lessons that we injected from a run's transcript."""

from memories.rules.prompt import without_prompts
from memories.transcript import ToolCall, Transcript


def without_echoes(transcript: Transcript) -> Transcript:
    """The run with injected lessons cut out. Step indexes do not change."""
    steps = [
        step.model_copy(update={"text": without_prompts(step.text)})
        if not isinstance(step, ToolCall) and "<reasoningbank>" in step.text
        else step
        for step in transcript.steps
    ]
    return transcript.model_copy(update={"steps": steps})
