import uuid
from typing import ClassVar, Self, TypeVar

from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.db import models
from django.utils import timezone

from memories.errors import NotFound

M = TypeVar("M", bound=models.Model)


class Rows(models.QuerySet[M]):
    def find(self, row_id: uuid.UUID | str) -> M:
        """Get a row or raise NotFound. Call it on `Model.of(bank)`, so that other banks' rows are hidden."""
        try:
            return self.get(pk=row_id)
        except (ObjectDoesNotExist, ValidationError):
            raise NotFound(f"This bank has no {self.model._meta.verbose_name} with that id.") from None


class Record(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bank = models.ForeignKey("memories.Bank", models.CASCADE)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True

    @classmethod
    def of(cls, bank: models.Model) -> Rows[Self]:
        return Rows(cls).filter(bank=bank)


class Authored(Record):
    """A row that knows who wrote it, so that all of one key's writing can be withdrawn."""

    author = models.TextField(default="")
    key = models.ForeignKey("memories.ApiKey", models.SET_NULL, null=True, related_name="+")

    class Meta:
        abstract = True


class Status(models.TextChoices):
    QUEUED = "queued"
    PROCESSING = "processing"
    DONE = "done"
    FAILED = "failed"


UNFINISHED = models.Q(status__in=["queued", "processing"])


class Job(Authored):
    """A row that a worker has to process. See memories.db.jobs."""

    status = models.TextField(choices=Status, default=Status.QUEUED)
    due_at = models.DateTimeField(default=timezone.now, help_text="When it may start, or its lease ends.")
    lease = models.UUIDField(null=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    error = models.TextField(default="", help_text="Why it failed, or what it waits for.")
    finished_at = models.DateTimeField(null=True)

    objects: ClassVar[models.Manager[Self]] = models.Manager()

    class Meta:
        abstract = True
