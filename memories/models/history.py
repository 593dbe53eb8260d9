"""Groups of rollouts, work sessions, spend and the audit log."""

from django.contrib.postgres.fields import ArrayField
from django.db import models

from memories.models.base import UNFINISHED, Authored, Job, Record
from memories.models.lessons import Memory
from memories.models.runs import Trajectory


class Matts(Job):
    """Several rollouts of one task. It accepts rollouts while `open`, then is queued to compare them."""

    OPEN = "open"

    class Mode(models.TextChoices):
        PARALLEL = "parallel"
        SEQUENTIAL = "sequential"

    status = models.TextField(default=OPEN)
    task = models.TextField()
    mode = models.TextField(choices=Mode)
    size = models.PositiveSmallIntegerField()
    domain = models.TextField(default="")
    best = models.ForeignKey(Trajectory, models.SET_NULL, null=True, related_name="+")

    class Meta:
        verbose_name = "MaTTS run"
        indexes = [models.Index(fields=["due_at"], condition=UNFINISHED, name="matts_queue")]


class Checkpoint(Authored):
    session_id = models.TextField()
    quality_score = models.FloatField()
    phase = models.TextField()
    project = models.TextField(default="")
    reason = models.TextField()
    memory = models.ForeignKey(Memory, models.SET_NULL, null=True, related_name="+")

    class Meta:
        indexes = [models.Index(fields=["bank", "session_id", "-created_at"], name="checkpoint_by_session")]


class LlmCall(Record):
    purpose = models.TextField()
    model = models.TextField()
    trajectory = models.ForeignKey(
        Trajectory, models.DO_NOTHING, null=True, db_constraint=False, related_name="llm_calls"
    )
    input_tokens = models.PositiveIntegerField(default=0)
    output_tokens = models.PositiveIntegerField(default=0)
    duration_ms = models.PositiveIntegerField(default=0)
    outage = models.TextField(default="", help_text="Why the server did not take the call.")
    paused_until = models.DateTimeField(null=True, help_text="While this is the last call, none follows.")

    class Meta:
        indexes = [
            models.Index(fields=["bank", "-created_at"], name="llm_call_by_time"),
            models.Index(fields=["-created_at"], name="llm_call_latest"),
        ]


class Event(Authored):
    """One line of the audit log. It holds ids and numbers, never users' text, so erasures can leave it."""

    action = models.TextField()
    target_id = models.UUIDField(null=True)
    details = models.JSONField(default=dict)

    class Meta:
        indexes = [
            models.Index(fields=["bank", "-created_at"], name="event_by_time"),
            models.Index(fields=["bank", "action", "-created_at"], name="event_by_action"),
            models.Index(fields=["bank", "author", "-created_at"], name="event_by_author"),
            models.Index(
                fields=["target_id"], condition=models.Q(action="receipt.reported"), name="event_of_receipt"
            ),
        ]


class Label(Record):
    """What the audit log calls a row that is gone. Its `id` and `created_at` are that row's.

    It is users' text, so erasure, retention and redaction reach it, and an export leaves it out.
    """

    text = models.TextField()
    is_lesson = models.BooleanField(default=False, help_text="Otherwise it quotes a run, and expires as one.")
    subjects = ArrayField(
        models.TextField(), default=list, help_text="Hashes of the customers and runs that it may quote."
    )
