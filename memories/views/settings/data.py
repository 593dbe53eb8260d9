"""The Data page: imports, exports, erasure, and the settings for redaction and retention."""

from typing import BinaryIO

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect

from memories.access.actors import Actor, Permission
from memories.errors import Invalid, Unavailable
from memories.privacy import erasure
from memories.schemas.inputs import parse
from memories.transfer.exporting import FORMS, download
from memories.transfer.reports import ImportOptions, ImportOut
from memories.transfer.skills import NO_SKILL, skill_files
from memories.transfer.uploads import take_upload
from memories.views.base import POSTING, READING, page
from memories.views.forms import showing_refusals
from memories.views.settings.sections import REDACTION, RETENTION
from memories.views.settings.tuning import tune

EXPORTS = [
    ("jsonl", "Whole bank", "JSON Lines with runs, memories and history. An import restores it."),
    ("csv", "Spreadsheet", "The memories as CSV."),
    ("markdown", "Document", "The memories as Markdown, for reading."),
    (
        "lessons",
        "Lessons as code",
        "A zip with one Markdown file for each, to keep in git and import again.",
    ),
    ("skill", "Agent skills", "A zip with one skill for each domain."),
]


class UploadForm(forms.Form):
    file = forms.FileField(widget=forms.FileInput({"data-most-bytes": settings.MAX_BODY_BYTES}))
    domain = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "If it has none"}))
    encoding = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "Found by itself"}))
    source = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "The file's name"}))
    update = forms.BooleanField(label="Revise the lessons that were edited", required=False)
    retire_missing = forms.BooleanField(label="Also retire those that were taken out", required=False)
    always = forms.BooleanField(label="Make the lessons standing rules", required=False)
    dry_run = forms.BooleanField(label="Only show what would change", required=False)


@page(Permission.ADMINISTER, READING + POSTING)
def data(request: HttpRequest, actor: Actor) -> HttpResponse:
    uploading = request.method == "POST" and "section" not in request.POST
    form, report = UploadForm(request.POST, request.FILES) if uploading else UploadForm(), None
    if form.is_valid():
        with showing_refusals(form):
            file = form.cleaned_data.pop("file")
            report = _import(actor, file.name, file, parse(ImportOptions, form.cleaned_data))
    more = {"form": form, "report": report, "exports": EXPORTS, "most_bytes": settings.MAX_BODY_BYTES}
    response = tune(request, actor, "data", "settings/data.html", [REDACTION, RETENTION], **more)
    if form.errors:
        response.status_code = 422
    return response


@page(Permission.ADMINISTER, POSTING)  # type: ignore[arg-type]  # a file is no HttpResponse
def export(request: HttpRequest, actor: Actor) -> HttpResponseBase:
    if (form := request.POST.get("format", "")) not in FORMS:
        raise Invalid(f"The format is one of {', '.join(FORMS)}.")
    if form == "skill" and not any(skill_files(actor.bank)):
        messages.info(request, NO_SKILL)
        return redirect("data")
    return download(actor, form)


@page(Permission.ADMINISTER, POSTING)
def erase(request: HttpRequest, actor: Actor) -> HttpResponse:
    erased = erasure.erase(actor, parse(erasure.Erasure, {"subject_id": request.POST.get("subject_id")}))
    if found := ", ".join(f"{name.replace('_', ' ')}: {count:,}" for name, count in erased if count):
        messages.success(request, f"Erased {found}.")
    else:
        messages.error(request, "This bank holds nothing under that subject id. It must match exactly.")
    return redirect("data")


def _import(actor: Actor, name: str, file: BinaryIO, options: ImportOptions) -> dict[str, object]:
    report, outage = ImportOut(), ""
    try:
        for item in take_upload(actor, name, file, options):
            report.add(item)
    except Unavailable as error:
        outage = str(error)
    return {**dict(report), "name": name, "outage": outage, "dry_run": options.dry_run}
