from memories.models.banks import ApiKey, Bank, Channel, Identity, Member, SignInLink, Submission
from memories.models.base import UNFINISHED, Job, Status
from memories.models.evaluations import Evaluation, Trial
from memories.models.evidence import Balance, Outcome, Retrieval, TaskBalance, TaskMean
from memories.models.failures import Mining, Pattern, Sighting
from memories.models.history import Checkpoint, Event, Label, LlmCall, Matts
from memories.models.lessons import PRUNABLE, WORDING, Filing, Link, Memory, Revision, Source
from memories.models.procedures import Parcel, Procedure
from memories.models.review import Consolidation, Contradiction, Distinction
from memories.models.runs import (
    DECIDED,
    Continuation,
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
from memories.models.tallies import FixTally, MeanTally, ReceiptTally, RunTally
from memories.models.vectors import MemoryVector, Space, TaskVector, Term

__all__ = [
    "DECIDED",
    "PRUNABLE",
    "UNFINISHED",
    "WORDING",
    "ApiKey",
    "Balance",
    "Bank",
    "Channel",
    "Checkpoint",
    "Consolidation",
    "Continuation",
    "Contradiction",
    "Distinction",
    "Evaluation",
    "Event",
    "Filing",
    "Finding",
    "FittedJudge",
    "FixTally",
    "Identity",
    "Job",
    "Judge",
    "Label",
    "Link",
    "LlmCall",
    "Matts",
    "MeanTally",
    "Member",
    "Memory",
    "MemoryVector",
    "Mining",
    "Outcome",
    "Parcel",
    "Pattern",
    "Procedure",
    "Reading",
    "ReceiptTally",
    "Recording",
    "Result",
    "Retrieval",
    "Revision",
    "RunTally",
    "Sighting",
    "SignInLink",
    "Source",
    "SourceTask",
    "Space",
    "Span",
    "Status",
    "Submission",
    "TaskBalance",
    "TaskMean",
    "TaskVector",
    "Term",
    "Trace",
    "Trajectory",
    "Trial",
    "Verdict",
    "Word",
]
