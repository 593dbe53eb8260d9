from datetime import timedelta
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils import timezone
from django.views.decorators.cache import never_cache

from memories.access.actors import Actor, Permission
from memories.access.keys import create_key, revoke_key
from memories.errors import Invalid
from memories.models import ApiKey
from memories.privacy.withdrawal import withdraw_key
from memories.views.base import POSTING, READING, page
from memories.views.forms import posted
from memories.views.listing import paginate

LIFETIMES = [("", "Never"), (7, "In 7 days"), (30, "In 30 days"), (90, "In 90 days"), (365, "In a year")]


class KeyForm(forms.Form):
    name = forms.CharField(max_length=100, widget=forms.TextInput({"placeholder": "What it is for"}))
    role = forms.ChoiceField(choices=ApiKey.Role.choices, initial=ApiKey.Role.AGENT)
    days = forms.TypedChoiceField(label="Expires", choices=LIFETIMES, coerce=int, required=False)


@never_cache
@page(Permission.ADMINISTER, READING + POSTING)
def keys(request: HttpRequest, actor: Actor) -> HttpResponse:
    """List and create keys. Only the POST's response shows a new key: a redirect would have to store it."""
    form, token = KeyForm(posted(request)), None
    if form.is_valid():
        name, role, days = (form.cleaned_data[field] for field in ("name", "role", "days"))
        expires_at = timezone.now() + timedelta(days=days) if days else None
        _, token = create_key(actor, role=role, name=name, expires_at=expires_at)
        form = KeyForm()
    rows = ApiKey.of(actor.bank).order_by(F("revoked_at").desc(nulls_first=True), "-created_at")
    context = {"form": form, "token": token, "page": paginate(request, rows)}
    return TemplateResponse(request, "settings/keys.html", context, status=422 if form.errors else 200)


@page(Permission.ADMINISTER, POSTING)
def revoke(request: HttpRequest, actor: Actor, key_id: UUID) -> HttpResponse:
    messages.success(request, f"Revoked {revoke_key(actor, key_id).label}.")
    return redirect("keys")


@page(Permission.ADMINISTER, POSTING)
def withdraw(request: HttpRequest, actor: Actor, key_id: UUID) -> HttpResponse:
    key = ApiKey.of(actor.bank).find(key_id)
    if request.POST.get("prefix", "").strip() != key.prefix:
        raise Invalid(f"To confirm, type the start of the key: {key.prefix}")
    messages.success(request, f"Revoked {key.label}, and withdrew {withdraw_key(actor, key.id).summary()}.")
    return redirect("keys")
