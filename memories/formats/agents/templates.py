"""The task inside the prompt that a benchmark harness wraps around it."""

import re
from collections.abc import Sequence

from memories.formats.task import infer_task
from memories.transcript import Message, Step, Transcript

# What comes just before and just after the task in the stock prompts of SWE-agent, mini-swe-agent,
# Terminus and the Codex editor extension.
_FRAMES = (
    ("Here's the issue text:\nISSUE:\n", "\nINSTRUCTIONS:\n"),
    ("<pr_description>\nConsider the following PR description:\n", "</pr_description>"),
    ("Please solve this issue: ", "\n\nYou can execute bash commands"),
    ("\nTask Description:\n", "\nCurrent terminal state:"),
    ("\nInstruction:\n", "\nYour response must be a JSON object"),
    ("\n## My request for Codex:\n", ""),
)
_TASK_SLOT = re.compile(r"\{\{?\s?(?:task|problem_statement)\s?\}\}?")
_FRAME_CHARACTERS = 60


def framed_task(steps: Sequence[Step], template: str = "") -> str:
    """Extract the task from the first user message. `template` is that prompt's template, if known."""
    prompt = next((step.text for step in steps if isinstance(step, Message) and step.role == "user"), "")
    for before, after in (*_frames_of(template), *_FRAMES):
        _, opened, rest = prompt.partition(before) if before else ("", "start", prompt)
        task, closed, _ = rest.rpartition(after) if after else (rest, "end", "")
        if opened and closed and task.strip():
            return task.strip()
    return infer_task(Transcript(steps=list(steps)))


def _frames_of(template: str) -> list[tuple[str, str]]:
    """The literal text on each side of the task's slot."""
    slot = _TASK_SLOT.search(template)
    if not slot:
        return []
    before = template[: slot.start()].rpartition("}")[2][-_FRAME_CHARACTERS:]
    after = template[slot.end() :].partition("{")[0][:_FRAME_CHARACTERS].rstrip()
    return [(before, after)]
