"""Consolidation runs, and the pairs that they leave for a person."""

from typing import Self

from django.db import models
from django.db.models import Q
from django.db.models.functions import Greatest, Least

from memories.models.banks import Bank
from memories.models.base import UNFINISHED, Job, Record, Rows
from memories.models.lessons import Memory


class Consolidation(Job):
    class Trigger(models.TextChoices):
        DEMAND = "demand"
        GROWTH = "growth"
        DAILY = "daily"
        JUDGE = "judge"  # an LLM judge's standing has changed

    trigger = models.TextField(choices=Trigger)
    memories_examined = models.PositiveIntegerField(default=0)
    duplicates_merged = models.PositiveIntegerField(default=0)
    contradictions_found = models.PositiveIntegerField(default=0)
    links_made = models.PositiveIntegerField(default=0)
    memories_pruned = models.PositiveIntegerField(default=0)
    memories_synthesized = models.PositiveIntegerField(default=0)
    duration_ms = models.PositiveBigIntegerField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["bank", "created_at"], condition=UNFINISHED, name="consolidation_queue"),
            models.Index(fields=["bank", "-created_at"], name="consolidation_by_time"),
        ]


class Contradiction(Record):
    class Status(models.TextChoices):
        OPEN = "open"
        RESOLVED = "resolved"

    class Decision(models.TextChoices):
        KEEP_A = "keep_a", "Keep A"
        KEEP_B = "keep_b", "Keep B"
        KEEP_BOTH = "keep_both", "Keep both"
        MERGE = "merge", "Merge"
        RETIRE_BOTH = "retire_both", "Retire both"

    a = models.ForeignKey(Memory, models.CASCADE, related_name="contradictions_as_a")
    b = models.ForeignKey(Memory, models.CASCADE, related_name="contradictions_as_b")
    status = models.TextField(choices=Status, default=Status.OPEN)
    reason = models.TextField()
    score = models.FloatField()

    decision = models.TextField(choices=Decision, default="")
    note = models.TextField(default="")
    decided_by = models.TextField(default="")
    decided_at = models.DateTimeField(null=True)
    decided_texts = models.TextField(
        default="", help_text="A digest of both texts, as the decision left them."
    )
    exclusive = models.BooleanField(
        default=False, db_default=False, help_text="Both were kept with nothing to tell them apart."
    )
    merged = models.ForeignKey(Memory, models.SET_NULL, null=True, related_name="+")
    undo = models.JSONField(default=dict, help_text="The state of A and B before the decision.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                Least("a", "b"), Greatest("a", "b"), condition=Q(status="open"), name="one_open_review_a_pair"
            )
        ]
        indexes = [models.Index(fields=["bank", "status"], name="contradiction_by_status")]

    @classmethod
    def awaiting(cls, bank: Bank) -> Rows[Self]:
        """Open pairs whose memories are both active. A pair reappears if its retired memory is restored."""
        return cls.of(bank).filter(status="open", a__status="active", b__status="active")


class Distinction(Record):
    """A merge that a person undid: consolidation leaves this pair apart until a text changes."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="+")
    other = models.ForeignKey(Memory, models.CASCADE, related_name="+")
    texts = models.TextField()
