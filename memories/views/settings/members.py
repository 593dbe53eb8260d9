from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.cache import never_cache

from memories.access import members as people
from memories.access.actors import Actor, Permission
from memories.errors import Conflict, Invalid, NotFound
from memories.models import Member
from memories.views.base import POSTING, READING, page
from memories.views.forms import posted
from memories.views.listing import paginate
from memories.views.notices import announce

LOCKED_OUT = (
    "has no password, and no sign-in link that works. An admin of all their banks can make one under Manage, "
    "and the server's operator with `reasoningbank user link`."
)


class MemberForm(forms.Form):
    name = forms.CharField(label="Username", max_length=150)
    # The admin must say if the account is new, so that a name clash with another team lets no stranger in.
    account = forms.ChoiceField(choices=[("new", "New person"), ("existing", "Has an account here")])
    role = forms.ChoiceField(choices=Member.Role.choices)


@never_cache
@page(Permission.ADMINISTER, READING + POSTING)
def members(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = MemberForm(posted(request))
    if not form.is_valid():
        return _show(request, actor, form)
    try:
        member = _add(actor, **form.cleaned_data)
    except (Conflict, Invalid, NotFound) as refusal:
        form.add_error("name", str(refusal))
        return _show(request, actor, form)
    if form.cleaned_data["account"] == "new":
        return _show_link(request, actor, member)
    if people.is_locked_out(member.user):
        messages.warning(request, f"{member.user.username} {LOCKED_OUT}")
    return _announce_role(request, actor, member)


@page(Permission.ADMINISTER, POSTING)
def change_role(request: HttpRequest, actor: Actor, member_id: UUID) -> HttpResponse:
    if (role := request.POST.get("role", "")) not in Member.Role.values:
        raise Invalid("A role is viewer, reviewer or admin.")
    member = people.change_role(actor, member_id, role=role, seen=request.POST.get("seen_role"))
    return _announce_role(request, actor, member)


@page(Permission.ADMINISTER, POSTING)
def remove(request: HttpRequest, actor: Actor, member_id: UUID) -> HttpResponse:
    name = people.remove_member(actor, member_id).user.username
    announce(request, f"{name} is no longer a member of {actor.bank.name}.")
    return redirect("/" if name == actor.name else "members")


@never_cache
@page(Permission.ADMINISTER, POSTING)
def invite(request: HttpRequest, actor: Actor, member_id: UUID) -> HttpResponse:
    return _show_link(request, actor, Member.of(actor.bank).find(member_id))


def _add(actor: Actor, *, name: str, account: str, role: str) -> Member:
    if Member.of(actor.bank).filter(user__username=name).exists():
        raise Conflict(f"{name} is a member already.")
    if account == "new":
        return people.create_user(actor, name=name, role=role, password=None)
    return people.grant(actor, user=people.find_user(name), role=role)


def _announce_role(request: HttpRequest, actor: Actor, member: Member) -> HttpResponse:
    messages.success(request, f"{member.user.username} now has the {member.role} role.")
    return redirect("overview" if member.user.username == actor.name else "members")


def _show_link(request: HttpRequest, actor: Actor, member: Member) -> HttpResponse:
    return _show(request, actor, MemberForm(), invited=member, path=people.invite(actor, member.id))


def _show(request: HttpRequest, actor: Actor, form: MemberForm, **more: Any) -> HttpResponse:
    rows = Member.of(actor.bank).select_related("user__identity")
    shown = paginate(request, rows.order_by("user__username"))
    context = {
        "form": form,
        "page": shown,
        "roles": Member.Role.choices,
        "invitable": people.invitable(actor, shown),
        "admins": Member.of(actor.bank).filter(role=Member.Role.ADMIN).count(),
        **more,
    }
    return TemplateResponse(request, "settings/members.html", context, status=422 if form.errors else 200)
