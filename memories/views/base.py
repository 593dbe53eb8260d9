"""What every page shares: membership and permission checks, the top bar and error pages."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial, wraps
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.views.decorators.cache import cache_control

from memories.access.actors import Actor, Permission
from memories.access.addresses import bank_path, links_into
from memories.api.problems import headers_for
from memories.errors import Conflict, Refusal
from memories.models import Member
from memories.review.queue import Queue
from memories.views.causes import in_plain_words
from memories.views.old_addresses import lead_into_a_bank, remember

READING, POSTING = ("GET", "HEAD"), ("POST",)
EXPLANATIONS = {
    403: ("You may not do that", "An admin of this bank can change your role."),
    404: ("Not found in this bank", "It may have been deleted, or belong to another bank."),
    503: ("The server cannot do that now", "An erasure, a withdrawal or a restore that has begun goes on."),
}

NAMES_NO_BANK = (
    "The address that this was sent to names no bank, and you are a member of several. "
    "Open the page again in the bank that you mean."
)

View = Callable[..., HttpResponse]


@dataclass(frozen=True)
class Shell:
    actor: Actor
    memberships: list[Member]

    @cached_property
    def review_count(self) -> int:
        return len(Queue(self.actor.bank))

    @cached_property
    def once(self) -> str:
        return secrets.token_hex(16)

    def may(self) -> dict[str, bool]:
        """Whether the actor has each permission, for templates: `shell.may.curate`."""
        return {permission.name.lower(): self.actor.may(permission) for permission in Permission}


def page(
    permission: Permission = Permission.READ, methods: tuple[str, ...] = READING
) -> Callable[[View], View]:
    """Check access, then call `view(request, actor, **route)`. A TemplateResponse's context gets `shell`."""

    def decorate(view: View) -> View:
        @wraps(view)
        @cache_control(private=True, no_cache=True)
        def guarded(request: HttpRequest, bank: str = "", **route: Any) -> HttpResponse:
            if request.method not in methods:
                return _wrong_method(request, methods)
            if not request.user.is_authenticated:
                return ask_to_sign_in(request, bank)
            memberships = memberships_of(request)
            if bank:
                member = next((member for member in memberships if member.bank.name == bank), None)
                if not member:
                    return TemplateResponse(request, "accounts/not_a_member.html", status=404)
            elif not memberships:
                return TemplateResponse(request, "accounts/no_bank.html", status=403)
            elif _opens_a_page(request):
                return lead_into_a_bank(request, memberships)
            elif len(memberships) > 1:
                return _explain(request, Conflict(NAMES_NO_BANK))
            else:
                [member] = memberships
            shell = Shell(Actor.for_member(member), memberships)
            return _answer(request, shell, permission, partial(view, **route))

        vars(guarded)["permission"] = permission
        return guarded

    return decorate


def memberships_of(request: HttpRequest) -> list[Member]:
    members = Member.objects.filter(user__username=request.user.get_username()).select_related("bank", "user")
    return list(members.order_by("created_at"))


def ask_to_sign_in(request: HttpRequest, bank: str = "") -> HttpResponse:
    if "HX-Request" in request.headers:
        return HttpResponse(status=401)  # a redirect would be swapped into the page that polls
    overview = bank_path(bank) if bank else "/"
    return redirect_to_login(request.get_full_path() if request.method in READING else overview)


def _answer(request: HttpRequest, shell: Shell, permission: Permission, view: View) -> HttpResponse:
    bank = shell.actor.bank
    with links_into(bank.name):
        try:
            if request.POST.get("bank_id", str(bank.id)) != str(bank.id):
                raise Conflict(f"The bank {bank.name} was deleted and made again after you opened that page.")
            shell.actor.require(permission)
            bank.require_whole()
            response = view(request, shell.actor)
        except Refusal as refusal:
            response = _explain(request, refusal)
        if isinstance(response, TemplateResponse):
            response.context_data = {**(response.context_data or {}), "shell": shell}
            response.render()  # Render now, while `links_into` still puts the bank in URLs.
    if _opens_a_page(request):
        remember(request, response, bank)
    return response


def _opens_a_page(request: HttpRequest) -> bool:
    """Whether this is a full page load, as opposed to a form submission or an htmx request."""
    return request.method in READING and "HX-Request" not in request.headers


def _wrong_method(request: HttpRequest, methods: tuple[str, ...]) -> HttpResponse:
    """The 405 page, which people get by opening a form's POST URL in the browser."""
    return TemplateResponse(request, "405.html", status=405, headers={"Allow": ", ".join(methods)})


def _explain(request: HttpRequest, refusal: Refusal) -> TemplateResponse:
    heading, advice = EXPLANATIONS.get(refusal.status, ("That could not be done", "Nothing was changed."))
    context = {"heading": heading, "cause": in_plain_words(refusal), "advice": advice}
    return TemplateResponse(
        request, "refusal.html", context, status=refusal.status, headers=headers_for(refusal)
    )
