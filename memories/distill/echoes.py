"""Dropping lessons that only repeat what the run was told, so that no memory supports itself."""

import re

from memories.distill.stated import Taught
from memories.embedding.store import Vectors
from memories.lessons.rule_lessons import shown_to
from memories.models import Memory, Trajectory
from memories.rules.conflicts import Relation, Statement, classify
from memories.rules.echoes import copied_from
from memories.rules.prompt import CLOSING, prompts_in, without_prompts
from memories.transcript import Message, ToolCall

REWORDING_COSINE = 0.8
# The origins of lessons that are dropped if they repeat what the run was told. Lessons from feedback and
# corrections are always kept, since those come from people.
ECHOING_ORIGINS = (Memory.Origin.LLM, Memory.Origin.AGENT)

_ENTRY = re.compile(
    r"^\[(?:Strategy|Guardrail|Reflection|Always|Example)[^]\n]*\] (.*)\n(?:Applies: (.*)\n)?", re.MULTILINE
)


def original_lessons(run: Trajectory, taught: list[Taught]) -> list[Taught]:
    if not any(memory.origin in ECHOING_ORIGINS for memory, _ in taught):
        return taught
    shown, vectors = _shown(run), Vectors()
    steps = run.recording.transcript.steps
    system_texts = {step.text for step in steps if isinstance(step, Message) and step.role == "system"}
    instructions = without_prompts("\n".join(system_texts))

    def echoes(memory: Memory) -> bool:
        lesson = _statement(memory)
        from_instructions = copied_from(lesson.content, instructions)
        return from_instructions or any(_repeats(lesson, old, vectors) for old in shown)

    return [item for item in taught if item.memory.origin not in ECHOING_ORIGINS or not echoes(item.memory)]


def _shown(run: Trajectory) -> list[Statement]:
    """Return the lessons in the run's receipts or injected prompts, except those it taught itself."""
    texts = (step.text for step in run.recording.transcript.steps if not isinstance(step, ToolCall))
    injected = [entry for text in texts for block in prompts_in(text) for entry in _entries(block)]
    shown = dict.fromkeys([*map(_statement, shown_to(run)), *injected])
    own = set(run.sources.values_list("memory__title", flat=True)) if shown else set()
    return [statement for statement in shown if statement.title not in own]


def _entries(block: str) -> list[Statement]:
    # A tool's result often holds the block inside a JSON string.
    text = block if "\n" in block else block.replace("\\n", "\n").replace('\\"', '"')
    parts = _ENTRY.split(text.removesuffix(CLOSING))[1:]
    return [
        Statement(title, content.strip() or title, context or "")
        for title, context, content in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    ]


def _statement(memory: Memory) -> Statement:
    return Statement(memory.title, memory.content, memory.context)


def _repeats(lesson: Statement, shown: Statement, vectors: Vectors) -> bool:
    """Tell if `lesson` restates `shown`. A contradiction does not, despite its high cosine similarity."""
    new, old = (f"{statement.title}\n{statement.content}" for statement in (lesson, shown))
    vectors.load([new, old])
    cosine = float(vectors[new] @ vectors[old])
    alike = cosine >= REWORDING_COSINE or copied_from(lesson.content, old)
    return alike and classify(lesson, shown, cosine=cosine).relation != Relation.CONTRADICTION
