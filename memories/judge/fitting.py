"""Refitting each domain's heuristic judge as labels arrive, at a cost independent of the bank's size."""

from datetime import datetime, timedelta
from functools import lru_cache

from django.utils import timezone

from memories.db.sql import fetch
from memories.judge.labelled_runs import examples, labelled
from memories.models import Bank, FittedJudge, Trajectory
from memories.rules.judging import VERSION, Fit, Panel, fit_panel

# Refit when the labels grow by this share. A labelled run is judged only to measure the judge, so its
# fit may be staler.
GROWTH, GROWTH_IF_LABELLED = 0.05, 0.5
MOST_LABELS = 10_000
# Removing a label does not count as growth, so this age limit makes sure that the model forgets it.
MAX_AGE = timedelta(hours=1)

_STATE = """
SELECT judge.created_at, judge.labels, (
    SELECT count(*) FROM memories_verdict verdict
    WHERE verdict.bank_id = judge.bank_id AND verdict.source IN ('reported', 'human')
        AND verdict.created_at > greatest(judge.created_at, %(oldest)s)
        AND (SELECT domain FROM memories_trajectory WHERE id = verdict.trajectory_id) = judge.domain
)
FROM memories_fittedjudge judge
WHERE judge.bank_id = %(bank)s AND judge.domain = %(domain)s AND judge.created_at > %(oldest)s
"""


def fit_for(run: Trajectory) -> Fit:
    """Return an up-to-date fitted judge that has not seen this run's label, usually in one query."""
    growth = GROWTH_IF_LABELLED if run.labelled else GROWTH
    fitted_at = _fresh_since(run.bank, run.domain, growth)
    panel = _stored(run.bank, run.domain, fitted_at) if fitted_at else None
    return (panel or refit(run.bank, run.domain)).fit_for(run.pk.hex)


def refit(bank: Bank, domain: str) -> Panel:
    """Fit and store the domain's judge.

    Workers may do this at once. Each fit records when it began, so any labels it missed count as new.
    """
    began, runs = timezone.now(), labelled(bank).filter(domain=domain)
    labels = runs[:MOST_LABELS].count()
    panel = fit_panel(examples(runs)) if labels else Panel()
    model = {"version": VERSION, **panel.model_dump()} if labels else None
    FittedJudge.objects.bulk_create(
        [FittedJudge(bank=bank, domain=domain, created_at=began, labels=labels, model=model)],
        update_conflicts=True,
        unique_fields=["bank", "domain"],
        update_fields=["created_at", "labels", "model"],
    )
    return panel


def _fresh_since(bank: Bank, domain: str, growth: float) -> datetime | None:
    """Return when the domain's judge was fitted, or None if it is missing or stale."""
    state = fetch(_STATE, {"bank": bank.pk, "domain": domain, "oldest": timezone.now() - MAX_AGE})
    [(fitted_at, labels, new_labels)] = state or [(None, 0, 0)]
    return fitted_at if new_labels <= growth * labels else None


@lru_cache(maxsize=32)
def _stored(bank: Bank, domain: str, fitted_at: datetime) -> Panel | None:
    """Load the judge, or None if its features are of another version. `fitted_at` only keys the cache."""
    model = FittedJudge.of(bank).filter(domain=domain).values_list("model", flat=True).first()
    if model is None:
        return Panel()
    return Panel.model_validate(model) if model["version"] == VERSION else None
