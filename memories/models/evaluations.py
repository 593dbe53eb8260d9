"""Paired trials of memory on a user's own tasks. Nothing is learned from them."""

from django.db import models
from django.db.models import Q

from memories.models.base import Authored


class Evaluation(Authored):
    name = models.TextField(default="")
    domain = models.TextField(default="")
    agent = models.TextField(default="")
    planned = models.PositiveIntegerField(help_text="How many tasks it is to have.")

    class Meta:
        indexes = [models.Index(fields=["bank", "-created_at"], name="evaluation_by_time")]


class Trial(Authored):
    """One task, tried once with memory and once without. An attempt holds `success` and its measures."""

    evaluation = models.ForeignKey(Evaluation, models.CASCADE, related_name="trials", db_index=False)
    task_id = models.TextField()
    task = models.TextField()
    group = models.TextField(default="", help_text="Trials that share one count as one task.")
    subject = models.TextField(default="")
    with_memory = models.JSONField()
    without_memory = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["evaluation", "task_id"], name="one_trial_a_task")]
        indexes = [
            models.Index(fields=["bank", "subject"], condition=~Q(subject=""), name="trial_by_subject")
        ]
