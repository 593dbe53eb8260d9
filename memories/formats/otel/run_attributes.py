"""What a traced agent says about its own run: `reasoningbank.*` attributes and evaluation results."""

import re
from contextlib import suppress
from uuid import UUID

from pydantic import BaseModel

from memories.formats.otel.spans import Span, structured, text
from memories.formats.strict_json import Object
from memories.rules.redaction import clean
from memories.rules.text import abridge

MAX_RECEIPTS = 1000
_LONGEST = {"domain": 200, "outcome": 20} | dict.fromkeys(
    ("task_id", "external_id", "subject_id", "version"), 300
)
OUTCOMES = {
    **dict.fromkeys(("success", "pass", "passed"), "success"),
    **dict.fromkeys(("failure", "fail", "failed"), "failure"),
}


class Labels(BaseModel):
    """The `reasoningbank.*` attributes. `values` go in a run's body; `ignored` names the unusable ones."""

    values: dict[str, str] = {}
    receipts: list[str] = []
    ignored: list[str] = []


class Evaluation(BaseModel):
    name: str
    outcome: str
    explanation: str


def read_labels(attributes: Object) -> Labels:
    labels = Labels()
    for name, longest in _LONGEST.items():
        if (given := attributes.get(f"reasoningbank.{name}")) in (None, ""):
            continue
        value = clean(text(given)).strip()
        value = OUTCOMES.get(value.lower(), "") if name == "outcome" else value
        if 0 < len(value) <= longest:
            labels.values[name] = value
        else:
            labels.ignored.append(f"reasoningbank.{name}")
    receipts = _receipts(attributes.get("reasoningbank.retrieval_ids"))
    labels.receipts = sorted(receipts - {""})[:MAX_RECEIPTS]
    if "" in receipts:
        labels.ignored.append("reasoningbank.retrieval_ids")
    return labels


def read_evaluations(span: Span) -> list[Evaluation]:
    """The evaluations labelled pass or fail. Scores are ignored: each evaluator has its own scale."""
    events = (event.attributes for event in span.events if event.name == "gen_ai.evaluation.result")
    return [
        Evaluation(
            name=text(result.get("gen_ai.evaluation.name")),
            outcome=outcome,
            explanation=text(result.get("gen_ai.evaluation.explanation")),
        )
        for result in (span.attributes, *events)
        if (outcome := OUTCOMES.get(text(result.get("gen_ai.evaluation.score.label")).strip().lower()))
    ]


def verdict(evaluations: list[Evaluation]) -> dict[str, str]:
    """The run's outcome and feedback, from each evaluator's last result. Any failure fails the run."""
    last = list({evaluation.name: evaluation for evaluation in evaluations}.values())
    deciding = [evaluation for evaluation in last if evaluation.outcome == "failure"] or last
    feedback = abridge("\n".join(filter(None, (evaluation.explanation for evaluation in deciding))), 10_000)
    return {"outcome": deciding[0].outcome, "feedback": feedback} if deciding else {}


def _receipts(given: object) -> set[str]:
    """Parse receipt ids from an array, JSON text or a comma-separated string. A bad id becomes ""."""
    value = structured(given)
    items = value if isinstance(value, list) else re.findall(r"[^\s,]+", text(value))
    return {_receipt(item) for item in items}


def _receipt(item: object) -> str:
    with suppress(ValueError):
        return str(UUID(text(item)))
    return ""
