"""Changing a bank's settings, a section at a time."""

import json
from functools import reduce
from typing import Any, get_args

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from memories.access.actors import Actor, Permission
from memories.access.banks import configure
from memories.db.locks import writing
from memories.errors import Invalid
from memories.models import Bank
from memories.models.bank_settings import BankSettings
from memories.views.base import POSTING, READING, page
from memories.views.forms import Paragraphs, show_refusal
from memories.views.settings import sections
from memories.views.settings.sections import Section, Setting

STALE = "It was changed after you opened this page. Check what is marked below, and save again."
CHANGED_ELSEWHERE = "This was changed after you opened the page. It now shows the new value."


class Number(forms.FloatField):
    def prepare_value(self, value: Any) -> Any:
        return f"{value:.12g}" if isinstance(value, float) else value


class Percentage(Number):
    """Typed in percent, and stored as a fraction."""

    def prepare_value(self, value: Any) -> Any:
        return value if isinstance(value, str | None) else f"{100 * value:.12g}"

    def clean(self, value: Any) -> float:
        return round(float(super().clean(value)) / 100, 14)


class Lines(Paragraphs):
    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).split("\n") if line.strip()]


class SectionForm(forms.Form):
    def __init__(self, section: Section, present: BankSettings, data: QueryDict | None = None) -> None:
        initial = {path: reduce(getattr, path.split("."), present) for path, *_ in section.settings}
        super().__init__(data.dict() if data else None, initial=initial)
        self.section = section
        self.fields = {setting.path: _field(setting) for setting in section.settings}

    def seen(self) -> dict[str, str]:
        """Hidden fields that hold each setting as it was when the page was opened."""
        names = {f"seen.{path}": json.dumps(value) for path, value in self.initial.items()}
        return {name: self.data.get(name, present) for name, present in names.items()}

    def refuse_if_stale(self) -> None:
        """Flag fields that someone else changed, and fill in their new values so a second Save keeps them."""
        seen, stale = self.seen(), []
        for path, present in self.initial.items():
            if seen[f"seen.{path}"] != json.dumps(present) and self.cleaned_data[path] != present:
                stale.append(path)
                self.add_error(path, ValidationError(CHANGED_ELSEWHERE, code="stale"))
        if stale:
            typed = {name: value for name, value in self.data.items() if not name.startswith("seen.")}
            self.data = typed | {path: self.fields[path].prepare_value(self.initial[path]) for path in stale}

    def changes(self) -> dict[str, Any]:
        """The changed settings only, so that the rest keep following the defaults."""
        found: dict[str, Any] = {}
        for path, value in self.cleaned_data.items():
            if value != self.initial[path]:
                group, _, name = path.rpartition(".")
                (found.setdefault(group, {}) if group else found)[name] = value
        return found


@page(Permission.ADMINISTER, READING + POSTING)
def retrieval(request: HttpRequest, actor: Actor) -> HttpResponse:
    return tune(
        request,
        actor,
        "settings",
        "settings/retrieval.html",
        [sections.HOLDOUT, sections.EXAMPLES, sections.ERRORS, sections.RANKING],
    )


@page(Permission.ADMINISTER, READING + POSTING)
def learning(request: HttpRequest, actor: Actor) -> HttpResponse:
    shown = [sections.APPROVAL, sections.LLM, sections.THRESHOLDS, sections.CHECKPOINTS, sections.PRUNING]
    return tune(request, actor, "learning-settings", "settings/learning.html", shown)


def tune(
    request: HttpRequest, actor: Actor, route: str, template: str, shown: list[Section], **more: Any
) -> HttpResponse:
    """Render a page of settings sections, and save the one that was posted."""
    every_form = [SectionForm(section, actor.bank.settings) for section in shown]
    sent = None
    for place, section in enumerate(shown):
        if section.name == request.POST.get("section"):
            every_form[place] = sent = _save(actor, section, request.POST)
    if sent and not sent.errors:
        messages.success(request, f"{sent.section.title}: saved.")
        return redirect(route)
    status = 200
    if sent:
        is_stale = any(sent.has_error(path, "stale") for path in sent.fields)
        status, cause = (409, STALE) if is_stale else (422, "The cause is marked below.")
        messages.error(request, f"{sent.section.title}: not saved. {cause}")
    return TemplateResponse(request, template, {"sections": every_form, **more}, status=status)


def _save(actor: Actor, section: Section, data: QueryDict) -> SectionForm:
    """Check and save a section under the bank's write lock. Return its form, with errors if that failed."""
    try:
        with writing(actor.bank):
            form = SectionForm(section, Bank.objects.get(pk=actor.bank.pk).settings, data)
            if form.is_valid():
                form.refuse_if_stale()
            if not form.errors and (changes := form.changes()):
                configure(actor, changes)
    except Invalid as refusal:
        show_refusal(form, refusal)
    return form


def _field(setting: Setting) -> forms.Field:
    *groups, name = setting.path.split(".")
    declared = type(reduce(getattr, groups, BankSettings())).model_fields[name]
    words: dict[str, Any] = {"label": setting.label, "help_text": setting.help}
    if declared.annotation is bool:
        return forms.BooleanField(required=False, **words)
    if isinstance(declared.default, str):
        return forms.ChoiceField(
            choices={name: name.capitalize() for name in get_args(declared.annotation)}, **words
        )
    if isinstance(declared.default, list):
        return Lines(rows=3, required=False, **words)
    if name == "holdout_rate":
        return Percentage(min_value=0, max_value=100, **words)
    bounds = {
        option: getattr(rule, bound)
        for rule in declared.metadata
        for bound, option in (("ge", "min_value"), ("le", "max_value"))
        if hasattr(rule, bound)
    }
    kind = forms.IntegerField if declared.annotation in (int, int | None) else Number
    return kind(required=declared.default is not None, **bounds, **words)
