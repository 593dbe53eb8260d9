"""A trace's outcome, from the scores that Langfuse and LangSmith keep with it."""

import re

from memories.formats.lenient_json import dig, outcome_of, text_at
from memories.formats.otel.run_attributes import OUTCOMES, Evaluation, verdict
from memories.formats.otel.spans import mapping, mappings
from memories.formats.strict_json import Object

# Only a score of this kind says that more is better: 0 for `toxicity` is no failure.
_OF_SUCCESS = re.compile(
    r"(?:(?:is|task|answer|user|overall|goal|exact)[\W_]?)*"
    r"(?:success(?:ful)?|correct(?:ness)?|pass(?:ed)?|(?:re)?solved|reward|outcome|complet(?:ed|ion)|accuracy"
    r"|match|feedback|thumbs(?:[\W_]up)?)",
    re.IGNORECASE,
)


def verdict_of(trace: Object) -> tuple[str, str]:
    """The outcome and the feedback. Both are empty unless a score plainly says pass or fail."""
    means = mapping(trace.get("feedback_stats")).items()
    scores = [*mappings(trace.get("scores")), *({"name": key, "value": dig(of, "avg")} for key, of in means)]
    evaluations = [
        Evaluation(name=text_at(score, "name"), outcome=outcome, explanation=text_at(score, "comment"))
        for score in sorted(scores, key=lambda score: text_at(score, "timestamp"))
        if not score.get("observationId") and (outcome := _outcome(score))
    ]
    found = verdict(evaluations)
    return found.get("outcome", ""), found.get("feedback", "")


def _outcome(score: Object) -> str:
    if labelled := OUTCOMES.get(text_at(score, "stringValue").lower()):
        return labelled
    is_of_success = score.get("dataType") != "CATEGORICAL" and _OF_SUCCESS.fullmatch(
        text_at(score, "name")[:60]
    )
    return outcome_of(score.get("value")) if is_of_success else ""
