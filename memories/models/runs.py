"""Agents' runs, and what was concluded about each."""

from itertools import chain
from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVectorField
from django.db import models
from django.db.models import F, Q
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.functional import cached_property

from memories.models.base import UNFINISHED, Authored, Job, Record
from memories.transcript import Transcript


class Result(models.TextChoices):
    SUCCESS = "success"
    FAILURE = "failure"
    UNKNOWN = "unknown"
    ABORTED = "aborted"  # set by the caller, never by a judge


class Judge(models.TextChoices):
    """Who gave a verdict, from the least trusted to the most."""

    HEURISTIC = "heuristic"
    LLM = "llm", "LLM"
    REPORTED = "reported"
    HUMAN = "human"


# Runs whose verdict may credit a memory or enter a success rate. A heuristic one only steers distilling.
DECIDED = Q(outcome__in=["success", "failure"], verdict_source__in=["llm", "reported", "human"])
HAZARDOUS = Q(details__has_key="hazard")
TOKENS = Coalesce(
    F("input_tokens") + F("output_tokens"),
    "input_tokens",
    "output_tokens",
    output_field=models.BigIntegerField(),
)


class SourceTask(Record):
    """A distinct task text. Stored once, since many equal vectors break an HNSW index."""

    domain = models.TextField(default="")
    text = models.TextField()
    digest = models.TextField()
    runs = models.PositiveIntegerField(default=0)
    errors = models.JSONField(default=dict, help_text="For each error signature, the runs that met it.")
    warned = models.JSONField(default=dict, help_text="For each, the runs that were warned and avoided it.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bank", "domain", "digest"], name="one_row_a_task")]
        indexes = [
            models.Index(
                fields=["bank", "domain"], opclasses=["uuid_ops", "text_pattern_ops"], name="task_by_domain"
            )
        ]


class Trajectory(Job):
    class Stage(models.TextChoices):
        SCREEN = "screen"
        JUDGE = "judge"
        DISTILL = "distill"

    bank = models.ForeignKey("memories.Bank", models.CASCADE, db_index=False)  # other indexes start with it
    stage = models.TextField(choices=Stage, default=Stage.SCREEN)
    bulk = models.BooleanField(default=False, help_text="Imported or relearned: live runs go first.")

    external_id = models.TextField(default="")
    digest = models.TextField(help_text="Of all that was sent, to tell a repeat from a replacement.")
    task = models.TextField()
    task_id = models.TextField(default="")
    source_task = models.ForeignKey(
        SourceTask, models.SET_NULL, null=True, related_name="trajectories", db_index=False
    )
    subject = models.TextField(default="", help_text="A keyed hash of the subject_id.")
    domain = models.TextField(default="")
    agent = models.TextField(default="")
    model = models.TextField(default="", db_default="")
    version = models.TextField(default="", db_default="", help_text="The release of the agent or its prompt.")
    refs = ArrayField(models.TextField(), default=list, db_default=[], help_text="Commits, tickets and such.")
    matts = models.ForeignKey("memories.Matts", models.SET_NULL, null=True, related_name="rollouts")
    started_at = models.DateTimeField(default=timezone.now)
    duration_ms = models.PositiveBigIntegerField(null=True)

    input_tokens = models.PositiveBigIntegerField(null=True)
    output_tokens = models.PositiveBigIntegerField(null=True)
    cost = models.FloatField(null=True)

    step_count = models.PositiveIntegerField(default=0)
    tool_calls = models.PositiveIntegerField(default=0)
    tool_results = models.PositiveIntegerField(default=0)
    tool_errors = models.PositiveIntegerField(default=0)

    # Copied from the winning row of `verdicts` by memories.runs.verdicts.
    outcome = models.TextField(choices=Result, default="")
    verdict_source = models.TextField(choices=Judge, default="")
    verdict_confidence = models.FloatField(default=0)
    verdict_reasoning = models.TextField(default="")
    feedback = models.TextField(default="")
    solution = models.TextField(default="", db_default="")

    aided = models.BooleanField(default=False, help_text="One of its receipts showed a memory.")
    note = models.TextField(default="", help_text="Why the run taught nothing.")
    expired = models.BooleanField(default=False, db_default=False, help_text="Retention took its text.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["bank", "external_id"], condition=~Q(external_id=""), name="one_run_an_external_id"
            )
        ]
        indexes = [
            models.Index(fields=["stage", "bank", "bulk", "due_at"], condition=UNFINISHED, name="run_queue"),
            models.Index(fields=["bank", "status"], condition=~Q(status="done"), name="run_not_done"),
            models.Index(
                fields=["bank", "-started_at", "id"],
                include=["domain", "agent", "outcome", "verdict_source", "aided", "expired", "created_at"],
                name="run_by_time",
            ),
            models.Index(
                fields=["bank", "agent", "-started_at", "id"],
                include=["domain", "outcome", "verdict_source", "aided"],
                name="run_by_agent",
            ),
            models.Index(fields=["bank", "domain", "-started_at"], name="run_by_domain"),
            models.Index(fields=["bank", "-started_at", "id"], condition=~DECIDED, name="run_undecided"),
            models.Index(fields=["bank", "created_at"], include=["started_at"], name="run_by_arrival"),
            models.Index(fields=["bank", "finished_at"], condition=Q(status="done"), name="run_by_finish"),
            models.Index(
                fields=["bank", "domain", "-created_at"],
                include=["outcome", "tool_errors"],
                condition=DECIDED,
                name="run_for_baselines",
            ),
            models.Index(
                fields=["source_task", "-started_at"],
                condition=Q(source_task__isnull=False),
                name="run_by_request",
            ),
            models.Index(fields=["bank", "subject"], condition=~Q(subject=""), name="run_by_subject"),
            models.Index(
                fields=["bank", "task_id", "-started_at"], condition=~Q(task_id=""), name="run_by_task"
            ),
            models.Index(
                fields=["bank", "model", "-started_at"],
                include=["id"],
                condition=~Q(model=""),
                name="run_by_model",
            ),
            models.Index(
                fields=["bank", "version", "-started_at"],
                include=["id"],
                condition=~Q(version=""),
                name="run_by_version",
            ),
            GinIndex(fields=["refs"], condition=~Q(refs=[]), name="run_by_ref"),
        ]

    @property
    def decided(self) -> bool:
        return self.outcome in (Result.SUCCESS, Result.FAILURE) and self.verdict_source != Judge.HEURISTIC

    @property
    def labelled(self) -> bool:
        """Whether the caller or a person has said how it ended."""
        return self.verdict_source in (Judge.REPORTED, Judge.HUMAN)

    @property
    def aborted(self) -> bool:
        """Whether the run ended for a reason outside its task. It then has no verdict and teaches nothing."""
        return self.outcome == Result.ABORTED

    @property
    def tokens(self) -> int | None:
        counts = [count for count in (self.input_tokens, self.output_tokens) if count is not None]
        return sum(counts) if counts else None

    @property
    def same_task(self) -> Q:
        """A filter on its bank's runs. Runs with no `task_id` are of one task if they were asked the same."""
        if self.task_id:
            return Q(domain=self.domain, task_id=self.task_id)
        return Q(source_task=self.source_task_id, task_id="") if self.source_task_id else Q(id=self.id)


class Recording(models.Model):
    """The bulky part of a run, kept apart so that lists and figures never read it."""

    trajectory = models.OneToOneField(Trajectory, models.CASCADE, primary_key=True, related_name="recording")
    data = models.JSONField()
    metadata = models.JSONField(default=dict)
    feedback = models.TextField(default="")
    solution = models.TextField(default="", db_default="")
    lessons = models.JSONField(default=list, help_text="Those that the agent sent with the run.")
    insights = models.JSONField(default=list)
    features = models.JSONField(default=dict, help_text="What the heuristic judge is fitted on.")

    is_continued = models.BooleanField(default=False, db_default=False, help_text="`data` is only its start.")

    @cached_property
    def transcript(self) -> Transcript:
        return Transcript.model_validate(self.whole())

    def whole(self) -> dict[str, Any]:
        """`data` with its continuations. One query reads both, since they may be joined at any time."""
        if not self.is_continued:
            return dict(self.data)
        later = ArraySubquery(Continuation.objects.filter(recording=self.pk).order_by("id").values("steps"))
        parts = Recording.objects.filter(pk=self.pk).values_list("data", later)
        data, more = parts.first() or (self.data, [])
        return {**data, "steps": [*data["steps"], *chain(*more)]}


class Continuation(models.Model):
    """The new steps of a conversation that was sent again. See memories.runs.continuations."""

    id = models.BigAutoField(primary_key=True)
    recording = models.ForeignKey(Recording, models.CASCADE, related_name="continuations")
    steps = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)


class Reading(models.Model):
    """What search and mining need of a run's text. It is made again from that, and never exported."""

    trajectory = models.OneToOneField(Trajectory, models.CASCADE, primary_key=True, related_name="reading")
    words = SearchVectorField(help_text="See memories.rules.search.")
    facts = models.JSONField(help_text="Each is the fields of a rules.failures.Fact, and then its step.")

    class Meta:
        indexes = [GinIndex(fields=["words"], name="run_by_words")]


class Verdict(Authored):
    """One opinion on a run. Until the run arrives, it waits under the caller's `external_id`.

    One on a `ref` waits for good, and each run with that ref has a copy.
    """

    trajectory = models.ForeignKey(Trajectory, models.CASCADE, null=True, related_name="verdicts")
    external_id = models.TextField(default="")
    ref = models.TextField(default="", db_default="")
    outcome = models.TextField(choices=Result)
    source = models.TextField(choices=Judge)
    confidence = models.FloatField(default=1)
    reasoning = models.TextField(default="")
    feedback = models.TextField(default="")
    solution = models.TextField(default="", db_default="")
    sent_apart = models.BooleanField(default=False, help_text="It outlives a replacement of the run.")

    # These are for an LLM's verdict. See memories.outcomes.judges.
    model = models.TextField(default="", db_default="")
    truth = models.TextField(
        choices=Result, default="", db_default="", help_text="The run's reported or human outcome."
    )
    standing = models.TextField(default="", db_default="", help_text="Its model's, when it was last weighed.")

    class Meta:
        indexes = [
            models.Index(fields=["bank", "external_id"], condition=Q(trajectory=None), name="early_verdict"),
            models.Index(fields=["bank", "ref"], condition=Q(trajectory=None), name="verdict_on_ref"),
            models.Index(
                fields=["bank", "created_at"],
                condition=Q(source__in=["reported", "human"]),
                name="label_by_time",
            ),
            models.Index(
                fields=["bank", "model", "truth", "-created_at"],
                condition=~Q(truth=""),
                name="verdict_on_record",
            ),
            models.Index(
                fields=["bank", "model", "standing"],
                condition=Q(source="llm", truth=""),
                name="verdict_to_weigh",
            ),
        ]


class Finding(Record):
    """A tool error or a tool sequence in one run. Rule-made lessons are composed from these."""

    trajectory = models.ForeignKey(Trajectory, models.CASCADE, related_name="findings", db_index=False)
    domain = models.TextField()
    kind = models.TextField()
    signature = models.TextField()
    variant = models.TextField(default="", help_text="What got past the error, if anything did.")
    steps = models.JSONField(default=list)
    details = models.JSONField(default=dict)
    echo = models.BooleanField(default=False, help_text="The run had been shown this very lesson.")
    source_task = models.ForeignKey(
        SourceTask,
        models.SET_NULL,
        null=True,
        related_name="findings",
        db_index=False,
        help_text="The request that it arose under, if that is not the run's first.",
    )

    # Filled in by a trigger, for memories.models.tallies.
    fix = models.UUIDField(null=True, help_text="A hash of its signature and variant. An echo has none.")
    run_task = models.UUIDField(null=True)
    run_outcome = models.TextField(null=True)  # noqa: DJ001
    run_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trajectory", "signature"], name="one_finding_a_run")]
        indexes = [
            models.Index(fields=["bank", "domain", "signature", "-run_at"], name="finding_by_signature"),
            models.Index(fields=["fix", "run_at"], name="finding_by_fix"),
            models.Index(fields=["fix", "run_task"], name="finding_by_task"),
            models.Index("fix", KT("details__hazard"), condition=HAZARDOUS, name="finding_by_hazard"),
            models.Index(
                fields=["source_task", "-created_at"],
                condition=Q(source_task__isnull=False),
                name="finding_by_request",
            ),
        ]


class Word(models.Model):
    """A run that has a word, kept for a few runs of different owners. See memories.lessons.shared_words."""

    id = models.BigAutoField(primary_key=True)
    trajectory = models.ForeignKey(Trajectory, models.CASCADE, related_name="words")
    word = models.BigIntegerField(help_text="A hash of the bank's id and the word.")
    owner = models.BigIntegerField(help_text="A hash of the run's subject, or else of its task.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["word", "owner"], name="one_word_an_owner")]


class FittedJudge(Record):
    """What the heuristic judge has learned about one domain. `model` is null while it has no labels."""

    domain = models.TextField()
    labels = models.PositiveIntegerField(help_text="How many labelled runs the domain had at the fit.")
    model = models.JSONField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bank", "domain"], name="one_judge_a_domain")]
