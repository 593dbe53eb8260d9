from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from memories.access import audit
from memories.access.actors import Actor
from memories.access.addresses import bank_path
from memories.access.members import is_invitee, redeem
from memories.errors import Conflict
from memories.models import SignInLink
from memories.views.base import POSTING, READING, ask_to_sign_in, memberships_of, page
from memories.views.forms import posted
from memories.views.notices import announce
from memories.views.old_addresses import remember

# In the session: it began with a sign-in link, so a new password needs no old one.
BY_LINK = "by_link"


@require_GET
@never_cache
def sign_in_by_link(request: HttpRequest, token: str) -> HttpResponse:
    if not (user := redeem(token)):
        spent = TemplateResponse(request, "accounts/spent_link.html", status=403)
        return redirect("/") if request.user.is_authenticated else spent
    login(request, user, backend="django.contrib.auth.backends.ModelBackend")
    request.session[BY_LINK] = True
    return redirect("password" if is_invitee(user) else "/")


@page(methods=READING + POSTING)
def password(request: HttpRequest, actor: Actor) -> HttpResponse:
    user = request.user
    assert isinstance(user, User)
    if hasattr(user, "identity"):  # a password would still work after the identity provider removes the user
        raise Conflict("You use single sign-on, so you have no password here.")
    needs_old = user.has_usable_password() and not request.session.get(BY_LINK)
    form = (PasswordChangeForm if needs_old else SetPasswordForm)(user, posted(request))
    form.fields["new_password1"].help_text = "At least 8 characters, and not a common password."
    form.fields["new_password2"].help_text = ""
    if not form.is_valid():
        status = 422 if form.is_bound else 200
        return TemplateResponse(request, "accounts/password.html", {"form": form}, status=status)
    update_session_auth_hash(request, form.save())
    request.session.pop(BY_LINK, None)
    SignInLink.objects.filter(user=user).delete()
    audit.record(actor, "password.set")
    announce(request, "Your password is saved.")
    return redirect("overview")


@require_POST
def switch_bank(request: HttpRequest) -> HttpResponse:
    """Redirect to the posted bank. Only the bank menu of release 0.1.0 posts here."""
    if not request.user.is_authenticated:
        return ask_to_sign_in(request)
    banks = {str(member.bank_id): member.bank for member in memberships_of(request)}
    if not (bank := banks.get(request.POST.get("bank", ""))):
        return TemplateResponse(request, "accounts/not_a_member.html", status=404)
    response = redirect(bank_path(bank.name))
    remember(request, response, bank)
    return response
