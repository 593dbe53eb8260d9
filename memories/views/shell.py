"""What every page shares: a signed-in member, their permission, the top bar, and refusals as pages."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.views.decorators.cache import cache_control

from memories.access.actors import Actor, Permission
from memories.errors import Refusal
from memories.models import Member
from memories.review.queue import Queue

CHOSEN_BANK = "bank"
READING, POSTING = ("GET", "HEAD"), ("POST",)
EXPLANATIONS = {
    403: ("You may not do that", "An admin of this bank can change your role."),
    404: ("Not found in this bank", "It may have been deleted, or belong to another bank."),
}

View = Callable[..., HttpResponse]


@dataclass(frozen=True)
class Shell:
    actor: Actor
    memberships: list[Member]

    @cached_property
    def review_count(self) -> int:
        return len(Queue(self.actor.bank))

    def may(self) -> dict[str, bool]:
        """For templates: `shell.may.curate`."""
        return {permission.name.lower(): self.actor.may(permission) for permission in Permission}


def page(
    permission: Permission = Permission.READ, methods: tuple[str, ...] = READING
) -> Callable[[View], View]:
    """Call the view as `view(request, actor, **route)`. A TemplateResponse gets `shell` in its context."""

    def decorate(view: View) -> View:
        @wraps(view)
        @cache_control(private=True, no_cache=True)
        def guarded(request: HttpRequest, **route: Any) -> HttpResponse:
            if request.method not in methods:
                return _wrong_method(request, methods)
            if not request.user.is_authenticated:
                return _ask_to_sign_in(request)
            if not (shell := _shell(request)):
                return TemplateResponse(request, "accounts/no_bank.html", status=403)
            try:
                shell.actor.require(permission)
                response = view(request, shell.actor, **route)
            except Refusal as refusal:
                response = _explain(request, refusal)
            if isinstance(response, TemplateResponse):
                response.context_data = {**(response.context_data or {}), "shell": shell}
            return response

        vars(guarded)["permission"] = permission
        return guarded

    return decorate


def _wrong_method(request: HttpRequest, methods: tuple[str, ...]) -> HttpResponse:
    """People get here by opening the address that a form was sent to."""
    return TemplateResponse(request, "405.html", status=405, headers={"Allow": ", ".join(methods)})


def _ask_to_sign_in(request: HttpRequest) -> HttpResponse:
    if "HX-Request" in request.headers:
        return HttpResponse(status=401)  # a redirect would be swapped into the page that polls
    return redirect_to_login(request.get_full_path() if request.method in READING else "/")


def _shell(request: HttpRequest) -> Shell | None:
    members = Member.objects.filter(user__username=request.user.get_username()).select_related("bank", "user")
    memberships = list(members.order_by("created_at"))
    if not memberships:
        return None
    chosen = request.session.get(CHOSEN_BANK)
    member = next((member for member in memberships if str(member.bank_id) == chosen), memberships[0])
    return Shell(Actor.for_member(member), memberships)


def _explain(request: HttpRequest, refusal: Refusal) -> TemplateResponse:
    heading, advice = EXPLANATIONS.get(refusal.status, ("That could not be done", "Nothing was changed."))
    context = {"heading": heading, "cause": str(refusal), "advice": advice}
    return TemplateResponse(request, "refusal.html", context, status=refusal.status)
