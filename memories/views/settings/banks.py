from dataclasses import replace

from django import forms
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from memories.access.actors import Actor, Permission
from memories.access.addresses import bank_path
from memories.access.banks import create_bank
from memories.access.members import find_user, grant
from memories.access.removal import delete_bank
from memories.errors import Conflict, Invalid
from memories.models import Member
from memories.views.base import POSTING, READING, page
from memories.views.forms import posted
from memories.views.notices import announce


class BankForm(forms.Form):
    name = forms.CharField()


class DeletionForm(forms.Form):
    confirmation = forms.CharField(
        label="Type its name to confirm", widget=forms.TextInput({"autocomplete": "off"})
    )


@page(Permission.ADMINISTER, READING + POSTING)
def banks(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = BankForm(posted(request))
    if form.is_valid():
        try:
            with transaction.atomic():
                bank = create_bank(form.cleaned_data["name"], by=actor)
                grant(replace(actor, bank=bank), user=find_user(actor.name), role=Member.Role.ADMIN)
        except (Conflict, Invalid) as refusal:
            form.add_error("name", str(refusal))
        else:
            announce(request, f"Created the bank {bank.name}.")
            return redirect(bank_path(bank.name))
    return _show(request, form, DeletionForm())


@page(Permission.ADMINISTER, POSTING)
def delete(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = DeletionForm(request.POST)
    if form.is_valid() and form.cleaned_data["confirmation"] != actor.bank.name:
        form.add_error("confirmation", f"This bank is named {actor.bank.name}. Nothing was deleted.")
    return _show(request, BankForm(), form) if form.errors else _delete(request, actor)


@page(Permission.ADMINISTER, POSTING)
def remove_demo(request: HttpRequest, actor: Actor) -> HttpResponse:
    if not actor.bank.is_demo:
        raise Conflict(f"The bank {actor.bank.name} is not a demo.")
    return _delete(request, actor)


def _delete(request: HttpRequest, actor: Actor) -> HttpResponse:
    if not Member.objects.filter(user__username=actor.name).exclude(bank=actor.bank).exists():
        raise Conflict("This is your only bank. Create another first, or you would be locked out.")
    delete_bank(actor.bank.name)
    announce(request, f"Deleted the bank {actor.bank.name}.")
    return redirect("/")


def _show(request: HttpRequest, form: BankForm, deletion: DeletionForm) -> HttpResponse:
    status = 422 if form.errors or deletion.errors else 200
    context = {"form": form, "deletion": deletion}
    return TemplateResponse(request, "settings/banks.html", context, status=status)
