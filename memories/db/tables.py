"""The tables of a whole-bank export, ordered so that foreign keys mostly point at earlier tables.

API keys, users and alerts' addresses are not exported: they are access, not knowledge. An import remakes
vectors, words and all else that is read from runs. What was deleted does not leave either, so no label does.
"""

from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db.models import Field, JSONField, Model, TextField

from memories import models

FORMAT_VERSION = 1

TABLES: dict[str, type[Model]] = {
    "task": models.SourceTask,
    "matts": models.Matts,
    "trajectory": models.Trajectory,
    "recording": models.Recording,
    "verdict": models.Verdict,
    "finding": models.Finding,
    "memory": models.Memory,
    "revision": models.Revision,
    "source": models.Source,
    "link": models.Link,
    "filing": models.Filing,
    "retrieval": models.Retrieval,
    "outcome": models.Outcome,
    "consolidation": models.Consolidation,
    "contradiction": models.Contradiction,
    "distinction": models.Distinction,
    "checkpoint": models.Checkpoint,
    "evaluation": models.Evaluation,
    "trial": models.Trial,
    "pattern": models.Pattern,
    "llm_call": models.LlmCall,
    "event": models.Event,
}

_LOCAL = {"bank", "key", "lease", "paused_until", "diagnosis", "diagnosed_from"}
_LOCAL |= {"fix", "run_task", "run_outcome", "run_at", "is_continued"}
# Columns that hold identifiers, which redaction would break.
_NAMES = {
    *("external_id", "task_id", "session_id", "domain", "agent", "author", "decided_by", "project", "trial"),
    *(
        "digest",
        "subject",
        "features",
        "texts",
        "decided_texts",
        "subjects",
        "collection",
        "lesson_key",
        "marks",
    ),
    *("trace_id", "span_id", "version", "rank", "cutoff", "group", "refs", "ref", "session", "run_outcome"),
}
# Columns that group (KEYS) and count (TALLIES) findings. They quote runs, so they need redaction.
KEYS = {"signature", "variant"}
TALLIES = {"errors", "warned"}


def exported_fields(model: type[Model]) -> dict[str, "Field[Any, Any]"]:
    fields = model._meta.concrete_fields
    return {field.attname: field for field in fields if field.name not in _LOCAL and not field.generated}


def holds_text(field: "Field[Any, Any]") -> bool:
    """Whether a column may hold free text, as opposed to identifiers or counts."""
    is_name = field.name in _NAMES | KEYS | TALLIES or (field.model, field.name) == (models.Outcome, "task")
    return isinstance(field, TextField | JSONField | ArrayField) and not is_name
