"""Template tags and filters for figures, times, links and controls."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal
from typing import Any
from urllib.parse import urlencode

from django import template
from django.template import RequestContext
from django.urls import get_script_prefix, reverse
from django.utils import timezone
from django.utils.dateformat import format as format_date
from django.utils.html import escape, format_html
from django.utils.safestring import mark_safe

# Pages that the top bar has no word for, each with the part of the address that it counts as.
GROUPED = {
    "retrievals": "",
    "evaluations": "",
    "errors": "failures",
    "tasks": "failures",
    "agents": "failures",
}

register = template.Library()

MISSING = "–"


def rounded(value: float, places: int = 0) -> Decimal:
    """Round a half away from zero, as `floatformat` does. Python would round it to the even side."""
    return Decimal(f"{value:.{places + 8}f}").quantize(Decimal(10) ** -places, ROUND_HALF_UP)


@register.filter
def percent(share: float | None) -> str:
    return MISSING if share is None else f"{rounded(100 * share)}%"


@register.filter
def counted(count: int, noun: str) -> str:
    """Format "1 run" or "2 runs". For an irregular plural, `noun` is both forms: "memory,memories"."""
    one, _, many = noun.partition(",")
    return f"{count:,} {one if count == 1 else many or one + 's'}"


@register.filter
def at(mapping: Mapping[object, object], key: object) -> object:
    return mapping.get(key, ())


@register.filter
def with_code(text: str) -> str:
    """Wrap `backticked` words in <code>. It is the only markup that a lesson has."""
    return mark_safe(re.sub(r"(?<!`)`([^`\n]+)`(?!`)", r"<code>\1</code>", escape(text)))


@register.filter
def ago(moment: datetime | None) -> str:
    if not moment:
        return MISSING
    minutes = (timezone.now() - moment).total_seconds() // 60
    if not -1 <= minutes < 30 * 24 * 60:
        text = format_date(moment, "j M Y")
    elif minutes >= 24 * 60:
        text = f"{minutes // (24 * 60):.0f}d ago"
    elif minutes >= 60:
        text = f"{minutes // 60:.0f}h ago"
    else:
        text = f"{minutes:.0f}m ago" if minutes >= 1 else "just now"
    exact = format_date(moment, "j M Y, H:i:s e")
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, text)


@register.filter
def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return MISSING
    minutes, seconds = divmod(rounded(milliseconds / 1000), 60)
    return f"{minutes:,}m {seconds}s" if minutes else f"{rounded(milliseconds / 1000, 1)}s"


@register.filter
def amount(value: float | None, places: int = 0) -> str:
    return MISSING if value is None else f"{rounded(value, places):,f}"


@register.simple_tag
def link(route: str, base: Mapping[str, object] | None = None, /, **params: object) -> str:
    """A route's URL with a query string. Empty parameters are left out."""
    given = {name: value for name, value in {**(base or {}), **params}.items() if value}
    return f"{reverse(route)}?{urlencode(given)}".removesuffix("?")


@register.simple_tag(takes_context=True)
def without(context: RequestContext, name: str) -> str:
    """This page's query string, less one filter."""
    return urlencode({key: value for key, value in context.request.GET.items() if key not in (name, "page")})


@register.simple_tag
def current(value: object, chosen: object) -> str:
    return format_html('aria-current="{}"', "true") if value == chosen else ""


@register.simple_tag(takes_context=True)
def section(context: RequestContext, route: str) -> str:
    """The `href` of a top bar link, plus `aria-current` on every page of that link's section."""
    href = reverse(route)
    part = context.request.path.removeprefix(get_script_prefix()).strip("/").partition("/")[0]
    here = GROUPED.get(part, part) == href.removeprefix(reverse("overview"))
    return format_html('href="{}" {}', href, current(here, True))


@register.simple_tag(takes_context=True)
def sort_header(context: RequestContext, label: str, first: str, classes: str = "") -> str:
    """A column heading that sorts by `first` (such as "-value"), or in reverse if already so sorted."""
    sort: str = context["sort"]
    query = context.request.GET.copy()
    query.pop("page", None)
    query["sort"] = first if sort != first else f"-{first}".removeprefix("--")
    direction = "descending" if sort.startswith("-") else "ascending"
    state = format_html('aria-sort="{}"', direction) if sort.lstrip("-") == first.lstrip("-") else ""
    return format_html(
        '<th class="{}" {}><a href="?{}">{}</a></th>', classes, state, query.urlencode(), label
    )


@register.inclusion_tag("parts/select.html")
def select(
    name: str, options: Iterable[Any], chosen: str | None, blank: str = "", label: str = ""
) -> dict[str, Any]:
    """A <select> of `options`, which are values or (value, label) pairs. `chosen` is added if missing."""
    labels = dict((option, option) if isinstance(option, str) else option for option in options)
    if chosen:
        labels.setdefault(chosen, chosen)
    return {"name": name, "options": labels.items(), "chosen": chosen, "blank": blank, "title": label or name}
