"""OpenTelemetry spans, kept for a while so that a trace can be assembled again when more of it comes."""

from django.db import models

from memories.models.base import UNFINISHED, Job


class Trace(Job):
    """A job that assembles its spans into a run if `pending`, and otherwise expires them."""

    trace_id = models.TextField()
    run = models.ForeignKey("memories.Trajectory", models.CASCADE, null=True, related_name="traces")
    session = models.TextField(default="", db_default="", help_text="Traces that share it make one run.")
    has_content = models.BooleanField(default=False)
    has_root = models.BooleanField(default=False)
    pending = models.BooleanField(default=False, help_text="It has spans that its run does not reflect.")
    rounds = models.PositiveIntegerField(default=0, help_text="Assemblies so far, or since its root came.")
    cutoff = models.TextField(default="~", help_text="Spans from this rank on are not kept.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bank", "trace_id"], name="one_row_a_trace")]
        indexes = [
            models.Index(fields=["due_at"], condition=UNFINISHED, name="trace_queue"),
            models.Index(
                fields=["bank", "session"], condition=~models.Q(session=""), name="trace_by_session"
            ),
        ]


class Span(models.Model):
    id = models.BigAutoField(primary_key=True)
    trace = models.ForeignKey(Trace, models.CASCADE, related_name="spans", db_index=False)
    span_id = models.TextField()
    version = models.TextField()
    rank = models.TextField()
    size = models.PositiveIntegerField()
    # Not jsonb, which would reorder the keys of a call's arguments and rewrite its numbers.
    data = models.TextField(help_text="An Operation as JSON: redacted, and with its subject hashed.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trace", "span_id"], name="one_row_a_span")]
