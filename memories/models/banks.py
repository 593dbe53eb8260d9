"""Tenants, and who may enter them."""

import hmac
import json
import secrets
import uuid
from functools import lru_cache

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.functional import cached_property

from memories.errors import Unavailable
from memories.models.bank_settings import BankSettings
from memories.models.base import Record

RELEASE = "0.2"


def new_salt() -> str:
    return secrets.token_hex(16)


@lru_cache(maxsize=256)
def _parsed(overrides: str) -> BankSettings:
    """Parse a bank's settings. The result is cached and shared, so treat it as read-only."""
    return BankSettings.model_validate_json(overrides)


class Bank(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.TextField(unique=True)
    overrides = models.JSONField(default=dict, help_text="The settings that were changed from the defaults.")
    salt = models.TextField(default=new_salt, help_text="Keys the hashes of subjects and holdout arms.")
    experiment = models.PositiveIntegerField(default=0, help_text="Goes up when the holdout rate changes.")
    release = models.TextField(
        default=RELEASE,
        db_default="0.1",
        help_text="Whose rules its rows meet. See memories.lessons.upgrade.",
    )
    is_restoring = models.BooleanField(default=False, db_default=False)
    is_demo = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["id"], condition=models.Q(is_restoring=True), name="bank_restoring")]

    @cached_property
    def settings(self) -> BankSettings:
        return _parsed(json.dumps(self.overrides))

    def require_whole(self) -> None:
        if self.is_restoring:
            raise Unavailable("This bank is being restored from an export. Try again shortly.")

    def hash_subject(self, subject_id: str) -> str:
        return hmac.digest(self.salt.encode(), subject_id.encode(), "sha256").hex() if subject_id else ""


class ApiKey(Record):
    class Role(models.TextChoices):
        READ = "read"
        AGENT = "agent"
        ADMIN = "admin"

    name = models.TextField(default="")
    role = models.TextField(choices=Role)
    prefix = models.TextField(help_text="The start of the key, by which people tell keys apart.")
    digest = models.TextField(unique=True)
    expires_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = "key"

    @property
    def state(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= timezone.now() else "active"

    @property
    def label(self) -> str:
        return f"key {self.name} ({self.prefix})" if self.name else f"key {self.prefix}"


class Member(Record):
    class Role(models.TextChoices):
        VIEWER = "viewer"
        REVIEWER = "reviewer"
        ADMIN = "admin"

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.TextField(choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bank", "user"], name="one_role_in_a_bank")]


class SignInLink(models.Model):
    digest = models.TextField(primary_key=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()
    inviter = models.TextField(default="", db_default="", help_text="The admin who made it, and so holds it.")


class Submission(models.Model):
    """A form that was sent, with its answer. See reasoningbank.web.once."""

    digest = models.TextField(primary_key=True)
    sent_at = models.DateTimeField(default=timezone.now, db_index=True)
    answer = models.BinaryField(null=True, help_text="Encrypted. Null until it is known, and empty once old.")


class Identity(models.Model):
    """Who a person is to an OpenID Connect provider."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="identity")
    issuer = models.TextField()
    subject = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_account_an_identity")]


class Channel(Record):
    """Where a bank's alerts go. Only the operator sets or sees the address, which may hold a secret."""

    url = models.TextField()
    told = models.JSONField(default=dict, help_text="For each alert that it was sent, how recent that was.")
    due_at = models.DateTimeField(default=timezone.now, help_text="Nothing is sent before this.")
    error = models.TextField(default="", help_text="Why the last message was not delivered.")
