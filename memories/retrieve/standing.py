"""Finding the standing rules for a task."""

from typing import NamedTuple
from uuid import UUID

from memories.db.sql import fetch
from memories.models import Bank
from memories.rules import domains, prompt
from memories.schemas.inputs import Query

RULES = """
    SELECT id, kind, title, content, context, evidence, agent, tags, array(
        SELECT target_id FROM memories_link WHERE source_id = m.id AND kind = 'entails'
    ) AS stands_for
    FROM memories_memory m
    WHERE bank_id = %(bank)s AND domain = ANY(%(domains)s) AND status = 'active' AND always
    ORDER BY length(domain), created_at, id
"""


class Rule(NamedTuple):
    id: UUID
    kind: str
    title: str
    content: str
    context: str
    evidence: str
    agent: str
    tags: list[str]
    stands_for: list[UUID]
    """The lessons that it entails, which need not be served beside it."""

    @property
    def entry(self) -> str:
        return prompt.render_rule(self)


def standing_rules(bank: Bank, query: Query) -> list[Rule]:
    """Return the rules of the task's domain and of those above it, the widest and oldest first."""
    if query.trigger != "task":
        return []
    rules = fetch(RULES, {"bank": bank.id, "domains": domains.lineage(query.domain)}, into=Rule)
    return [
        rule
        for rule in rules
        if query.kind in (None, rule.kind)
        and query.from_agent in ("", rule.agent)
        and {*query.tags} <= {*rule.tags}
    ]
