"""API keys. Only a hash is stored: a key has 256 random bits, so a fast hash is enough."""

import hashlib
import secrets
from datetime import datetime
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS
from django.utils import timezone

from memories.access import audit
from memories.access.actors import Actor
from memories.db.sql import columns, fetch
from memories.errors import Unauthorized
from memories.models import ApiKey, Bank

# This query is never cached, so that a revocation or a new setting applies at once.
_KEY_AND_BANK = f"""
    SELECT {columns(ApiKey, "k")}, {columns(Bank, "b")}
    FROM memories_apikey k JOIN memories_bank b ON b.id = k.bank_id WHERE k.digest = %(digest)s
"""


def hash_token(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def create_key(
    actor: Actor, *, role: str, name: str = "", expires_at: datetime | None = None
) -> tuple[ApiKey, str]:
    """Return the new row and the plaintext key, which is not stored."""
    token = f"rb_{secrets.token_urlsafe(32)}"
    key = ApiKey.objects.create(
        bank=actor.bank,
        role=role,
        name=name,
        prefix=token[:9],
        digest=hash_token(token),
        expires_at=expires_at,
    )
    audit.record(actor, "key.created", key, role=role)
    return key, token


def revoke_key(actor: Actor, key_id: UUID | str) -> ApiKey:
    key = ApiKey.of(actor.bank).find(key_id)
    if not key.revoked_at:
        key.revoked_at = timezone.now()
        key.save(update_fields=["revoked_at"])
        audit.record(actor, "key.revoked", key)
    return key


def authenticate(authorization: str) -> Actor:
    """The actor behind an Authorization header."""
    scheme, _, token = authorization.strip().partition(" ")
    if scheme.lower() != "bearer" or not token:
        raise Unauthorized("Send an API key in the header `Authorization: Bearer KEY`.")
    rows = fetch(_KEY_AND_BANK, {"digest": hash_token(token.strip())})
    if not rows:
        raise Unauthorized("This API key is not known here.")
    [row], width = rows, len(ApiKey._meta.concrete_fields)
    key = ApiKey.from_db(DEFAULT_DB_ALIAS, (), row[:width])
    key.bank = Bank.from_db(DEFAULT_DB_ALIAS, (), row[width:])
    if key.state != "active":
        raise Unauthorized(f"This API key is {key.state}.")
    return Actor.for_key(key)
