"""Measuring what memory does for an agent: each task is run with it and without, and neither run teaches."""

import hashlib
import inspect
import sys
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from reasoningbank_client.calls import ask, retrieve
from reasoningbank_client.effects import Agent, Flow, Together
from reasoningbank_client.encoding import body
from reasoningbank_client.outages import is_outage
from reasoningbank_client.replies import Evaluation, Trial
from reasoningbank_client.session import Session, log, request
from reasoningbank_client.values import Progress, Recalled, Run

Task: TypeAlias = str | Mapping[str, Any]
Try: TypeAlias = Callable[[Any, Recalled], Run | bool | Awaitable[Run | bool]]

PAGE, LONGEST_NAME = 500, 300
# When this many attempts in a row raise, the agent or its provider is broken, and nothing is being measured.
MOST_FAULTS = 10


def print_progress(progress: Progress) -> None:
    if not progress.trial:
        print(
            f"Evaluation {progress.id}: {progress.done} of {progress.total} tasks are done.", file=sys.stderr
        )
        return
    change = progress.trial["with_memory"]["success"] - progress.trial["without_memory"]["success"]
    task = " ".join(progress.trial.task.split())[:70]
    print(f"{progress.done}/{progress.total} {('same', 'better', 'worse')[change]:6} {task}", file=sys.stderr)


def evaluate(
    session: Session,
    /,
    tasks: Iterable[Task],
    execute: Try,
    *,
    domain: str | None = None,
    name: str | None = None,
    agent: str | None = None,
    resume: str | None = None,
    concurrency: int = 1,
    progress: Callable[[Progress], object] | None = print_progress,
    **retrieval: Any,
) -> Flow[Evaluation]:
    """Call `execute(task, recalled)` twice for each task, and store and return the paired lift.

    A task is a text, or a mapping with the text as `task`, and any of `task_id`, `group`, `domain` and
    `subject_id`. `execute` returns a `Run` with an outcome, or whether it succeeded. If it raises, that is a
    failure, unless the cause is an outage: such a task is left out until `resume` is given the evaluation's
    id. `retrieval` may hold options of `retrieve`, such as `k` and `examples`.
    """
    cases = [_Case.of(task, domain) for task in tasks]
    if not cases or concurrency < 1:
        raise ValueError("evaluate needs at least one task, and a concurrency of at least 1.")
    if twice := [task_id for task_id, count in Counter(case.id for case in cases).items() if count > 1]:
        raise ValueError(f"Two tasks have the same text or task_id ({twice[0]}). Give each its own task_id.")
    if unknown := retrieval.keys() - inspect.signature(retrieve).parameters.keys():
        raise TypeError(f"evaluate has no option {min(unknown)!r}.")
    opening = body(name=name, domain=domain, agent=agent, planned=len(cases))
    evaluation_id = resume or (yield from request(session, "POST", "/evaluations", opening))["id"]
    done = (yield from _done(session, evaluation_id)) if resume else set()
    if done - {case.id for case in cases}:
        raise ValueError(
            f"The evaluation {resume} has other tasks. Give the same tasks and domain as before."
        )
    left = [case for case in cases if case.id not in done]
    work = _Work(session, evaluation_id, execute, body(agent=agent) | retrieval, progress, len(cases))
    work.tell(done=len(cases) - len(left))
    try:
        yield Together(
            [work.trial(case, memory_first=bool(n % 2)) for n, case in enumerate(left)], concurrency
        )
    except Exception as error:
        error.add_note(f"To go on from here, call evaluate again with resume={evaluation_id!r}.")
        raise
    if missing := len(cases) - work.done:
        log.warning("%s tasks met an outage. To run them, evaluate with resume=%r.", missing, evaluation_id)
    return Evaluation((yield from request(session, "GET", f"/evaluations/{evaluation_id}")))


@dataclass(frozen=True)
class _Case:
    given: Task
    id: str
    text: str
    about: Mapping[str, Any]

    @classmethod
    def of(cls, task: Task, domain: str | None) -> "_Case":
        about = {"domain": domain} | ({"task": task} if isinstance(task, str) else dict(task))
        text = about.get("task") or about.get("query")
        if not isinstance(text, str) or not text.strip():
            raise ValueError(f"A task must be a text, or have one as 'task', and not be {task!r}.")
        if any(len(str(about.get(name))) > LONGEST_NAME for name in ("task_id", "group", "subject_id")):
            raise ValueError(
                f"A task's task_id, group and subject_id have at most {LONGEST_NAME} characters."
            )
        task_id = about.get("task_id")
        own_id = hashlib.sha256(f"{about['domain']} {text}".encode(errors="replace")).hexdigest()[:16]
        return cls(task, own_id if task_id in (None, "") else str(task_id).strip(), text, about)


@dataclass
class _Work:
    session: Session
    id: str
    execute: Try
    retrieval: dict[str, Any]
    progress: Callable[[Progress], object] | None
    total: int
    done: int = 0
    faults: int = 0

    def trial(self, case: _Case, *, memory_first: bool) -> Flow[None]:
        """Run both attempts. The arms take turns to go first, since a warm cache may favour the second."""
        options = body(domain=case.about["domain"], task_id=case.id, exclude_own_task=True) | self.retrieval
        arms = {
            "with_memory": (yield from ask(self.session, case.text, options | {"preview": True})),
            "without_memory": Recalled(withheld=True),
        }
        attempts = {}
        for arm in arms if memory_first else reversed(arms):
            if not (attempt := (yield from self._attempt(case, arms[arm]))):
                return
            attempts[arm] = attempt
        sent = body(task=case.text, task_id=case.id, **attempts)
        sent |= body(group=case.about.get("group"), subject_id=case.about.get("subject_id"))
        stored = yield from request(self.session, "POST", f"/evaluations/{self.id}/trials", sent)
        self.tell(done=1, trial=Trial(stored))

    def tell(self, *, done: int, trial: Trial | None = None) -> None:
        self.done += done
        if self.progress:
            self.progress(Progress(id=self.id, done=self.done, total=self.total, trial=trial))

    def _attempt(self, case: _Case, recalled: Recalled) -> Flow[dict[str, Any] | None]:
        started = time.monotonic()
        try:
            run = yield Agent(lambda: self.execute(case.given, recalled))
            self.faults = 0
        except Exception as error:
            arm = "without" if recalled.withheld else "with"
            log.warning("The task %s raised %r %s memory.", case.id, error, arm)
            self.faults += 1
            if self.faults >= MOST_FAULTS or getattr(error, "status_code", None) in (401, 402, 403):
                raise
            run = Run(outcome="failure", aborted=is_outage(error))
        if isinstance(run, bool):
            run = Run(outcome="success" if run else "failure")
        if not isinstance(run, Run) or not (run.outcome or run.aborted):
            raise TypeError(f"execute must return a bool, or a Run with an outcome, and not {run!r:.80}.")
        took = (time.monotonic() - started) * 1000 if run.duration_ms is None else run.duration_ms
        record = body(messages=run.messages or recalled.messages or None, log=run.log, usage=run.usage)
        return None if run.aborted else record | {"outcome": run.outcome, "duration_ms": round(took)}


def _done(session: Session, evaluation_id: str) -> Flow[set[str]]:
    done: set[str] = set()
    while True:
        path = f"/evaluations/{evaluation_id}/trials?limit={PAGE}&offset={len(done)}"
        page = yield from request(session, "GET", path)
        done |= {trial["task_id"] for trial in page["items"]}
        if len(page["items"]) < PAGE:
            return done
