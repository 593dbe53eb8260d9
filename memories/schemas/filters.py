"""Filters on lists and figures. The API and the pages share them, so that both count the same rows."""

from typing import Literal

from django.db.models import Expression, F, Q, QuerySet
from django.db.models.functions import Coalesce
from pydantic import BaseModel, Field

from memories.models import DECIDED, Bank, Memory, Trajectory
from memories.models.full_text import has_words
from memories.schemas.fields import Domain, KindOrExample, Moment, Name


def under(domain: str, field: str = "domain") -> Q:
    """Match a domain and its subdomains."""
    return Q(**{field: domain}) | Q(**{f"{field}__startswith": f"{domain}."})


def unindexed(column: F | Expression) -> Expression:
    """Wrap a sort key so that Postgres cannot use its index, and uses the filter's index instead.

    Postgres might otherwise walk the column's index, hoping for early matches, and test every row it passes.
    """
    return Coalesce(column, column)


class Period(BaseModel):
    since: Moment | None = None
    until: Moment | None = Field(None, description="Exclusive.")
    agent: Name = ""

    def matches(self, time_field: str, agent_field: str = "agent") -> Q:
        given = {f"{time_field}__gte": self.since, f"{time_field}__lt": self.until, agent_field: self.agent}
        return Q(**{lookup: value for lookup, value in given.items() if value})

    def runs(self, bank: Bank) -> QuerySet[Trajectory]:
        return Trajectory.of(bank).filter(self.matches("started_at"))


class RunFilter(Period):
    status: Literal["queued", "processing", "done", "failed", ""] = ""
    domain: Domain = Field("", description="This domain and those under it.")
    verdict: Literal["success", "failure", "unknown", "aborted", ""] = ""
    decided: bool | None = Field(None, description="Whether a verdict counts, or is still awaited.")
    external_id: Name = ""
    task_id: Name = ""

    def runs(self, bank: Bank) -> QuerySet[Trajectory]:
        exact = self.model_dump(include={"status", "external_id", "task_id"})
        runs = super().runs(bank).filter(**{name: value for name, value in exact.items() if value})
        if self.domain:
            runs = runs.filter(under(self.domain))
        if self.verdict:
            runs = runs.filter(outcome__in=["unknown", ""] if self.verdict == "unknown" else [self.verdict])
        if self.decided is not None:
            runs = runs.filter(DECIDED if self.decided else ~DECIDED & ~Q(outcome="aborted"))
        return runs.order_by("-started_at", "id")


class MemoryFilter(BaseModel):
    status: Literal["pending", "active", "merged", "retired", ""] = ""
    domain: Domain = Field("", description="This domain and those under it.")
    kind: KindOrExample | Literal[""] = Field("", description="Examples are listed only if asked for.")
    always: bool | None = None
    tag: Name = ""
    q: Name = Field("", description="Words, or their beginnings, that must all occur in the text.")

    def memories(self, bank: Bank) -> QuerySet[Memory]:
        given = {"status": self.status, "kind": self.kind, "tags__contains": self.tag and [self.tag]}
        memories = Memory.examples_of(bank) if self.kind == "example" else Memory.of(bank)
        memories = memories.filter(**{lookup: value for lookup, value in given.items() if value})
        if self.always is not None:
            memories = memories.filter(always=self.always)
        if self.domain:
            memories = memories.filter(under(self.domain))
        return memories.filter(has_words(self.q)).order_by(self.sort_key(F("created_at")).desc(), "id")

    def sort_key(self, column: F | Expression) -> F | Expression:
        return unindexed(column) if self.q else column
