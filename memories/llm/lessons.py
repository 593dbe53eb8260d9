"""Asking for lessons: from one run, or from the contrast between rollouts of one task."""

import json
import re
from functools import partial
from itertools import chain, zip_longest
from typing import Any, Literal

from pydantic import AliasChoices, Field, model_validator

from memories.llm.asking import ask
from memories.llm.prompting import prompt_file
from memories.llm.replies import Reply, Steps
from memories.llm.trimming import fit_run
from memories.models import Bank, Result, Trajectory
from memories.rules.echoes import copied_from, without_echoes
from memories.rules.lessons import is_exception
from memories.schemas.fields import Content, Note, Title
from memories.schemas.inputs import Lesson
from memories.transcript import Transcript

MOST_STRATEGIES, MOST_GUARDRAILS, MOST_FROM_CONTRAST = 3, 2, 3
LEAST_ROLLOUT_TOKENS = 400


class Drawn(Reply):
    title: Title
    content: Content
    context: Content = Field(validation_alias=AliasChoices("context", "when", "description"))
    description: Note = ""
    kind: str = ""
    steps: Steps = []

    def lesson(self, kind: Literal["strategy", "guardrail"]) -> Lesson:
        return Lesson(**self.model_dump(include={"title", "content", "context", "description"}), kind=kind)

    @property
    def stated_kind(self) -> Literal["strategy", "guardrail"]:
        return "guardrail" if self.kind.lower() == "guardrail" else "strategy"

    def borrows_from_the_example(self, shown: str) -> bool:
        """Whether it repeats the prompt's example, or uses a name from it that is not in the runs `shown`."""
        example = json.loads(prompt_file("example.json"))["lessons"][0]
        names, text = (
            re.findall(r"\w+_\w+", example["content"]),
            f"{self.title} {self.context} {self.content}",
        )
        is_copy = self.title == example["title"] or copied_from(self.content, example["content"])
        return is_copy or any(name in text and name not in shown for name in names)


class Lessons(Reply):
    lessons: list[Drawn]
    why_none: Note = ""

    @model_validator(mode="before")
    @classmethod
    def _wrapped(cls, data: Any) -> Any:
        """Wrap a bare list or a single lesson, which small models often send."""
        if isinstance(data, dict) and "title" in data:
            data = [data]
        return {"lessons": data} if isinstance(data, list) else data


def draw_lessons(run: Trajectory, transcript: Transcript) -> tuple[list[tuple[Lesson, list[int]]], str]:
    """Return the run's lessons, each with the steps it cites, and the reason if there are none."""
    won = run.outcome == Result.SUCCESS
    most = MOST_STRATEGIES if won else MOST_GUARDRAILS
    reply = ask(
        run.bank,
        "distill",
        Lessons,
        run=run,
        aim=prompt_file("aim_success.md" if won else "aim_failure.md").strip(),
        most=most,
        example=prompt_file("example.json").strip(),
        task=run.task,
        verdict=f"{run.outcome}. {run.verdict_reasoning}",
        feedback="" if is_exception(run.feedback) else run.feedback,
        steps=partial(fit_run, transcript),
    )
    kept = [
        (drawn.lesson("strategy" if won else "guardrail"), [n for n in drawn.steps if n < run.step_count])
        for drawn in reply.lessons
        if not drawn.borrows_from_the_example(transcript.model_dump_json())
    ]
    if kept:
        return kept[:most], ""
    if reply.lessons:
        return [], "The LLM only repeated the example in its prompt."
    return [], f"The LLM found nothing worth keeping. {reply.why_none}".strip()


def contrast(bank: Bank, task: str, rollouts: list[tuple[str, Transcript]]) -> list[Lesson]:
    """Draw lessons from how successes and failures differ. Each rollout is (outcome, transcript)."""
    sides = [[pair for pair in rollouts if pair[0] == side] for side in (Result.SUCCESS, Result.FAILURE)]
    alternating = [pair for pair in chain.from_iterable(zip_longest(*sides)) if pair]
    if not alternating:
        return []
    reply = ask(
        bank,
        "contrast",
        Lessons,
        most=MOST_FROM_CONTRAST,
        example=prompt_file("example.json").strip(),
        task=task,
        rollouts=partial(_fit_rollouts, alternating),
    )
    shown = "".join(transcript.model_dump_json() for _, transcript in alternating)
    own = [drawn for drawn in reply.lessons if not drawn.borrows_from_the_example(shown)]
    return [drawn.lesson(drawn.stated_kind) for drawn in own[:MOST_FROM_CONTRAST]]


def _fit_rollouts(rollouts: list[tuple[str, Transcript]], tokens: int) -> str:
    shown = rollouts[: max(2, tokens // LEAST_ROLLOUT_TOKENS)]
    share = tokens // len(shown) - 10
    return "\n\n".join(
        f"Attempt {number}: {outcome}\n{fit_run(without_echoes(transcript), share)}"
        for number, (outcome, transcript) in enumerate(shown, start=1)
    )
