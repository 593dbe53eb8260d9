"""One task from start to end: retrieve, let the agent work, record."""

import time
import uuid
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime
from typing import Any, TypeAlias

from reasoningbank_client.calls import look_up, record, retrieve
from reasoningbank_client.effects import Agent, Flow
from reasoningbank_client.errors import Refused
from reasoningbank_client.outages import is_outage
from reasoningbank_client.replies import Outcome, Verdict
from reasoningbank_client.session import Session, log
from reasoningbank_client.values import Delivery, Recalled, Run, TaskResult

Work: TypeAlias = Run | str | Sequence[Any]
Execute: TypeAlias = Callable[[Recalled], Work | Awaitable[Work]]


def run_task(
    session: Session,
    query: str,
    execute: Execute,
    *,
    domain: str | None = None,
    agent: str | None = None,
    task_id: str | None = None,
    external_id: str | None = None,
    subject_id: str | None = None,
    k: int | None = None,
    max_tokens: int | None = None,
    examples: int | None = None,
    wait: float = 0,
) -> Flow[TaskResult]:
    """Retrieve, call `execute(recalled)`, and record the messages, text or `Run` that it returns.

    If it raises, the exception goes on, and the run is recorded as a failure, or as aborted if the cause
    was an outage. `wait` is how many seconds to wait for the verdict and the lessons.
    """
    about = {"domain": domain, "agent": agent, "task_id": task_id, "subject_id": subject_id}
    recalled = yield from recall(
        session, query, about | {"k": k, "max_tokens": max_tokens, "examples": examples}
    )
    done = yield from attempt(session, query, execute, recalled, about | {"external_id": external_id}, wait)
    if done.error:
        raise done.error
    return done


def recall(session: Session, query: str, options: dict[str, Any]) -> Flow[Recalled]:
    # This id keeps a task from being shown a lesson twice. It is not the run's, or the server would also
    # credit the run with a retrieval whose answer came too late for the agent to see.
    return retrieve(session, query, external_id=f"task-{uuid.uuid4()}", **options)


def attempt(
    session: Session, query: str, execute: Execute, recalled: Recalled, about: dict[str, Any], wait: float
) -> Flow[TaskResult]:
    """What `execute` raises is given back as `error`."""
    started_at, started, error = datetime.now(UTC), time.monotonic(), None
    try:
        work = yield Agent(lambda: execute(recalled))
    except Exception as raised:
        error, work = raised, _failure(raised, recalled)
    run = _as_run(work)
    took = round((time.monotonic() - started) * 1000) if run.duration_ms is None else run.duration_ms
    about = about | {"started_at": started_at, "duration_ms": took}
    try:
        delivery = yield from _record(session, query, run, recalled, about, wait)
    except Refused as refusal:
        if error is None:
            refusal.result = run.result
            raise
        log.error("The failed run was refused: %s", refusal)
        delivery = Delivery(external_id=about.get("external_id") or "", state="dropped")
    stored = delivery.trajectory
    used = {memory.id: memory for shown in (recalled, *recalled.later) for memory in shown.memories}
    return TaskResult(
        result=run.result,
        verdict=Verdict(stored.verdict) if stored and stored.verdict else _own_verdict(run),
        memories_used=list(used.values()),
        memories_learned=(yield from look_up(session, stored.memory_ids if stored else [])),
        run=run,
        delivery=delivery,
        error=error,
    )


def _record(
    session: Session, query: str, run: Run, recalled: Recalled, about: dict[str, Any], wait: float
) -> Flow[Delivery]:
    return record(
        session,
        run.messages or (None if run.log else recalled.messages),
        log=run.log or None,
        task=query,
        outcome=run.outcome,
        aborted=run.aborted,
        feedback=run.feedback,
        solution=run.solution,
        usage=run.usage,
        model=run.model,
        version=run.version,
        refs=run.refs,
        lessons=run.lessons,
        metadata=run.metadata,
        retrieval_ids=recalled.retrieval_ids,
        wait=wait,
        **about,
    )


def _as_run(work: object) -> Run:
    match work:
        case Run():
            return work
        case str():
            return Run(log=work, result=work)
        case [*_]:
            return Run(messages=work, result=work)
    raise TypeError(f"execute must return messages, a text log or a Run, not {type(work).__name__}.")


def _failure(error: Exception, recalled: Recalled) -> Run:
    cause = f"{type(error).__name__}: {error}"
    text = None if recalled.messages else f"The agent stopped with {cause}"
    aborted = is_outage(error)
    outcome: Outcome | None = None if aborted else "failure"
    return Run(messages=recalled.messages, log=text, outcome=outcome, aborted=aborted, feedback=cause)


def _own_verdict(run: Run) -> Verdict | None:
    return run.outcome and Verdict(outcome=run.outcome, confidence=1.0, source="reported", reasoning="")
