"""Filters, sorting and paging, all read from the query string."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote, urlencode

from django.core.paginator import Page, Paginator
from django.db import connection
from django.db.models import F, OuterRef, Q, QuerySet
from django.http import HttpRequest
from pydantic import BaseModel

from memories.models import Bank, Memory, Retrieval, Trajectory
from memories.schemas.filters import WHO
from memories.schemas.inputs import parse

PAGE_SIZE = 50
MOST_COUNTED = 5000
MOST_OPTIONS = 200
OPTIONS = """
    WITH RECURSIVE found(option) AS (
        SELECT ''::text UNION ALL
        SELECT (SELECT option FROM ({rows}) given WHERE option > found.option ORDER BY option LIMIT 1)
        FROM found WHERE option IS NOT NULL
    )
    SELECT option FROM found WHERE option <> '' LIMIT %s
"""

M = TypeVar("M", bound=BaseModel)

CHIPS = {
    "since": "From {:%-d %b %Y, %H:%M}",
    "until": "Before {:%-d %b %Y, %H:%M}",
    "agent": "Agent {}",
    "model": "Model {}",
    "version": "Version {}",
    "task_of": "Runs of the task “{}”",
    "tag": "Tagged {}",
    "external_id": "External id {}",
    "task_id": "Task {}",
    "exact": "This domain alone",
    "taught": "Taught “{}”",
    "aided": "Received a memory: {}",
    "error": "Met the error “{}”",
    "waiting": "Waiting to be processed: {}",
    "expired": "Text has expired: {}",
    "by_llm": "Judged by the LLM",
    "always": "Standing rules: {}",
    "memory": "Showed “{}”",
    "answered": "Returned a memory: {}",
    "arm": "One for each task in the {} arm",
    "experiment": "Experiment {}",
    "task_domain": "Domain {}",
}


def read_query(request: HttpRequest, model: type[M]) -> M:
    given = {name: value for name, value in request.GET.dict().items() if value}
    if request.GET.get("domain") == "":  # "All domains" was chosen, which ends a drill-down into one
        given.pop("exact", None)
    return parse(model, given)


def read_sort(request: HttpRequest, known: Collection[str], default: str) -> str:
    sort = request.GET.get("sort", "")
    return sort if sort.removeprefix("-") in known else default


class Pages(Paginator):  # type: ignore[type-arg]
    is_cut = False
    """There are more rows than `count`."""


def paginate(request: HttpRequest, rows: Any, *, count: int | None = None) -> Page[Any]:
    """The page of `rows` that `?page=` names. Without a `count`, a query's rows are counted only so far."""
    pages, number = Pages(rows, PAGE_SIZE), request.GET.get("page", "")
    if count is None and isinstance(rows, QuerySet):
        wanted = int(number) if number.isdecimal() and len(number) < 10 else 1
        most = max(MOST_COUNTED, (wanted + 1) * PAGE_SIZE)
        found = rows.order_by()[: most + 1].count()
        count, pages.is_cut = min(found, most), found > most
    if count is not None:
        pages.count = count
    return pages.get_page(number)


def outranking(*order: str) -> Q:
    """In a subquery, the rows that come before the outer one in this order. Ties go by id.

    With `~Exists`, it keeps the first of each group. DISTINCT ON would have to read all rows to show a page.
    """
    before = Q(id__lt=OuterRef("id"))
    for key in reversed(order):
        name, lookup = key.removeprefix("-"), "gt" if key.startswith("-") else "lt"
        before = Q(**{f"{name}__{lookup}": OuterRef(name)}) | Q(before, **{name: OuterRef(name)})
    return before


def distinct(rows: QuerySet[Any], field: str) -> list[str]:
    """The distinct values of `field`, by a loose index scan. It needs an index on (bank, `field`)."""
    sql, params = rows.exclude(**{field: ""}).order_by().values(option=F(field)).query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(OPTIONS.format(rows=sql), [*params, MOST_OPTIONS])
        return [option for (option,) in cursor.fetchall()]


def who_options(bank: Bank) -> dict[str, list[str]]:
    """The context of parts/who.html."""
    return {f"{field}s": distinct(Trajectory.of(bank), field) for field in WHO}


class Chip(NamedTuple):
    """A filter that came with a link, and has no control of its own."""

    name: str
    value: str
    label: str
    without: str


def narrowing(
    request: HttpRequest,
    filters: BaseModel,
    *,
    controls: Collection[str] = (),
    kept: Collection[str] = (),
    names: Mapping[str, str] = {},
) -> dict[str, Any]:
    """The context of parts/narrowing.html.

    `controls` are the filters that the page has fields for, and `kept` those that choose what it lists, which
    Clear leaves. `names` says what the filters that hold an id stand for.
    """
    given = {name: value for name, value in request.GET.dict().items() if value and name != "page"}
    labels = {
        name: label.format(names.get(name) or _in_words(getattr(filters, name)))
        for name, label in CHIPS.items()
        if name in filters.model_fields_set and name not in controls
    }
    no_domain = "exact" in labels and not given.keys() & {"domain", "task_domain"}
    if no_domain:
        labels["exact"] = "No domain"
    return {
        "filters": filters,
        "narrowing": [
            Chip(name, given[name], label, _address(request, given, given.keys() - {name}))
            for name, label in labels.items()
        ],
        "no_domain": no_domain,
        "filtered": bool(filters.model_fields_set - {"sort", *kept}),
        "cleared": _address(request, given, {"sort", *kept}),
    }


def _address(request: HttpRequest, query: Mapping[str, str], names: Collection[str]) -> str:
    chosen = {name: value for name, value in query.items() if name in names}
    return f"{quote(request.path)}?{urlencode(chosen)}".removesuffix("?")


def is_untouched(bank: Bank) -> bool:
    return not any(model.of(bank).exists() for model in (Trajectory, Memory, Retrieval))


def _in_words(value: object) -> object:
    return ("yes" if value else "no") if isinstance(value, bool) else value
