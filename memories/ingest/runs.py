"""Validating, redacting and storing an incoming run."""

import json
import re
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple
from uuid import UUID

from django.conf import settings
from django.db import IntegrityError
from django.db.models import Q

from memories.access import audit
from memories.access.actors import Actor
from memories.db import jobs, rows
from memories.db.locks import require_no_lock, storing_run, writing
from memories.errors import Conflict, Invalid, NotFound
from memories.formats.log import read_log
from memories.formats.messages import read_messages
from memories.formats.task import infer_task
from memories.lessons.sources import withdraw, withdraw_model_lessons
from memories.models import Bank, Judge, Matts, Recording, Result, Retrieval, Trajectory, Verdict
from memories.rules.prompt import without_prompts
from memories.rules.redaction import redact, redact_json
from memories.rules.redaction.steps import redact_step
from memories.rules.text import abridge, digest
from memories.rules.traces import count_tools, with_patterns
from memories.runs import readings
from memories.runs.continuations import replace_recording
from memories.runs.matts import compare_again
from memories.runs.verdicts import choose_verdict, choose_verdict_and_credit, claim_early_reports, follow_refs
from memories.schemas.fields import MAX_TASK_CHARS
from memories.schemas.inputs import NewRun, Record, Usage
from memories.transcript import Transcript

# Fields that 0.1.0 lacked. They enter a run's digest only when set, so that a run stored by 0.1.0
# has the same digest when it is sent again.
LATER_FIELDS = ("aborted", "solution", "usage", "model", "version", "refs")
# Matches a provider's outage. A plain `TimeoutError` is left out: it may mean the agent was too slow.
_OUTAGE = re.compile(
    r"\w*(?:\wTimeout|Connect|RateLimit|Throttl|Overloaded|Unavailable|InternalServer|ResourceExhausted)\w*:"
    r"|\w+(?:Error|Exception): (?:(?:Error code|status_code|\w+ error)\W+)?(?:408|429|5\d\d)\b"
)


class Recorded(NamedTuple):
    run: Trajectory
    created: bool
    changed: bool


class Redacted(NamedTuple):
    """A run with all the slow work on it done."""

    sent: NewRun
    data: dict[str, Any]
    marked: dict[str, Any]
    """The transcript in `data`, with the bank's error patterns."""
    facts: dict[str, Any]


def record_run(actor: Actor, sent: NewRun, *, bulk: bool = False) -> Recorded:
    """Store and queue a run. If its `external_id` is known and its content differs, replace the old run."""
    return store_run(actor, redact_run(actor.bank, sent), bulk=bulk)


def redact_run(bank: Bank, sent: NewRun) -> Redacted:
    require_no_lock()
    if sent.matts_id:
        group = Matts.of(bank).find(sent.matts_id)
        sent = sent.model_copy(
            update={"task": sent.task or group.task, "domain": sent.domain or group.domain}
        )
    fields = bank.settings.redact_fields
    sent = sent.redacted(fields)
    transcript = _redacted(read_transcript(sent), fields)
    told = (sent.task, sent.outcome, sent.aborted, sent.feedback, sent.solution, sent.lessons)
    if not (transcript.steps or any(told)):
        raise Invalid(f"{'log' if sent.messages is None else 'messages'}: It is empty, and no task is given.")
    sent = sent.model_copy(update={"metadata": redact_json(sent.metadata, fields=fields)})
    marked, data = with_patterns(transcript, bank.settings.error_patterns), transcript.model_dump(mode="json")
    return Redacted(
        sent,
        data,
        data if marked == transcript else marked.model_dump(mode="json"),
        _facts(bank, sent, marked),
    )


def store_run(actor: Actor, redacted: Redacted, *, bulk: bool = False) -> Recorded:
    sent = redacted.sent
    facts = redacted.facts | {"digest": _digest(redacted)}
    recording = Recording(
        data=redacted.marked,
        metadata=sent.metadata,
        feedback=sent.feedback,
        solution=sent.solution,
        lessons=[lesson.model_dump() for lesson in sent.lessons],
    )
    known = Trajectory.of(actor.bank).filter(external_id=sent.external_id)
    if not (sent.external_id and known.exists()):
        try:
            return _create(actor, sent, facts, recording, bulk)
        except IntegrityError:  # the same run came twice at once, and may have been deleted since
            if not sent.external_id:
                raise
    # If the run was deleted meanwhile, block new runs, or another sender could store it first.
    with writing(actor.bank), writing(actor.bank, hold_intake=not known.exists()):
        run = known.first()
        if not run:
            return _create(actor, sent, facts, recording, bulk)
        if changed := run.digest != facts["digest"]:
            _replace(actor, run, sent, facts | {"bulk": bulk}, recording)
    return Recorded(run, created=False, changed=changed)


def claimable_receipts(bank: Bank, sent: NewRun) -> set[UUID]:
    """Return the `retrieval_ids` that are unclaimed or this run's. `record_run` refuses any other."""
    free_or_own = Q(trajectory=None) | Q(trajectory__external_id=sent.external_id)
    return set(Retrieval.of(bank).filter(free_or_own, id__in=sent.retrieval_ids).values_list("id", flat=True))


def read_transcript(sent: Record) -> Transcript:
    if sent.transcript is not None:
        return sent.transcript
    if sent.messages:
        return read_messages(sent.messages, max_steps=settings.MAX_MESSAGES)
    if sent.log and sent.log.strip():
        return read_log(sent.log, max_steps=settings.MAX_MESSAGES)
    return Transcript()


def _redacted(transcript: Transcript, fields: list[str]) -> Transcript:
    scrub = partial(redact, fields=fields)
    return Transcript(steps=[redact_step(step, scrub, fields) for step in transcript.steps])


def _digest(redacted: Redacted) -> str:
    sent = redacted.sent
    unused = {name for name in LATER_FIELDS if not getattr(sent, name)}
    rest = sent.model_dump_json(exclude={"messages", "log", "transcript", "metadata", "subject_id", *unused})
    return digest(json.dumps([redacted.data, sent.metadata], sort_keys=True), rest, redacted.facts["subject"])


def _facts(bank: Bank, sent: NewRun, transcript: Transcript) -> dict[str, Any]:
    counts = count_tools(transcript)
    task = redact(without_prompts(sent.task).strip(), fields=bank.settings.redact_fields)
    facts = {
        **sent.model_dump(
            include={"external_id", "task_id", "domain", "agent", "model", "version", "refs", "matts_id"}
        ),
        "task": abridge(task or infer_task(transcript), MAX_TASK_CHARS),
        "subject": bank.hash_subject(sent.subject_id),
        "outcome": Result.ABORTED if _is_aborted(sent) else "",
        "duration_ms": None if sent.duration_ms is None else round(sent.duration_ms),
        **(sent.usage or Usage()).model_dump(),
        "step_count": len(transcript.steps),
        "tool_calls": counts.tool_calls,
        "tool_results": counts.tool_results,
        "tool_errors": counts.tool_errors,
    }
    return facts | ({"started_at": sent.started_at} if sent.started_at else {})


def _is_aborted(sent: NewRun) -> bool:
    """Tell if the run was aborted. The 0.1.0 client sends an outage as a failure with the exception text."""
    if "aborted" in sent.model_fields_set:
        return sent.aborted
    return sent.outcome == "failure" and bool(_OUTAGE.match(sent.feedback))


def _create(actor: Actor, sent: NewRun, facts: dict[str, Any], recording: Recording, bulk: bool) -> Recorded:
    with storing_run(actor.bank):
        run = recording.trajectory = Trajectory(**actor.stamp, **facts, bulk=bulk)
        rows.insert([run])
        recording.save(force_insert=True)
        _attach(actor, run, sent)
        if sent.outcome:
            rows.insert([Verdict(**actor.stamp, **_reported(sent), trajectory=run)])
        claim_early_reports(run)
        follow_refs(run)
        choose_verdict(run)
        audit.record(actor, "run.recorded", run)
        compare_again(run)
        jobs.nudge()
    return Recorded(run, created=True, changed=True)


def _replace(
    actor: Actor, run: Trajectory, sent: NewRun, facts: dict[str, Any], recording: Recording
) -> None:
    # An outcome that is only repeated keeps its time, or it would outrank a correction sent since.
    run.verdicts.filter(sent_apart=False).exclude(**_reported(sent)).delete()
    if sent.outcome:
        run.verdicts.get_or_create(**_reported(sent), sent_apart=False, defaults={**actor.stamp})
    withdraw_model_lessons(run)
    same = (run.key, run.domain, run.task, run.subject) == (
        actor.key,
        *itemgetter("domain", "task", "subject")(facts),
    )
    if not (goes_on := replace_recording(run, recording, may_continue=same)):
        run.words.all().delete()
        readings.forget([run])
    if run.matts_id != sent.matts_id:
        withdraw(run.sources.filter(shared=True))
        compare_again(run)
    # The run now belongs to this actor, so withdrawing their key deletes it.
    jobs.enqueue(run, **facts, **actor.stamp, stage=Trajectory.Stage.SCREEN, note="", expired=False)
    compare_again(run)
    _attach(actor, run, sent)
    claim_early_reports(run)
    run.verdicts.exclude(ref__in=["", *run.refs]).delete()
    follow_refs(run)
    choose_verdict_and_credit(run)
    if not goes_on:
        audit.record(actor, "run.replaced", run)


def _reported(sent: NewRun) -> dict[str, Any]:
    said = sent.model_dump(include={"feedback", "solution"})
    return {"source": Judge.REPORTED, "outcome": sent.outcome or "", **said}


def _attach(actor: Actor, run: Trajectory, sent: NewRun) -> None:
    """Attach the receipts in `retrieval_ids` to the run."""
    if not sent.retrieval_ids:
        return
    receipts = Retrieval.of(actor.bank).filter(id__in=sent.retrieval_ids)
    receipts.filter(trajectory=None).update(trajectory=run)
    owners = dict(receipts.values_list("id", "trajectory"))
    for receipt_id in sent.retrieval_ids:
        if receipt_id not in owners:
            raise NotFound(f"retrieval_ids: This bank has no receipt {receipt_id}.")
        if owners[receipt_id] != run.id:
            raise Conflict(f"retrieval_ids: The receipt {receipt_id} belongs to another run.")
