"""Bringing a bank's rows from an earlier release up to the current rules, after a migration or a restore.

No lesson is reworded or deleted. Lessons that would not pass the gate today go to review.
"""

from uuid import UUID

from django.db.models import F, Func, OuterRef, Subquery, TextField, Value
from django.db.models.expressions import CombinedExpression
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce, Left

from memories.access.actors import Actor
from memories.db.locks import writing
from memories.db.tallies import count_again
from memories.lessons.gate import allowed_status, doubt_of_run, hazard_in_wording
from memories.lessons.history import change
from memories.lessons.schedule import read_in_background
from memories.models import (
    Balance,
    Bank,
    Finding,
    Judge,
    LlmCall,
    Memory,
    Outcome,
    Recording,
    Result,
    Retrieval,
    Trajectory,
    Verdict,
)
from memories.models.banks import RELEASE
from memories.outcomes.figures import enter_all
from memories.rules import lessons, safety
from memories.rules.echoes import without_echoes
from memories.rules.lessons.people import CORRECTION, FROM_A_USER, REJECTED
from memories.rules.lessons.records import VAGUE_FIXES

# Where a new default would change what agents are served, a bank from 0.1.0 keeps what it had.
DEFAULTS_OF_0_1 = {"review_feedback": False, "examples": "off"}
# Another process that is starting may be at it.
WAIT_SECONDS = 3600
NO_WHOLE_FIX = "It names only a part of what its run did, or a step that did not do the job."
FROM_A_CRASH = "It is the text of an exception, which says nothing about how to do the task."


def upgrade_banks() -> None:
    for bank_id in Bank.objects.exclude(release=RELEASE).values_list("id", flat=True):
        upgrade(bank_id)


def upgrade(bank_id: UUID) -> None:
    """Upgrade the bank in one transaction, unless it is up to date."""
    bank = Bank.objects.get(id=bank_id)
    with writing(bank, wait=WAIT_SECONDS):
        bank.refresh_from_db()
        if bank.release == RELEASE:
            return
        count_again(bank)
        _keep_baselines(bank)
        if not Balance.objects.filter(memory__bank=bank).exists():  # a restore has made them
            enter_all(bank.id)
        _name_judges(bank)
        _judge_findings(bank)
        _name_models(bank)
        read_in_background(bank)
        for memory in Memory.of(bank).exclude(origin=Memory.Origin.PERSON).iterator(200):
            _screen(Actor.system(bank, "upgrade"), memory)
        Bank.objects.filter(id=bank_id).update(release=RELEASE, overrides=DEFAULTS_OF_0_1 | bank.overrides)


def _keep_baselines(bank: Bank) -> None:
    """Copy each outcome's baseline to its receipt."""
    outcomes = Outcome.of(bank).exclude(retrieval=None)
    measured = Subquery(outcomes.filter(retrieval=OuterRef("pk")).values("baseline")[:1])
    Retrieval.of(bank).filter(id__in=outcomes.values("retrieval")).update(baseline=measured)


def _name_judges(bank: Bank) -> None:
    """Give each LLM verdict the model that was asked. The next consolidation then weighs it by its record."""
    calls = LlmCall.objects.filter(trajectory=OuterRef("trajectory"), purpose="judge").order_by("-created_at")
    model = Coalesce(Subquery(calls.values("model")[:1]), Value(""), output_field=TextField())
    verdicts = Verdict.of(bank).filter(source=Judge.LLM)
    verdicts.update(model=model)
    labelled = verdicts.filter(trajectory__verdict_source__in=[Judge.REPORTED, Judge.HUMAN])
    for outcome in (Result.SUCCESS, Result.FAILURE):
        labelled.filter(trajectory__outcome=outcome).update(truth=outcome)


def _name_models(bank: Bank) -> None:
    """Give each imported run the model that its metadata names."""
    named = Recording.objects.filter(pk=OuterRef("pk")).values(name=Left(KT("metadata__model"), 300))
    runs = Trajectory.of(bank).filter(recording__metadata__has_key="model")
    runs.update(model=Coalesce(Subquery(named), Value(""), output_field=TextField()))


def _judge_findings(bank: Bank) -> None:
    """Add `hazard` to risky findings. Only one run is reread for all findings with the same fix."""
    findings = Finding.of(bank)
    alike = ("domain", "signature", "variant")
    for finding in (
        findings.order_by(*alike, "trajectory__expired", "created_at").distinct(*alike).iterator(200)
    ):
        if hazard := _hazard_of(finding):
            marked = CombinedExpression(
                F("details"), "||", Func(Value("hazard"), Value(hazard), function="jsonb_build_object")
            )
            findings.filter(**{name: getattr(finding, name) for name in alike}).update(details=marked)


def _hazard_of(old: Finding) -> str:
    error, fix, run = old.details.get("error", ""), old.details.get("fix", ""), old.trajectory
    if safety.gives_orders(error):
        return safety.GIVES_ORDERS
    if not old.variant or old.variant in VAGUE_FIXES:
        return ""
    if run.expired:
        return safety.hazard_in_text(fix) or NO_WHOLE_FIX * ("…" in fix)
    found = lessons.find(without_echoes(run.recording.transcript))
    now = next((finding.details for finding in found if finding.signature == old.signature), {})
    same_fix = old.kind == "sequence" or ("…" not in fix and "fix" in now)
    return now.get("hazard") or REJECTED * now.get("rejected", False) or NO_WHOLE_FIX * (not same_fix)


def _screen(actor: Actor, memory: Memory) -> None:
    if memory.edited and memory.history.values("content").distinct().count() > 1:
        # A person wrote its content, so it needs no approval, and the rules' counts are not about it.
        Memory.objects.filter(id=memory.id).update(evidence="")
    elif reason := _reason_to_hold(memory):
        memory.hold_reason = reason
        if allowed_status(memory, wanted=memory.status) != memory.status:
            change(actor, memory, "held", note=reason, hold_reason=reason, status=Memory.Status.PENDING)
        else:
            memory.save(update_fields=["hold_reason"])


def _reason_to_hold(memory: Memory) -> str:
    if memory.signature:
        return _hazard_of_rule_lesson(memory)
    if memory.origin == Memory.Origin.RULE and memory.description == CORRECTION:
        return FROM_A_USER
    if memory.origin == Memory.Origin.RULE and lessons.is_exception(
        memory.content.partition("feedback: ")[2]
    ):
        return FROM_A_CRASH
    sources = memory.sources.exclude(trajectory=None).select_related("trajectory__recording")[:3]
    if not sources and memory.origin == Memory.Origin.AGENT:  # an agent wrote it down itself
        return ""
    doubts = (
        doubt_of_run(memory, s.trajectory.recording.transcript, s.steps) for s in sources if s.trajectory
    )
    return hazard_in_wording(memory) or next(filter(None, doubts), "")


def _hazard_of_rule_lesson(memory: Memory) -> str:
    """Return the hazard of the finding behind the lesson, or of the error's advice that 0.1.0 quoted."""
    risky = Finding.of(memory.bank).filter(
        domain=memory.domain, signature=memory.signature, details__has_key="hazard"
    )
    for details in risky.distinct("variant").values_list("details", flat=True):
        words = [details.get("fix", ""), *details.get("tools", [])]
        if details["hazard"] == safety.GIVES_ORDERS or all(word in memory.content for word in words):
            return str(details["hazard"])
    advice = memory.content.partition("The error adds: “")[2].partition("”")[0]
    return safety.hazard_in_text(advice) or safety.GIVES_ORDERS * safety.is_injection(memory.content)
