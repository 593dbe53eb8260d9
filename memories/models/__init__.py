from memories.models.banks import ApiKey, Bank, Channel, Identity, Member, SignInLink
from memories.models.base import UNFINISHED, Job, Status
from memories.models.evaluations import Evaluation, Trial
from memories.models.evidence import Outcome, Retrieval, TaskMean
from memories.models.failures import Mining, Pattern, Sighting
from memories.models.history import Checkpoint, Event, LlmCall, Matts
from memories.models.lessons import PRUNABLE, WORDING, Link, Memory, Revision, Source
from memories.models.review import Consolidation, Contradiction, Distinction
from memories.models.runs import (
    DECIDED,
    Finding,
    FittedJudge,
    Judge,
    Reading,
    Recording,
    Result,
    SourceTask,
    Trajectory,
    Verdict,
    Word,
)
from memories.models.spans import Span, Trace
from memories.models.vectors import MemoryVector, Space, TaskVector, Term

__all__ = [
    "DECIDED",
    "PRUNABLE",
    "UNFINISHED",
    "WORDING",
    "ApiKey",
    "Bank",
    "Channel",
    "Checkpoint",
    "Consolidation",
    "Contradiction",
    "Distinction",
    "Evaluation",
    "Event",
    "Finding",
    "FittedJudge",
    "Identity",
    "Job",
    "Judge",
    "Link",
    "LlmCall",
    "Matts",
    "Member",
    "Memory",
    "MemoryVector",
    "Mining",
    "Outcome",
    "Pattern",
    "Reading",
    "Recording",
    "Result",
    "Retrieval",
    "Revision",
    "Sighting",
    "SignInLink",
    "Source",
    "SourceTask",
    "Space",
    "Span",
    "Status",
    "TaskMean",
    "TaskVector",
    "Term",
    "Trace",
    "Trajectory",
    "Trial",
    "Verdict",
    "Word",
]
