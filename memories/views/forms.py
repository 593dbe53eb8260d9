"""Forms only lay out fields and keep what was typed. `memories.schemas.inputs` validates them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, get_args

from django import forms
from django.http import HttpRequest, QueryDict

from memories.errors import Conflict, Invalid, Refusal
from memories.schemas.fields import Kind
from memories.views.causes import causes, with_field


def posted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


@contextmanager
def showing_refusals(form: forms.Form) -> Iterator[None]:
    try:
        yield
    except (Invalid, Conflict) as refusal:
        show_refusal(form, refusal)


def show_refusal(form: forms.Form, refusal: Refusal) -> None:
    """Put each cause beside the field that it names, or else above the form."""
    for name, cause in causes(refusal):
        if name not in form.fields:
            form.add_error(None, with_field(name, cause))
        else:
            form.add_error(None if form[name].is_hidden else name, cause)


class Paragraphs(forms.CharField):
    """A textarea that turns CRLF into LF, so that untouched text does not look edited."""

    def __init__(self, *, rows: int, **options: Any) -> None:
        super().__init__(widget=forms.Textarea({"rows": rows}), **options)

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class Tags(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [tag.strip() for tag in super().clean(value).split(",") if tag.strip()]


class MemoryForm(forms.Form):
    title = forms.CharField()
    content = Paragraphs(rows=7, label="Lesson", help_text="What an agent should do, or avoid, and why.")
    context = Paragraphs(rows=2, label="When it applies", required=False)
    description = Paragraphs(rows=2, required=False, help_text="A summary for people. Agents do not see it.")
    kind = forms.ChoiceField(choices=[(kind, kind.capitalize()) for kind in get_args(Kind)])
    domain = forms.CharField(required=False, help_text="Such as support.billing. Empty for every domain.")
    tags = Tags(required=False, help_text="Separated by commas.")
    always = forms.BooleanField(
        label="Standing rule",
        required=False,
        help_text="Serve it for every task in its domain, held-out ones too.",
    )


class EditForm(MemoryForm):
    revision = forms.IntegerField(widget=forms.HiddenInput)


class GuardrailForm(forms.Form):
    title = forms.CharField()
    context = Paragraphs(rows=2, label="When it applies", required=False)
    content = Paragraphs(rows=4, label="Lesson", help_text="If you know the rule that was broken, state it.")


class KeepBothForm(forms.Form):
    context_a = Paragraphs(rows=2, label="When A applies", required=False)
    context_b = Paragraphs(rows=2, label="When B applies", required=False)
    compatible = forms.BooleanField(
        label="They do not contradict",
        required=False,
        help_text="The flag was wrong, so they need no conditions. Agents may get both at once.",
    )

    def clean(self) -> None:
        given = self.cleaned_data
        if self.errors or given["compatible"]:
            return
        for name in ("context_a", "context_b"):
            if not given[name]:
                self.add_error(name, "Say when it applies, or an agent could not choose between the two.")
        if not self.errors and _words(given["context_a"]) == _words(given["context_b"]):
            self.add_error("context_b", "This is A's condition too, so it does not tell them apart.")


class MergeForm(forms.Form):
    """Its initial content is both lessons, as material."""

    title = forms.CharField()
    content = Paragraphs(rows=5, label="Lesson")
    context = Paragraphs(rows=2, label="When it applies", required=False)
    domain = forms.CharField(required=False, help_text="It replaces both of theirs. Empty for every domain.")

    def clean_content(self) -> str:
        content: str = self.cleaned_data["content"]
        if _words(content) == _words(self.initial["content"]):
            raise forms.ValidationError(
                "This still says both things. Write the one lesson that agents should get."
            )
        return content


def _words(text: str) -> list[str]:
    return text.casefold().strip(". ").split()
