"""Memories, where they came from, and how they changed."""

from typing import Self

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Left
from django.utils import timezone

from memories.models.base import Authored, Record, Rows
from memories.models.full_text import PIECES
from memories.models.runs import SourceTask, Trajectory

ACTIVE = Q(status="active")
EXAMPLE = Q(kind="example")
# Pruning spares what a person wrote, changed, pinned or approved.
PRUNABLE = ACTIVE & Q(pinned=False, approved=False, edited=False) & ~Q(origin="person")
TITLE_ORDER = Left("title", 40)
# The columns that the memory list filters and sorts by, included in an index for index-only scans.
LISTED = [
    "id",
    "created_at",
    "kind",
    "agent",
    "value",
    "confidence",
    "successes",
    "source_count",
    "last_used_at",
]


class Wording(models.Model):
    """The part of a memory that an edit changes and its history keeps."""

    class Kind(models.TextChoices):
        STRATEGY = "strategy"
        GUARDRAIL = "guardrail"
        REFLECTION = "reflection"
        EXAMPLE = "example"

    kind = models.TextField(choices=Kind, default=Kind.STRATEGY)
    title = models.TextField()
    description = models.TextField(default="")
    content = models.TextField()
    context = models.TextField(default="", help_text="When the lesson applies.")
    domain = models.TextField(default="")
    tags = ArrayField(models.TextField(), default=list)
    revision = models.PositiveIntegerField(default=1)

    class Meta:
        abstract = True


WORDING = ("kind", "title", "description", "content", "context", "domain", "tags")


class Memory(Wording, Authored):
    """A lesson or a worked example. They share a record, a status and a history."""

    class Status(models.TextChoices):
        PENDING = "pending"
        ACTIVE = "active"
        MERGED = "merged"
        RETIRED = "retired"

    class Origin(models.TextChoices):
        PERSON = "person"
        AGENT = "agent"
        LLM = "llm", "LLM"
        RULE = "rule"

    agent = models.TextField(default="")
    origin = models.TextField(choices=Origin)
    status = models.TextField(choices=Status, default=Status.ACTIVE)
    merged_into = models.ForeignKey("self", models.DO_NOTHING, null=True, related_name="duplicates")
    retired_reason = models.TextField(default="")
    hold_reason = models.TextField(default="", db_default="", help_text="Why it needs, or needed, approval.")
    pinned = models.BooleanField(default=False)
    always = models.BooleanField(default=False, db_default=False, help_text="It is a standing rule.")
    approved = models.BooleanField(default=False, help_text="A person approved it, or chose it in a review.")
    edited = models.BooleanField(default=False, help_text="A person changed it, so rules leave its text.")
    examined = models.BooleanField(default=False, help_text="Consolidation has seen its present text.")
    deferred = models.BooleanField(
        default=False, db_default=False, help_text="It is to be examined again once it is out of review."
    )
    served = models.BooleanField(default=False, help_text="Pruning has found a receipt that showed it.")
    updated_at = models.DateTimeField(default=timezone.now)
    supported_at = models.DateTimeField(default=timezone.now, help_text="Recency counts from here.")

    digest = models.TextField(help_text="Of its signature if it has one, else of its text.")
    signature = models.TextField(default="", help_text="What a rule-made lesson is about.")
    error = models.TextField(default="", help_text="The masked tool error that a rule-made lesson is about.")
    evidence = models.TextField(default="", help_text="A rule-made lesson's counts, served after its text.")

    # An example's `title` is its run's request, and its `content` the steps. See memories.lessons.examples.
    trajectory = models.ForeignKey(
        Trajectory, models.CASCADE, null=True, related_name="examples", db_index=False
    )
    source_task = models.ForeignKey(
        SourceTask, models.CASCADE, null=True, related_name="examples", db_index=False
    )
    masked = models.JSONField(null=True, help_text="An example as a rules.examples.Masked.")

    # Derived from sources and outcomes by memories.outcomes.figures.
    source_count = models.PositiveIntegerField(default=0)
    confidence = models.FloatField(default=0.5)
    effectiveness = models.FloatField(default=0.5)
    effectiveness_low = models.FloatField(default=0.025)
    effectiveness_high = models.FloatField(default=0.975)
    successes = models.PositiveIntegerField(default=0)
    failures = models.PositiveIntegerField(default=0)
    harmful = models.BooleanField(default=False)
    value = models.FloatField(default=0.35)
    last_used_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["bank", "domain", "digest"], name="one_memory_a_text"),
            models.CheckConstraint(
                condition=Q(status="merged", merged_into__isnull=False) & ~Q(merged_into=F("id"))
                | ~Q(status="merged") & Q(merged_into=None),
                name="merged_points_at_another",
            ),
            models.UniqueConstraint(
                fields=["trajectory"], condition=Q(trajectory__isnull=False), name="one_example_a_run"
            ),
            models.CheckConstraint(
                condition=~ACTIVE | Q(hold_reason="") | Q(approved=True), name="held_until_approved"
            ),
        ]
        indexes = [
            models.Index(
                fields=["bank", "status", "-value", "-source_count", "id"],
                condition=~EXAMPLE,
                name="memory_by_value",
            ),
            models.Index(
                fields=["bank", "-value", "-source_count", "id"],
                condition=ACTIVE & Q(successes__gt=0),
                name="memory_with_successes",
            ),
            models.Index("bank", "status", TITLE_ORDER, condition=~EXAMPLE, name="memory_by_title"),
            GinIndex(PIECES, name="memory_by_words"),
            models.Index(fields=["bank", "-created_at"], condition=~EXAMPLE, name="memory_by_time"),
            models.Index(fields=["bank", "status", "-created_at"], condition=EXAMPLE, name="example_by_time"),
            models.Index(
                fields=["source_task"], condition=Q(source_task__isnull=False), name="example_by_task"
            ),
            models.Index(fields=["bank", "domain"], condition=ACTIVE & Q(always=True), name="memory_always"),
            models.Index(
                fields=["bank", "domain"],
                opclasses=["uuid_ops", "text_pattern_ops"],
                condition=ACTIVE & ~EXAMPLE,
                name="memory_by_domain",
            ),
            models.Index(
                fields=["bank", "created_at"], condition=ACTIVE & Q(examined=False), name="memory_to_examine"
            ),
            models.Index(fields=["bank"], condition=ACTIVE & Q(failures__gt=0), name="memory_with_failures"),
            models.Index(
                fields=["bank", "domain", "created_at"],
                condition=PRUNABLE & Q(source_count__lte=1, served=False),
                name="memory_never_served",
            ),
            models.Index(fields=["bank", "agent"], condition=ACTIVE & ~Q(agent=""), name="memory_by_agent"),
            models.Index(fields=["bank"], condition=ACTIVE & Q(harmful=True), name="memory_harmful"),
            models.Index(fields=["bank"], condition=ACTIVE & Q(pinned=True), name="memory_pinned"),
            models.Index(fields=["bank"], condition=ACTIVE & Q(deferred=True), name="memory_deferred"),
            models.Index(
                fields=["bank", "status", "domain"], include=LISTED, condition=~EXAMPLE, name="memory_counts"
            ),
            models.Index(fields=["bank", "error"], condition=~Q(error=""), name="memory_by_error"),
            models.Index(
                fields=["bank", "signature"], condition=~Q(signature=""), name="memory_by_signature"
            ),
        ]

    @classmethod
    def of(cls, bank: models.Model) -> Rows[Self]:
        """The bank's lessons. Examples quote their runs, so whatever reads those must ask for them."""
        return cls.everything_in(bank).filter(~EXAMPLE)

    @classmethod
    def examples_of(cls, bank: models.Model) -> Rows[Self]:
        return cls.everything_in(bank).filter(EXAMPLE)

    @classmethod
    def everything_in(cls, bank: models.Model) -> Rows[Self]:
        return super().of(bank)

    @property
    def is_example(self) -> bool:
        return self.kind == self.Kind.EXAMPLE

    @property
    def usage_count(self) -> int:
        return self.successes + self.failures

    @property
    def vouched_for(self) -> bool:
        return self.pinned or self.approved

    @property
    def curated(self) -> bool:
        """Whether a person pinned, approved or edited it. Rules then leave its text alone."""
        return self.vouched_for or self.edited


class Revision(Wording, Authored):
    """One entry in a memory's history, with the wording as it stood afterwards."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="history")
    action = models.TextField()
    note = models.TextField(default="")


class Source(Authored):
    """What supports a memory: a run, or whoever wrote it down."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="sources", db_index=False)
    trajectory = models.ForeignKey(Trajectory, models.CASCADE, null=True, related_name="sources")
    source_task = models.ForeignKey(
        SourceTask, models.SET_NULL, null=True, related_name="sources", db_index=False
    )
    steps = models.JSONField(default=list)
    shared = models.BooleanField(default=False, help_text="Drawn from several runs at once, not this alone.")
    withdrawn = models.BooleanField(
        default=False, help_text="The run no longer supports it. Kept so that deleting the run finds it."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["memory", "trajectory"], name="one_source_a_run")]
        indexes = [
            models.Index(fields=["source_task", "-created_at"], name="source_by_task"),
            models.Index(fields=["memory", "-created_at"], name="source_by_time"),
        ]


class Link(Authored):
    class Kind(models.TextChoices):
        ENTAILS = "entails"
        REFINES = "refines"
        CONTRADICTS = "contradicts"
        DERIVED_FROM = "derived_from"
        USES = "uses"
        APPLIES = "applies"

    source = models.ForeignKey(Memory, models.CASCADE, related_name="links_out", db_index=False)
    target = models.ForeignKey(Memory, models.CASCADE, related_name="links_in")
    kind = models.TextField(choices=Kind)
    confidence = models.FloatField(default=1)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["source", "target", "kind"], name="one_link_of_a_kind"),
            models.CheckConstraint(condition=~Q(source=F("target")), name="link_joins_two"),
        ]


class Filing(Record):
    """That a lesson stands in a set of files, such as a folder in git. See memories.transfer.syncing."""

    collection = models.TextField(help_text="The name of the folder or file.")
    lesson_key = models.TextField()
    memory = models.ForeignKey(
        Memory,
        models.SET_NULL,
        null=True,
        related_name="filings",
        help_text="Null once it went with its runs.",
    )
    marks = ArrayField(
        models.TextField(), help_text="Digests of the fields, as last imported or exported since."
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["bank", "lesson_key", "collection"], name="one_filing_a_key")
        ]
