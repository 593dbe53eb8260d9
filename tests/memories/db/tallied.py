"""What the tallies must add up to, by plain loops over whole tables."""

from collections import Counter, defaultdict

from memories.models import (
    Finding,
    FixTally,
    MeanTally,
    ReceiptTally,
    Retrieval,
    RunTally,
    TaskMean,
    Trajectory,
)

RUN = ("bank_id", "domain", "agent", "model", "version", "outcome", "verdict_source", "aided")
MEAN = ("bank_id", "experiment", "arm", "first_domain", "mean")
FIX = ("count", "tasks", "successes", "failures", "repeated", "rejected")


def summed(tally, *fields):
    sums = Counter()
    for count, *key in tally.objects.values_list("count", *fields):
        sums[tuple(key)] += count
    return sums


def midnight(moment):
    return moment.replace(hour=0, minute=0, second=0, microsecond=0)


def assert_tallies_agree():
    runs = Trajectory.objects.values_list("started_at", *RUN)
    assert summed(RunTally, "started_at", *RUN) == Counter((midnight(at), *key) for at, *key in runs)
    assert summed(ReceiptTally, "bank_id", "created_at", "agent", "answered") == Counter(
        (r.bank_id, midnight(r.created_at), r.agent, bool(r.memory_ids)) for r in Retrieval.objects.all()
    )
    assert summed(MeanTally, *MEAN) == Counter(TaskMean.objects.values_list(*MEAN))
    stored, alike = defaultdict(Counter), defaultdict(list)
    for row in FixTally.objects.values("fix", *FIX):
        stored[row.pop("fix")].update(row)
    for finding in Finding.objects.filter(echo=False).select_related("trajectory"):
        alike[finding.bank_id, finding.domain, finding.signature, finding.variant].append(finding)
    expected = {found[0].fix: _counts(found) for found in alike.values()}
    assert {fix: counts for fix, counts in stored.items() if any(counts.values())} == expected


def _counts(findings):
    runs = [finding.trajectory for finding in findings]
    return Counter(
        count=len(runs),
        tasks=len({run.task_id or run.source_task_id or run.id for run in runs}),
        successes=sum(run.outcome == "success" for run in runs),
        failures=sum(run.outcome == "failure" for run in runs),
        repeated=sum(bool(finding.details.get("resent")) for finding in findings),
        rejected=sum(bool(finding.details.get("rejected")) for finding in findings),
    )
