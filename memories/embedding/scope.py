"""Which memories and source tasks a search may look at."""

from typing import Any
from uuid import UUID

from memories.embedding.nearest import Among
from memories.rules.domains import family

# The text_pattern_ops comparisons: everything that starts with "root." lies between these bounds.
_UNDER_ROOT = "o.domain = %(root)s OR (o.domain ~>=~ %(below)s AND o.domain ~<~ %(beyond)s)"
_FILTERS = {
    "kind": "o.kind = %(kind)s",
    "agent": "o.agent = %(agent)s",
    "tags": "o.tags @> %(tags)s::text[]",
}


def memories_in(bank_id: UUID, domain: str, scope: str, **filters: Any) -> Among:
    """Active memories. `filters` may give a `kind`, an `agent` and `tags`."""
    where, params = _place(bank_id, domain, scope)
    given = {name: tuple(value) if name == "tags" else value for name, value in filters.items() if value}
    conditions = [where, "o.status = 'active'", *(_FILTERS[name] for name in given)]
    return Among(
        "memories_memory", "memories_memoryvector", " AND ".join(conditions), (*(params | given).items(),)
    )


def tasks_in(bank_id: UUID, domain: str, scope: str) -> Among:
    where, params = _place(bank_id, domain, scope)
    return Among("memories_sourcetask", "memories_taskvector", where, (*params.items(),))


def _place(bank_id: UUID, domain: str, scope: str) -> tuple[str, dict[str, Any]]:
    """`scope` is as in POST /retrieve, or `kin`: the family alone, where no domain is a family too."""
    if scope == "bank" or (not domain and scope != "kin"):
        return "o.bank_id = %(bank)s", {"bank": bank_id}
    root = domain if scope == "domain" else family(domain)
    within = f"{_UNDER_ROOT} OR o.domain = ''" if scope == "family" else _UNDER_ROOT
    params = {"bank": bank_id, "root": root, "below": f"{root}.", "beyond": f"{root}/"}
    return f"o.bank_id = %(bank)s AND ({within})", params
