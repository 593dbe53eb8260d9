"""What goes with failure in each domain. See memories.failures."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

from memories.models.base import UNFINISHED, Job
from memories.models.lessons import Memory
from memories.models.runs import Trajectory
from memories.rules.failures import Fact
from memories.rules.failures.wording import describe

# Patterns, and the figures that compare runs, are of this many of the latest. Their cost then has a bound.
LATEST_RUNS = 5000


class Mining(Job):
    """The search for one domain's patterns. It is queued again whenever the domain's runs change."""

    domain = models.TextField()
    stale = models.BooleanField(default=True, help_text="Runs have changed since it last read them.")
    unread = models.BooleanField(default=False, help_text="Some digested runs may have no Reading.")

    class Meta:
        verbose_name = "search for patterns"
        constraints = [models.UniqueConstraint(fields=["bank", "domain"], name="one_mining_a_domain")]
        indexes = [models.Index(fields=["due_at"], condition=UNFINISHED, name="mining_queue")]


class Pattern(Job):
    """A fact about runs that goes with failure. It is queued while it waits for the LLM's diagnosis."""

    class Basis(models.TextChoices):
        WITHIN = "within_tasks"
        ACROSS = "across_tasks"

    domain = models.TextField()
    kind = models.TextField()
    tool = models.TextField()
    name = models.TextField(default="")
    value = models.TextField(default="")

    found = models.BooleanField(default=True, help_text="The latest search found it.")
    basis = models.TextField(choices=Basis)
    difference = models.FloatField()
    low = models.FloatField()
    high = models.FloatField()

    memory = models.ForeignKey(Memory, models.SET_NULL, null=True, related_name="+")
    guarded_at = models.DateTimeField(null=True, help_text="When `memory`, its guardrail, was made.")
    runs_before = models.PositiveIntegerField(default=0)
    seen_before = models.PositiveIntegerField(default=0)
    runs_since = models.PositiveIntegerField(default=0)
    seen_since = models.PositiveIntegerField(default=0)

    diagnosis = models.JSONField(default=dict, help_text="The LLM's cause, and its wording of a guardrail.")
    diagnosed_from = ArrayField(models.UUIDField(), default=list, help_text="It goes with any of these runs.")

    class Meta:
        indexes = [
            models.Index(fields=["bank", "domain"], name="pattern_by_domain"),
            models.Index(fields=["due_at"], condition=UNFINISHED, name="pattern_queue"),
        ]

    @property
    def fact(self) -> Fact:
        return Fact._make((self.kind, self.tool, self.name, self.value))

    @property
    def text(self) -> str:
        return describe(self.fact)


# A pattern that its guardrail has driven out is no longer found, and that is what people want to see.
SHOWN = Q(found=True) | Q(memory__isnull=False)


class Sighting(models.Model):
    """One of its domain's latest runs that shows a pattern."""

    id = models.BigAutoField(primary_key=True)
    pattern = models.ForeignKey(Pattern, models.CASCADE, related_name="sightings", db_index=False)
    trajectory = models.ForeignKey(Trajectory, models.CASCADE, related_name="sightings")
    step = models.PositiveIntegerField(null=True, help_text="Null where a call is missing.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["pattern", "trajectory"], name="one_sighting_a_run")]
