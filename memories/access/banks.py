"""Making, finding and configuring banks."""

import re
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from memories.access import audit
from memories.access.actors import Actor
from memories.access.members import create_user, grant, sign_in_path
from memories.db.locks import writing
from memories.errors import Conflict, Invalid, NotFound
from memories.models import Bank, Member
from memories.models.bank_settings import BankSettings
from memories.schemas.inputs import parse

DEFAULT_BANK = "default"
OWNER = "admin"


@transaction.atomic
def create_bank(name: str, *, by: Actor | None = None) -> Bank:
    """A new bank. The installation's first admin is an admin of it, so that somebody can open it."""
    if not re.fullmatch(r"\w[\w .-]{0,62}", name) or name != name.strip():
        raise Invalid("A bank's name is 1 to 63 letters, digits, spaces, dots, hyphens or underscores.")
    bank, created = Bank.objects.get_or_create(name=name)
    if not created:
        raise Conflict(f"A bank named {name} exists already.")
    actor = Actor(bank, "admin", by.name) if by else Actor.operator(bank)
    audit.record(actor, "bank.created", bank)
    if owner := _owner():
        grant(actor, user=owner, role=Member.Role.ADMIN)
    return bank


def find_bank(name: str) -> Bank:
    """Get a bank by name. The default bank is created on first use, so any command can run first."""
    if name == DEFAULT_BANK:
        return Bank.objects.get_or_create(name=name)[0]
    return existing_bank(name)


def existing_bank(name: str) -> Bank:
    if bank := Bank.objects.filter(name=name).first():
        return bank
    raise NotFound(f"There is no bank named {name}; `reasoningbank bank list` shows those there are.")


@transaction.atomic
def first_start() -> str | None:
    """Make the default bank and the first admin. Returns a sign-in path until that admin has a password."""
    default = find_bank(DEFAULT_BANK)
    if not _owner() and not User.objects.filter(username__iexact=OWNER).exists():
        user = create_user(Actor.operator(default), name=OWNER, role=Member.Role.ADMIN, password=None).user
        User.objects.filter(pk=user.pk).update(is_superuser=True)
        for bank in Bank.objects.exclude(pk=default.pk):
            grant(Actor.operator(bank), user=user, role=Member.Role.ADMIN)
    owner = _owner()
    return sign_in_path(owner) if owner and not owner.has_usable_password() else None


def configure(actor: Actor, changes: dict[str, Any]) -> Bank:
    """Change some settings. Nested ones, such as `weights`, are merged with their old values."""
    with writing(actor.bank):
        bank = Bank.objects.get(pk=actor.bank.pk)
        merged = dict(bank.overrides)
        for name, value in changes.items():
            old = merged.get(name)
            merged[name] = old | value if isinstance(old, dict) and isinstance(value, dict) else value
        chosen = parse(BankSettings, merged)
        bank.experiment += chosen.holdout_rate != bank.settings.holdout_rate
        bank.overrides, bank.settings = chosen.model_dump(exclude_unset=True), chosen
        bank.save(update_fields=["overrides", "experiment"])
        audit.record(actor, "bank.configured", bank, **chosen.model_dump(include=set(changes)))
    return bank


def _owner() -> User | None:
    return User.objects.filter(is_superuser=True, is_active=True).order_by("pk").first()
