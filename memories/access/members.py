"""People: their accounts, their roles in banks, and one-time sign-in links."""

import secrets
from datetime import timedelta
from uuid import UUID

from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from memories.access import audit
from memories.access.actors import Actor
from memories.access.keys import hash_token
from memories.db.locks import writing
from memories.errors import Conflict, Forbidden, Invalid, NotFound
from memories.models import Member, SignInLink

LINK_LIFETIME = timedelta(hours=24)


@transaction.atomic
def create_user(actor: Actor, *, name: str, role: str, password: str | None) -> Member:
    """A new person in the actor's bank. Without a password, they can only sign in by link."""
    if User.objects.filter(username__iexact=name.replace("\0", "")).exists():
        raise Conflict(f"A user named {name} exists already.")
    user = User(username=name)
    user.set_password(password)
    try:
        user.full_clean()
        if password is not None:
            validate_password(password, user)
    except ValidationError as error:
        raise Invalid(" ".join(error.messages)) from None
    user.save()
    return grant(actor, user=user, role=role)


def find_user(name: str) -> User:
    if user := User.objects.filter(username=name).first():
        return user
    raise NotFound(f"There is no user named {name}.")


def grant(actor: Actor, *, user: User, role: str) -> Member:
    """Give a person a role in the actor's bank, or change it."""
    with writing(actor.bank):
        if role != Member.Role.ADMIN:
            _keep_an_admin(actor, besides=user)
        member, joined = Member.objects.update_or_create(bank=actor.bank, user=user, defaults={"role": role})
        if joined and not user.is_superuser:
            # Another bank's admin may hold a sign-in link for this user, which would now open this bank too.
            SignInLink.objects.filter(user=user).delete()
        audit.record(actor, "member.granted", member, user=user.username, role=role)
    return member


def change_role(actor: Actor, member_id: UUID | str, *, role: str, seen: str | None) -> Member:
    """Change a member's role. Raises Conflict if it has changed since the actor saw it as `seen`."""
    with writing(actor.bank):
        member = Member.of(actor.bank).find(member_id)
        if seen is not None and member.role not in (seen, role):
            raise Conflict(
                f"{member.user.username} was given the {member.role} role after you opened the page."
            )
        return grant(actor, user=member.user, role=role)


def remove_member(actor: Actor, member_id: UUID | str) -> Member:
    """Remove a user from this bank. They keep their account and other banks."""
    with writing(actor.bank):
        member = Member.of(actor.bank).find(member_id)
        _keep_an_admin(actor, besides=member.user)
        audit.record(actor, "member.removed", member, user=member.user.username)
        member.delete()
    return member


def invite(actor: Actor, member_id: UUID | str) -> str:
    """Replace a member's sign-in link and return its path. Whoever holds it can sign in as that member."""
    with writing(actor.bank):
        member = Member.of(actor.bank).find(member_id)
        if not may_be_invited(member.user, banks=member.user.memberships.count()):
            raise Forbidden(
                f"{member.user.username} has a password, single sign-on or other banks, so only the "
                "server's operator can make them a link, with `reasoningbank user link`."
            )
        SignInLink.objects.filter(user=member.user).delete()
        audit.record(actor, "member.invited", member, user=member.user.username)
        return sign_in_path(member.user)


def may_be_invited(user: User, *, banks: int) -> bool:
    """Whether a bank's admin may create the user's sign-in link. Not for a superuser, who joins new banks."""
    if banks != 1 or user.is_superuser or user.has_usable_password():
        return False
    return not hasattr(user, "identity")


def sign_in_path(user: User) -> str:
    token = secrets.token_urlsafe(32)
    SignInLink.objects.create(digest=hash_token(token), user=user, expires_at=timezone.now() + LINK_LIFETIME)
    return f"/sign-in/{token}"


def redeem(token: str) -> User | None:
    """Use up a sign-in link and return its user, or None if it is invalid."""
    links = SignInLink.objects.filter(digest=hash_token(token), expires_at__gt=timezone.now())
    link = links.select_related("user").first()
    return link.user if link and links.delete()[0] and link.user.is_active else None


def _keep_an_admin(actor: Actor, *, besides: User) -> None:
    admins = Member.of(actor.bank).filter(role=Member.Role.ADMIN).values_list("user", flat=True)
    if list(admins[:2]) == [besides.pk]:
        raise Conflict(f"{besides.username} is this bank's last admin. Make somebody else an admin first.")
