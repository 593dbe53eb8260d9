"""Vectors, each with the name of the model that made it. memories.embedding.indexes indexes them."""

from django.db import models
from pgvector.django import HalfVectorField

from memories.models.lessons import Memory
from memories.models.runs import SourceTask
from memories.rules.relevance import DEFAULT_FLOOR


class Space(models.Model):
    """An embedding model's vector space. One is searched; a second exists only until a `reembed` ends."""

    id = models.TextField(primary_key=True, help_text="The `model` of its vectors.")
    embedder = models.TextField(help_text="As in REASONINGBANK_EMBEDDER.")
    base_url = models.TextField(default="")
    probe = models.JSONField(default=list, help_text="Its vector for a fixed text, to know it again by.")
    floor = models.FloatField(default=DEFAULT_FLOOR)
    multilingual = models.BooleanField(default=False)
    serving = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["serving"], condition=models.Q(serving=True), name="one_space_serves"
            )
        ]


class MemoryVector(models.Model):
    owner = models.ForeignKey(Memory, models.CASCADE, related_name="vectors", db_index=False)
    model = models.TextField()
    embedding = HalfVectorField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["owner", "model"], name="one_vector_a_memory")]


class TaskVector(models.Model):
    owner = models.ForeignKey(SourceTask, models.CASCADE, related_name="vectors", db_index=False)
    model = models.TextField()
    embedding = HalfVectorField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["owner", "model"], name="one_vector_a_task")]


class Term(models.Model):
    """A code, an identifier or a piece of unspaced text in a memory. See memories.rules.terms."""

    bank = models.ForeignKey("memories.Bank", models.CASCADE, db_index=False, db_constraint=False)
    memory = models.ForeignKey(Memory, models.CASCADE, related_name="terms")
    text = models.TextField(db_collation="C")

    class Meta:
        indexes = [models.Index(fields=["bank", "text"], include=["memory"], name="term_by_text")]
