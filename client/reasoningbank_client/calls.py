"""The calls that are one request each."""

import uuid
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from reasoningbank_client.delivery import catch_up, deliver
from reasoningbank_client.effects import Flow
from reasoningbank_client.encoding import body
from reasoningbank_client.errors import Refused, Unavailable
from reasoningbank_client.replies import (
    Checkpoint,
    Consolidation,
    Example,
    Kind,
    Memory,
    Outcome,
    Stats,
    Trajectory,
)
from reasoningbank_client.session import Session, log, request
from reasoningbank_client.spool import Letter
from reasoningbank_client.values import Delivery, Recalled

SAME_FOR_ERRORS = (
    "domain",
    "scope",
    "agent",
    "task_id",
    "external_id",
    "subject_id",
    "preview",
    "exclude_own_task",
)


def retrieve(
    session: Session,
    query: str,
    *,
    domain: str | None = None,
    scope: Literal["family", "domain", "bank"] | None = None,
    agent: str | None = None,
    from_agent: str | None = None,
    kind: Kind | Literal["example"] | None = None,
    tags: Sequence[str] | None = None,
    task_id: str | None = None,
    external_id: str | None = None,
    subject_id: str | None = None,
    matts_id: str | None = None,
    trigger: Literal["task", "error"] | None = None,
    k: int | None = None,
    max_tokens: int | None = None,
    preview: bool | None = None,
    examples: int | None = None,
    repeat: bool | None = None,
    exclude_own_task: bool | None = None,
    result_of: Mapping[str, Any] | None = None,
) -> Flow[Recalled]:
    """The memories for a task. If the server is down or slow, there are none, and a warning is logged."""
    asked = body(domain=domain, scope=scope, from_agent=from_agent, kind=kind, tags=tags, trigger=trigger)
    asked |= body(agent=agent, task_id=task_id, external_id=external_id, subject_id=subject_id)
    asked |= body(matts_id=matts_id, k=k, max_tokens=max_tokens, preview=preview)
    asked |= body(examples=examples, repeat=repeat, exclude_own_task=exclude_own_task, result_of=result_of)
    try:
        recalled = yield from ask(session, query, asked)
    except Unavailable as outage:
        log.warning("%s Going on without memory.", outage)
        return Recalled(available=False, asked=asked)
    yield from catch_up(session)
    return recalled


def ask(session: Session, query: str, asked: dict[str, Any]) -> Flow[Recalled]:
    """Retrieve, and let an outage out."""
    reply = yield from request(session, "POST", "/retrieve", body(query=query, **asked))
    return Recalled(
        prompt=reply["prompt"],
        memories=[Memory(memory) for memory in reply["memories"]],
        examples=[Example(example) for example in reply.get("examples", [])],  # a 0.1.0 server has none
        id=reply["id"],
        holdout=reply["holdout"],
        asked=asked,
    )


def on_error(
    session: Session,
    recalled: Recalled,
    error: str | BaseException,
    *,
    result_of: Mapping[str, Any] | None = None,
) -> Flow[Recalled]:
    """The lessons for an error met during the task of `recalled`. The receipt joins that task's run.

    With `result_of`, a call's `name` and `arguments`, the server first decides if the text is an error.
    """
    asked = {name: recalled.asked[name] for name in SAME_FOR_ERRORS if name in recalled.asked}
    text = str(error).strip()
    if not text or recalled.withheld:
        return Recalled()
    found = yield from retrieve(session, text, trigger="error", result_of=result_of, **asked)
    recalled.later.append(found)
    return found


def record(
    session: Session,
    messages: Sequence[Any] | str | None = None,
    *,
    log: str | None = None,
    task: str | None = None,
    outcome: Outcome | None = None,
    aborted: bool = False,
    feedback: str | None = None,
    solution: str | None = None,
    usage: Mapping[str, float] | None = None,
    lessons: Sequence[Mapping[str, Any]] | None = None,
    domain: str | None = None,
    agent: str | None = None,
    model: str | None = None,
    version: str | None = None,
    refs: Sequence[str] | None = None,
    task_id: str | None = None,
    external_id: str | None = None,
    subject_id: str | None = None,
    retrieval_ids: Sequence[str | None] = (),
    matts_id: str | None = None,
    started_at: datetime | str | None = None,
    duration_ms: float | None = None,
    metadata: Mapping[str, Any] | None = None,
    wait: float = 0,
) -> Flow[Delivery]:
    """Report a run, as messages (dicts or SDK objects) or text. `wait` is seconds to wait for its lessons."""
    if isinstance(messages, str) and log is None:
        messages, log = None, messages
    if not (external_id or started_at):  # under the caller's own id, a new time would make a repeat differ
        started_at = datetime.now(UTC) - timedelta(milliseconds=duration_ms or 0)
    external_id = str(external_id or uuid.uuid4())
    run = body(messages=messages, log=log, task=task, outcome=outcome, feedback=feedback, lessons=lessons)
    run |= body(domain=domain, agent=agent, task_id=task_id, external_id=external_id, subject_id=subject_id)
    run |= body(matts_id=matts_id, started_at=started_at, duration_ms=duration_ms, metadata=metadata)
    run |= body(retrieval_ids=[receipt for receipt in retrieval_ids if receipt], aborted=aborted or None)
    run |= body(solution=solution or None, usage=usage, model=model, version=version, refs=refs or None)
    state, reply = yield from deliver(session, Letter("/trajectories", run, external_id), wait=wait)
    return Delivery(external_id=external_id, state=state, trajectory=Trajectory(reply) if reply else None)


def report(
    session: Session, external_id: str, outcome: Outcome, *, feedback: str = "", solution: str = ""
) -> Flow[Delivery]:
    """Say how a run ended, at any time before or after it is recorded, and what it should have done."""
    verdict = body(external_id=external_id, outcome=outcome, feedback=feedback, solution=solution or None)
    state, _ = yield from deliver(session, Letter("/verdicts", verdict, str(external_id)))
    return Delivery(external_id=external_id, state=state)


def report_ref(
    session: Session, ref: str, outcome: Outcome, *, feedback: str = "", solution: str = ""
) -> Flow[Delivery]:
    """The same for every run that has `ref` among its `refs`, now or later."""
    verdict = body(ref=str(ref), outcome=outcome, feedback=feedback, solution=solution or None)
    state, _ = yield from deliver(session, Letter("/verdicts", verdict, f"ref {ref}"))
    return Delivery(external_id="", state=state)


def checkpoint(
    session: Session,
    session_id: str,
    quality_score: float,
    summary: str,
    *,
    phase: Literal["start", "checkpoint", "end"] = "checkpoint",
    manual: bool = False,
    project: str | None = None,
    domain: str | None = None,
) -> Flow[Checkpoint]:
    """Report a work session's quality, from 0 to 100. In an outage the `reason` is `unavailable`."""
    sent = body(session_id=session_id, quality_score=quality_score, summary=summary, phase=phase)
    sent |= body(manual=manual, project=project, domain=domain)
    try:
        return Checkpoint((yield from request(session, "POST", "/checkpoints", sent)))
    except Unavailable as outage:
        log.warning("%s The checkpoint is skipped.", outage)
        return Checkpoint(stored=False, reason="unavailable", tags=[], message=str(outage), memory_id=None)


def consolidate(session: Session, *, wait: float = 60) -> Flow[Consolidation]:
    """Merge duplicates, flag contradictions and prune. It needs an admin key."""
    return Consolidation((yield from request(session, "POST", "/consolidations", wait=wait)))


def stats(session: Session) -> Flow[Stats]:
    """The bank's counts."""
    return Stats((yield from request(session, "GET", "/stats")))


def look_up(session: Session, memory_ids: Sequence[str]) -> Flow[list[Memory]]:
    """The memories that can be read now: finished work must not fail for want of one."""
    memories = []
    for memory_id in memory_ids:
        try:
            memories.append(Memory((yield from request(session, "GET", f"/memories/{memory_id}"))))
        except Unavailable as outage:
            log.warning("%s The list of what was learned is incomplete.", outage)
            break
        except Refused as refusal:
            if refusal.status != 404:
                raise
    return memories
