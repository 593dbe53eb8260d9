"""Maps OIDC identities to accounts, by issuer and subject only, never by name or e-mail."""

import re
from collections.abc import Mapping
from itertools import chain, count
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection, transaction

from memories.access.actors import Actor
from memories.access.banks import OWNER, find_bank
from memories.access.members import grant
from memories.errors import Forbidden
from memories.models import Identity

NEWCOMER_LOCK = int.from_bytes(b"rbsignon")


@transaction.atomic
def account_for(claims: Mapping[str, Any]) -> User:
    """The account for a verified ID token's claims, created on first sign-in."""
    who = {"issuer": claims["iss"], "subject": str(claims["sub"])}
    with connection.cursor() as cursor:  # concurrent sign-ins must not duplicate an account or a name
        cursor.execute("SELECT pg_advisory_xact_lock(%s)", [NEWCOMER_LOCK])
    identity = Identity.objects.filter(**who).first() or Identity.objects.create(**who, user=_welcome(claims))
    if not identity.user.is_active:
        raise Forbidden("This account is disabled.")
    return identity.user


def _welcome(claims: Mapping[str, Any]) -> User:
    user = User.objects.create_user(_free_name(_wanted_name(claims)))
    if settings.OIDC_BANK:
        grant(
            Actor.system(find_bank(settings.OIDC_BANK), "single sign-on"), user=user, role=settings.OIDC_ROLE
        )
    return user


def _wanted_name(claims: Mapping[str, Any]) -> str:
    """Pick a username. Admins grant roles by name, so only a verified e-mail may look like an e-mail."""
    email = str(claims.get("email"))
    if claims.get("email_verified") is True and re.fullmatch(r"[\w.+-]{1,64}@[\w.-]{1,75}", email, re.ASCII):
        return email
    name = str(claims.get("preferred_username") or "").partition("@")[0]
    return re.sub(r"[^\w.+-]", "", name, flags=re.ASCII)[:64] or "user"


def _free_name(wanted: str) -> str:
    similar = User.objects.filter(username__istartswith=wanted).values_list("username", flat=True)
    taken = {OWNER, *map(str.lower, similar)}
    names = chain([wanted], (f"{wanted}-{number}" for number in count(2)))
    return next(name for name in names if name.lower() not in taken)
