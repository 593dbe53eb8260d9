"""Filters on lists and figures. The API and the pages share them, so that both count the same rows."""

from typing import Literal

from django.contrib.postgres.search import SearchQuery
from django.db.models import Expression, F, OrderBy, Q, QuerySet, Value
from django.db.models.functions import Coalesce
from pydantic import BaseModel, Field

from memories.models import DECIDED, Bank, Memory, Source, Trajectory
from memories.models.full_text import matching
from memories.models.runs import TOKENS
from memories.rules import search
from memories.schemas.fields import Domain, KindOrExample, Moment, Name

WHO = ("agent", "model", "version")
RUN_ORDERS: dict[str, F | Expression] = {
    "started": F("started_at"),
    "steps": F("step_count"),
    "errors": F("tool_errors"),
    "duration": F("duration_ms"),
    "tokens": TOKENS,
    "cost": F("cost"),
}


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
    model: Name = ""
    version: Name = ""

    @property
    def who(self) -> dict[str, str]:
        """The `agent`, `model` and `version` that were given."""
        return {name: value for name in WHO if (value := getattr(self, name))}

    def during(self, time_field: str) -> Q:
        given = {f"{time_field}__gte": self.since, f"{time_field}__lt": self.until}
        return Q(**{lookup: value for lookup, value in given.items() if value})

    def runs(self, bank: Bank) -> QuerySet[Trajectory]:
        return Trajectory.of(bank).filter(self.during("started_at"), self.on_tallies())

    def on_tallies(self) -> Q:
        """The filters on runs, other than time, that a RunTally can answer too."""
        return Q(**self.who)

    def on_receipts(self) -> Q:
        return self.during("created_at") & self._agent() & self.on_their_runs()

    def on_memories(self) -> Q:
        """Match the agent's memories, or those that runs of the model or version taught, of any age."""
        taught = Source.objects.filter(self.on_their_runs(), withdrawn=False).values("memory")
        return self._agent() & (Q(id__in=taught) if self.on_their_runs() else Q())

    def on_their_runs(self) -> Q:
        """Match rows by their run's model and version, which only a run has."""
        return Q(**{f"trajectory__{name}": value for name, value in self.who.items() if name != "agent"})

    def _agent(self) -> Q:
        return Q(agent=self.agent) if self.agent else Q()


class DomainPeriod(Period):
    domain: Domain = Field("", description="This domain and those under it.")

    def on_tallies(self) -> Q:
        return super().on_tallies() & (under(self.domain) if self.domain else Q())


class RunFilter(DomainPeriod):
    status: Literal["queued", "processing", "done", "failed", ""] = ""
    verdict: Literal["success", "failure", "unknown", "aborted", ""] = ""
    decided: bool | None = Field(None, description="Whether a verdict counts, or is still awaited.")
    external_id: Name = ""
    task_id: Name = ""
    subject_id: Name = ""
    ref: Name = ""
    q: Name = Field("", description="Words, or their beginnings, that must all be in the task or transcript.")
    tool: Name = Field("", description="A tool or a program that the run called.")
    has_errors: bool | None = None
    sort: str = Field(
        "-started", pattern=f"^-?({'|'.join(RUN_ORDERS)})$", description="With `-`, descending."
    )

    def runs(self, bank: Bank) -> QuerySet[Trajectory]:
        exact = self.model_dump(include={"status", "external_id", "task_id"})
        exact["subject"] = bank.hash_subject(self.subject_id)
        runs = super().runs(bank).filter(**{name: value for name, value in exact.items() if value})
        if self.ref:
            runs = runs.exclude(refs=[]).filter(refs__contains=[self.ref])
        if self.has_errors is not None:
            runs = runs.filter(Q(tool_errors__gt=0) if self.has_errors else Q(tool_errors=0))
        if self.q or self.tool:
            wanted = search.query(self.q, self.tool)
            runs = runs.filter(reading__words=_TsQuery(Value(wanted))) if wanted else runs.none()
        return runs.order_by(*self.order())

    def on_tallies(self) -> Q:
        chosen = super().on_tallies()
        if self.verdict:
            chosen &= Q(outcome__in=["unknown", ""] if self.verdict == "unknown" else [self.verdict])
        if self.decided is not None:
            chosen &= DECIDED if self.decided else ~DECIDED & ~Q(outcome="aborted")
        return chosen

    def order(self) -> list[OrderBy | str]:
        if self.sort.endswith("started"):
            return ["-started_at", "id"] if self.sort.startswith("-") else ["started_at", "id"]
        key = RUN_ORDERS[self.sort.lstrip("-")]
        return [OrderBy(key, descending=self.sort.startswith("-"), nulls_last=True), "-started_at", "id"]


class _TsQuery(SearchQuery):
    """A tsquery as it is written. `to_tsquery` would parse its lexemes again."""

    template = "(%(expressions)s)::tsquery"


class MemoryFilter(BaseModel):
    status: Literal["pending", "active", "merged", "retired", ""] = ""
    domain: Domain = Field("", description="This domain and those under it.")
    kind: KindOrExample | Literal[""] = Field("", description="Examples are listed only if asked for.")
    always: bool | None = None
    tag: Name = ""
    q: Name = Field(
        "", description='Words, their beginnings or "phrases", all in its text or tags; or its id.'
    )

    def memories(self, bank: Bank) -> QuerySet[Memory]:
        given = {"status": self.status, "kind": self.kind, "tags__contains": self.tag and [self.tag]}
        memories = Memory.examples_of(bank) if self.kind == "example" else Memory.of(bank)
        memories = memories.filter(**{lookup: value for lookup, value in given.items() if value})
        if self.always is not None:
            memories = memories.filter(always=self.always)
        if self.domain:
            memories = memories.filter(under(self.domain))
        return memories.filter(matching(self.q)).order_by(self.sort_key(F("created_at")).desc(), "id")

    def sort_key(self, column: F | Expression) -> F | Expression:
        return unindexed(column) if self.q else column
