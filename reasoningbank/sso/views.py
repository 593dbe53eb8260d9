from collections.abc import Callable
from functools import wraps

from django.conf import settings
from django.contrib.auth import login
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from memories.errors import Refusal
from memories.templatetags.address import server_address
from reasoningbank.sso.accounts import account_for

DESTINATION = "after_sign_on"
# The provider is asked only at sign-in, so a user whom it removes keeps access for up to this long.
SESSION_SECONDS = 12 * 3600

View = Callable[[HttpRequest], HttpResponse]


def offer(request: HttpRequest) -> dict[str, bool]:
    """A context processor that tells the sign-in page whether to offer single sign-on."""
    return {"single_sign_on": bool(settings.OIDC_ISSUER)}


def _step(view: View) -> View:
    @wraps(view)
    @require_GET
    @never_cache
    def guarded(request: HttpRequest) -> HttpResponse:
        if not settings.OIDC_ISSUER:
            raise Http404
        try:
            return view(request)
        except Refusal as refusal:
            context = {"heading": "Single sign-on did not work", "cause": str(refusal)}
            return TemplateResponse(request, "refusal.html", context, status=refusal.status)

    return guarded


@_step
def start(request: HttpRequest) -> HttpResponse:
    from reasoningbank.sso.provider import send_to_provider

    wanted = request.GET.get("next", "")
    is_ours = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, allowed_hosts=None)
    request.session[DESTINATION] = wanted if is_ours else "/"
    return send_to_provider(request, callback=server_address(request) + reverse("sso-callback"))


@_step
def callback(request: HttpRequest) -> HttpResponse:
    from reasoningbank.sso.provider import verified_claims

    user = account_for(verified_claims(request))
    destination = request.session.pop(DESTINATION, "/")
    login(request, user, backend="django.contrib.auth.backends.ModelBackend")
    request.session.set_expiry(SESSION_SECONDS)
    return redirect(destination)
