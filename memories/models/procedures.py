"""Work on a whole bank that takes many transactions. See memories.db.procedures."""

from django.db import models
from django.db.models import Q

from memories.models.base import UNFINISHED, Job


class Procedure(Job):
    class Kind(models.TextChoices):
        ERASURE = "erasure"
        WITHDRAWAL = "withdrawal"
        RESTORE = "restore"

    kind = models.TextField(choices=Kind)
    target = models.TextField(help_text="The subject's hash, the key or the export. It goes at the end.")
    notes = models.JSONField(default=dict, help_text="What later steps must know. They go at the end, too.")
    phase = models.PositiveSmallIntegerField(default=0)
    cursor = models.TextField(default="", help_text="How far the phase has come.")
    result = models.JSONField(default=dict, help_text="What its caller is told.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["bank", "kind", "target"], condition=~Q(target=""), name="one_procedure_a_target"
            )
        ]
        indexes = [models.Index(fields=["due_at"], condition=UNFINISHED, name="procedure_queue")]

    def add(self, **counts: int) -> None:
        self.result |= {name: self.result.get(name, 0) + count for name, count in counts.items()}


class Parcel(models.Model):
    """Some rows of an export that is being restored, validated and redacted."""

    id = models.BigAutoField(primary_key=True)
    procedure = models.ForeignKey(Procedure, models.CASCADE, related_name="parcels")
    table = models.TextField()
    rows = models.TextField(help_text="JSON.")
    is_whole = models.BooleanField(help_text="No row up to here points at a later one.")
