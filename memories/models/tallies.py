"""Counts that Postgres keeps as rows come, change and go, so that nothing has to count a year of rows.

A trigger only ever adds a tally, of +1 or -1, so writers never wait for each other. Read tallies by summing
them. `memories.db.tallies` folds the new ones into the old.
"""

from dataclasses import dataclass, field
from typing import ClassVar, Self

from django.db import models
from django.db.models import Q

from memories.models.triggers import Trigger

LOOSE = Q(folded=False)


@dataclass(frozen=True)
class Counting:
    """What a tally counts. In the SQL, `{row}` is a row of `source`."""

    source: str
    watched: str
    """The columns that the other SQL reads."""
    keys: dict[str, str]
    """The first two name the tallies that are folded together."""
    more: dict[str, str] = field(default_factory=dict)
    """Counts besides `count`, each of the rows that meet a condition."""
    only: str = "true"

    def trigger(self, table: str, *, first: str = "") -> Trigger:
        """It runs before the change, when it sees what its statement did to earlier rows."""
        return Trigger(
            name=f"keep_{table}",
            when=f"BEFORE INSERT OR DELETE OR UPDATE OF {self.watched} ON {self.source} FOR EACH ROW",
            body=f"""
                {first}
                IF TG_OP = 'UPDATE' AND {self._columns("OLD")} IS NOT DISTINCT FROM {self._columns("NEW")}
                    THEN RETURN NEW; END IF;
                IF TG_OP <> 'INSERT' THEN {self._add(table, "OLD", -1)} END IF;
                IF TG_OP = 'DELETE' THEN RETURN OLD; END IF;
                {self._add(table, "NEW", 1)} RETURN NEW;
            """,
        )

    def _columns(self, row: str) -> str:
        return f"({', '.join(f'{row}.{name}' for name in self.watched.split(', '))})"

    def _add(self, table: str, row: str, sign: int) -> str:
        more = {name: f"{sign} * (({test}) IS TRUE)::int" for name, test in self.more.items()}
        values = {**self.keys, "count": str(sign), **more}
        insert = f"INSERT INTO {table} ({', '.join(values)}) SELECT {', '.join(values.values())}"
        return f"{insert} WHERE {self.only};".format(row=row)


def _copied(*names: str) -> dict[str, str]:
    return {name: f"{{row}}.{name}" for name in names}


def _day(name: str) -> dict[str, str]:
    return {name: f"date_trunc('day', {{row}}.{name}, 'UTC')"}


RUNS = Counting(
    "memories_trajectory",
    watched="started_at, domain, agent, model, version, outcome, verdict_source, aided",
    keys=_copied("bank_id")
    | _day("started_at")
    | _copied("domain", "agent", "model", "version", "outcome", "verdict_source", "aided"),
)
RECEIPTS = Counting(
    "memories_retrieval",
    watched="created_at, agent, memory_ids",
    keys=_copied("bank_id")
    | _day("created_at")
    | _copied("agent")
    | {"answered": "cardinality({row}.memory_ids) > 0"},
)
MEANS = Counting(
    "memories_taskmean",
    watched="experiment, arm, first_domain, mean",
    keys=_copied("bank_id", "experiment", "arm", "first_domain", "mean"),
)
# Hashes stand for a finding's signature and variant, which quote runs.
LESSON = "md5(jsonb_build_array({bank}, {domain}, {signature})::text)::uuid"
FIXES = Counting(
    "memories_finding",
    watched="domain, signature, variant, details, echo, fix, run_task, run_outcome",
    keys={
        "lesson": LESSON.format(bank="{row}.bank_id", domain="{row}.domain", signature="{row}.signature"),
        **_copied("fix", "bank_id"),
    },
    more={
        "tasks": """NOT EXISTS (
            SELECT FROM memories_finding
            WHERE fix = {row}.fix AND run_task = {row}.run_task AND id <> {row}.id
        )""",
        "successes": "{row}.run_outcome = 'success'",
        "failures": "{row}.run_outcome = 'failure'",
        "repeated": "{row}.details -> 'resent' = 'true'",
        "rejected": "{row}.details -> 'rejected' = 'true'",
    },
    only="{row}.fix IS NOT NULL",
)
FILL_IN_FINDING = """
    IF TG_OP <> 'DELETE' THEN
        NEW.fix = CASE WHEN NOT NEW.echo
            THEN md5(jsonb_build_array(NEW.bank_id, NEW.domain, NEW.signature, NEW.variant)::text)::uuid END;
        SELECT md5(coalesce(nullif(task_id, ''), source_task_id::text, id::text))::uuid, outcome, created_at
        INTO NEW.run_task, NEW.run_outcome, NEW.run_at FROM memories_trajectory WHERE id = NEW.trajectory_id;
    END IF;
"""
REFILL_FINDINGS = Trigger(
    name="refill_findings",
    when="""
        AFTER UPDATE OF task_id, source_task_id, outcome ON memories_trajectory FOR EACH ROW
        WHEN ((OLD.task_id, OLD.source_task_id, OLD.outcome)
            IS DISTINCT FROM (NEW.task_id, NEW.source_task_id, NEW.outcome))
    """,
    body="UPDATE memories_finding SET fix = NULL WHERE trajectory_id = NEW.id; RETURN NULL;",
)


class Tallied(models.Model):
    counting: ClassVar[Counting]

    id = models.BigAutoField(primary_key=True)
    bank = models.ForeignKey(
        "memories.Bank", models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    count = models.IntegerField()
    folded = models.BooleanField(db_default=False)

    objects: ClassVar[models.Manager[Self]] = models.Manager()

    class Meta:
        abstract = True


class RunTally(Tallied):
    """A UTC day's runs. Its fields are named as a run's are, so that the same filters serve both."""

    counting = RUNS

    started_at = models.DateTimeField()
    domain = models.TextField()
    agent = models.TextField()
    model = models.TextField()
    version = models.TextField()
    outcome = models.TextField()
    verdict_source = models.TextField()
    aided = models.BooleanField()

    class Meta:
        constraints = [RUNS.trigger("memories_runtally")]
        indexes = [
            models.Index(fields=["bank", "started_at"], name="run_tally_by_day"),
            models.Index(fields=["id"], condition=LOOSE, name="run_tally_loose"),
        ]


class ReceiptTally(Tallied):
    """A UTC day's receipts."""

    counting = RECEIPTS

    created_at = models.DateTimeField()
    agent = models.TextField()
    answered = models.BooleanField()

    class Meta:
        constraints = [RECEIPTS.trigger("memories_receipttally")]
        indexes = [
            models.Index(fields=["bank", "created_at"], name="receipt_tally_by_day"),
            models.Index(fields=["id"], condition=LOOSE, name="receipt_tally_loose"),
        ]


class MeanTally(Tallied):
    """An experiment's tasks that have one success rate."""

    counting = MEANS

    experiment = models.PositiveIntegerField()
    arm = models.TextField()
    first_domain = models.TextField()
    mean = models.FloatField()

    class Meta:
        constraints = [MEANS.trigger("memories_meantally")]
        indexes = [
            models.Index(fields=["bank", "experiment"], name="mean_tally_by_experiment"),
            models.Index(fields=["id"], condition=LOOSE, name="mean_tally_loose"),
        ]


class FixTally(Tallied):
    """The findings of one signature and variant, without echoes. See rules.lessons.Support."""

    counting = FIXES

    lesson = models.UUIDField()
    fix = models.UUIDField()
    tasks = models.IntegerField()
    successes = models.IntegerField()
    failures = models.IntegerField()
    repeated = models.IntegerField()
    rejected = models.IntegerField()

    class Meta:
        constraints = [FIXES.trigger("memories_fixtally", first=FILL_IN_FINDING), REFILL_FINDINGS]
        indexes = [
            models.Index(fields=["lesson", "fix"], name="fix_tally_by_lesson"),
            models.Index(fields=["id"], condition=LOOSE, name="fix_tally_loose"),
        ]
