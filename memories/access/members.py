"""People: their accounts, their roles in banks, and sign-in links."""

import secrets
from collections.abc import Iterable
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
            # Whoever made a sign-in link for this user holds it, and it would now open this bank too.
            admins = Member.of(actor.bank).filter(role=Member.Role.ADMIN).values("user__username")
            SignInLink.objects.filter(user=user).exclude(inviter__in=admins).delete()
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
        if not invitable(actor, [member]):
            raise Forbidden(
                f"{member.user.username} has a password, single sign-on or a bank of which you are no admin. "
                "Only the server's operator can make them a link, with `reasoningbank user link`."
            )
        SignInLink.objects.filter(user=member.user).delete()
        audit.record(actor, "member.invited", member, user=member.user.username)
        return sign_in_path(member.user, inviter=actor.name)


def is_invitee(user: User) -> bool:
    """Whether the user was added by an admin, and has yet to choose a password."""
    return not (user.is_superuser or user.has_usable_password() or hasattr(user, "identity"))


def invitable(actor: Actor, members: Iterable[Member]) -> list[Member]:
    """Those for whom the actor may make a sign-in link, since it would open no bank that they do not run."""
    waiting = [member for member in members if is_invitee(member.user)]
    own = Member.objects.filter(user__username=actor.name, role=Member.Role.ADMIN).values("bank")
    elsewhere = Member.objects.filter(user__in=[member.user for member in waiting]).exclude(bank__in=own)
    barred = set(elsewhere.exclude(bank=actor.bank).values_list("user", flat=True))
    return [member for member in waiting if member.user_id not in barred]


def is_locked_out(user: User) -> bool:
    links = SignInLink.objects.filter(user=user, expires_at__gt=timezone.now())
    return is_invitee(user) and not links.exists()


def sign_in_path(user: User, *, inviter: str = "") -> str:
    token, expires_at = secrets.token_urlsafe(32), timezone.now() + LINK_LIFETIME
    SignInLink.objects.create(digest=hash_token(token), user=user, expires_at=expires_at, inviter=inviter)
    return f"/sign-in/{token}"


def redeem(token: str) -> User | None:
    """Return a sign-in link's user, or None if the link is invalid.

    An invitation is sent by chat or mail, where a preview may open it first. So it lasts until its user sets
    a password, which also ends the preview's session. Any other link works once.
    """
    links = SignInLink.objects.filter(digest=hash_token(token), expires_at__gt=timezone.now())
    link = links.select_related("user").first()
    if not link or not link.user.is_active:
        return None
    return link.user if is_invitee(link.user) or links.delete()[0] else None


def _keep_an_admin(actor: Actor, *, besides: User) -> None:
    admins = Member.of(actor.bank).filter(role=Member.Role.ADMIN).values_list("user", flat=True)
    if list(admins[:2]) == [besides.pk]:
        raise Conflict(f"{besides.username} is this bank's last admin. Make somebody else an admin first.")
