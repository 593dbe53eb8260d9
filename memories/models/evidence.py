"""What was shown to agents, and how they then fared."""

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import F, Func, Q, Value
from django.db.models.functions import MD5, Cast, Coalesce, NullIf
from django.utils import timezone

from memories.models.base import Authored
from memories.models.lessons import Memory
from memories.models.runs import Result, Trajectory

ANSWERED = ~Q(memory_ids=[])
DESCRIBED = ~Q(description="", context="")
IN_LIFT = ~Q(arm="") & ~Q(outcome="")
DECIDED_IN_LIFT = IN_LIFT & ~Q(outcome="aborted")


def _hashed(text: F | Func) -> Cast:
    return Cast(MD5(text), models.UUIDField())


class Retrieval(Authored):
    """A receipt: the record of what one retrieval showed."""

    class Trigger(models.TextChoices):
        TASK = "task"
        ERROR = "error"

    class Arm(models.TextChoices):
        MEMORY = "memory"
        HOLDOUT = "holdout"

    # `bank` needs no index: the composite ones cover it, and each extra index slows every retrieval.
    bank = models.ForeignKey("memories.Bank", models.CASCADE, db_index=False)
    query = models.TextField()
    trigger = models.TextField(choices=Trigger, default=Trigger.TASK)
    domain = models.TextField(default="")
    agent = models.TextField(default="")
    task_id = models.TextField(default="")
    external_id = models.TextField(default="")
    subject = models.TextField(default="")
    memory_ids = ArrayField(models.UUIDField(), default=list)
    arm = models.TextField(choices=Arm, default="", help_text="Empty outside an experiment.")
    experiment = models.PositiveIntegerField(default=0)
    trajectory = models.ForeignKey(
        Trajectory, models.CASCADE, null=True, related_name="retrievals", db_index=False
    )
    outcome = models.TextField(choices=Result, default="", help_text="Its run's, or reported on it alone.")
    reported = models.BooleanField(default=False, help_text="Its outcome was reported before it had a run.")
    baseline = models.FloatField(null=True, help_text="Measured once, when it first credits a memory.")
    trial = models.GeneratedField(
        expression=Coalesce("trajectory", _hashed(NullIf("external_id", Value(""))), "id"),
        output_field=models.UUIDField(),
        db_persist=True,
        help_text="The same for all receipts of one run, whether or not that has arrived.",
    )
    task_hash = models.GeneratedField(
        expression=_hashed(F("task_id")),
        output_field=models.UUIDField(),
        db_persist=True,
        help_text="With the task id itself, an entry of receipt_by_task could pass the size limit.",
    )

    class Meta:
        indexes = [
            models.Index(fields=["bank", "-created_at"], include=["agent"], name="receipt_by_time"),
            models.Index(
                fields=["bank", "-created_at"], include=["agent"], condition=ANSWERED, name="receipt_answered"
            ),
            # A covering index for memories.outcomes.task_means, in its GROUP BY order.
            models.Index(
                fields=["bank", "experiment", "task_hash", "arm", "trial"],
                include=["outcome", "domain", "agent", "created_at"],
                condition=IN_LIFT,
                name="receipt_by_task",
            ),
            models.Index(fields=["bank", "domain", "-created_at"], name="receipt_by_domain"),
            models.Index(fields=["bank", "external_id"], condition=~Q(external_id=""), name="receipt_by_run"),
            models.Index(
                fields=["bank", "experiment", "-created_at"],
                condition=~Q(arm=""),
                name="receipt_by_experiment",
            ),
            models.Index(
                fields=["bank", "experiment"], condition=Q(outcome="aborted"), name="receipt_aborted"
            ),
            models.Index(fields=["bank", "subject"], condition=~Q(subject=""), name="receipt_by_subject"),
            models.Index(fields=["trajectory"], condition=Q(trajectory__isnull=False), name="receipt_of_run"),
            GinIndex(fields=["memory_ids"], name="receipt_by_memory"),
        ]


class TaskMean(models.Model):
    """A task's success rate over a whole experiment. Maintained by memories.outcomes.task_means."""

    bank = models.ForeignKey("memories.Bank", models.CASCADE, db_index=False)
    experiment = models.PositiveIntegerField()
    task_hash = models.UUIDField()
    arm = models.TextField(choices=Retrieval.Arm)
    first_domain = models.TextField()
    mean = models.FloatField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["bank", "experiment", "task_hash", "arm"], name="one_mean_a_task")
        ]


class Outcome(Authored):
    """One success or failure credited to one memory."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="outcomes", db_index=False)
    trajectory = models.ForeignKey(Trajectory, models.CASCADE, null=True, related_name="outcomes")
    retrieval = models.ForeignKey(Retrieval, models.CASCADE, null=True, related_name="outcomes")
    trial = models.TextField(help_text="Names the run, so that it counts once by whichever route it comes.")
    task = models.TextField(help_text="Outcomes with the same task together weigh at most 1.")
    success = models.BooleanField()
    impact = models.FloatField(default=1)
    verdict_confidence = models.FloatField(default=1)
    baseline = models.FloatField(help_text="The success rate that this outcome is measured against.")
    description = models.TextField(default="")
    context = models.TextField(default="")
    occurred_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trial", "memory"], name="one_outcome_a_run")]
        indexes = [
            models.Index(fields=["memory", "-occurred_at"], name="outcome_by_time"),
            models.Index(fields=["bank", "created_at"], condition=DESCRIBED, name="outcome_described"),
        ]


class Balance(models.Model):
    """The running totals that a memory's figures come from. See memories.outcomes.figures."""

    memory = models.OneToOneField(Memory, models.CASCADE, primary_key=True, related_name="+")
    cap = models.FloatField()
    totals = ArrayField(models.FloatField(), help_text="The fields of a rules.confidence.Totals.")


class TaskBalance(models.Model):
    """One task's part in a `Balance`. Its numbers are those of a rules.confidence.Sums."""

    id = models.UUIDField(primary_key=True, help_text="A hash of the memory's id and the outcomes' task.")
    memory = models.ForeignKey(Memory, models.CASCADE, related_name="+", db_index=False)
    weight = models.FloatField()
    won = models.FloatField()
    expected = models.FloatField()
    runs = models.IntegerField()
    uses = models.IntegerField()
    successes = models.IntegerField()

    class Meta:
        indexes = [models.Index(fields=["memory", "weight"], name="balance_by_weight")]
