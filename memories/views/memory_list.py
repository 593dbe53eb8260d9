from uuid import UUID

from django.db.models import Count, Expression, F, OrderBy, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from pydantic import BaseModel

from memories.access.actors import Actor
from memories.models import Bank, Memory, Trajectory
from memories.models.lessons import TITLE_ORDER
from memories.schemas.filters import MemoryFilter, Period
from memories.schemas.inputs import parse
from memories.views.base import page
from memories.views.listing import (
    distinct,
    is_untouched,
    narrowing,
    paginate,
    read_query,
    read_sort,
)

TABS = ["active", "pending", "merged", "retired"]
ORDERS: dict[str, F | Expression] = {
    "value": F("value"),
    "confidence": F("confidence"),
    "successes": F("successes"),
    "sources": F("source_count"),
    "used": F("last_used_at"),
    "title": TITLE_ORDER,
    "created": F("created_at"),
}
ORDER_NAMES = {"-value": "Most valuable", "-created": "Newest", "-used": "Last used", "title": "By title"}


class MemoryListFilter(MemoryFilter, Period):
    exact: bool = False

    def in_any_state(self, bank: Bank) -> QuerySet[Memory]:
        memories = (
            self.model_copy(update={"status": ""})
            .memories(bank)
            .filter(self.during("created_at"), self.on_memories())
        )
        return memories.filter(domain=self.domain) if self.exact else memories


class Selection(BaseModel):
    selected: list[UUID]


@page()
def memory_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters = read_query(request, MemoryListFilter)
    is_examples = filters.kind == "example"
    sort = read_sort(request, ORDERS, "-created" if is_examples else "-value")
    status, matching = filters.status or "active", filters.in_any_state(actor.bank)
    counts = dict(matching.order_by().values_list("status").annotate(n=Count("*")))
    order = _order(filters, sort)
    found = paginate(
        request, matching.filter(status=status).order_by(*order).values("id"), count=counts.get(status, 0)
    )
    # The page's ids come from an index-only scan, so only those rows are read in full.
    found.object_list = Memory.objects.filter(id__in=found.object_list).order_by(*order)
    selected = parse(Selection, {"selected": request.GET.getlist("selected")}).selected
    context = {
        **narrowing(request, filters, kept=["status", "kind"] if is_examples else ["status"]),
        "is_examples": is_examples,
        "status": status,
        "sort": sort,
        "orders": ({sort: "As the heading shows"} | ORDER_NAMES).items(),
        "tabs": [(tab, counts.get(tab, 0)) for tab in TABS if not (is_examples and tab == "merged")],
        "page": found,
        "selected": selected,
        "selected_elsewhere": Memory.everything_in(actor.bank)
        .filter(id__in=selected, status=status)
        .exclude(id__in=[memory.id for memory in found]),
        "domains": distinct(Trajectory.of(actor.bank) if is_examples else Memory.of(actor.bank), "domain"),
        "kinds": Memory.Kind.choices,
        "untouched": not counts and is_untouched(actor.bank),
    }
    return TemplateResponse(request, "memories/list.html", context)


def _order(filters: MemoryListFilter, sort: str) -> list[OrderBy | str]:
    """The ORDER BY terms. Sorting by last use puts never-used memories last in both directions."""
    key = filters.sort_key(ORDERS[sort.lstrip("-")])
    first = key.desc(nulls_last=sort == "-used" or None) if sort.startswith("-") else key.asc()
    return [first, "-source_count", "id"]
