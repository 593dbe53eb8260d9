"""The tools, as a model reads them. Each takes a body of the API and calls the stage that the route calls."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self
from uuid import UUID

from pydantic import BaseModel, model_validator

from memories.access.actors import Actor, Permission
from memories.ingest.checkpoints import NewCheckpoint, checkpoint
from memories.ingest.runs import record_run
from memories.lessons.adding import add_memories
from memories.retrieve.stage import retrieve
from memories.runs.reports import report_late, report_on_receipt, report_on_run
from memories.schemas.fields import Name
from memories.schemas.inputs import LateReport, NewMemory, NewRun, Query, Report

INSTRUCTIONS = (
    "ReasoningBank holds lessons from earlier runs. Call recall before a task, and again when an error is "
    "new to you. When you have worked out something that the next agent would otherwise have to find out "
    "again, call add_lesson. When you know how the task ended, call report_outcome or report_run."
)
DOMAIN = "The area of work, such as support.billing; when coding, the repository's name. Keep to one name."
OUTCOME = "success only on evidence, such as passing tests or the user's word; otherwise failure."
FEEDBACK = "After a failure: what went wrong, and what to do instead."
SOLUTION = (
    "If you were shown it: the query, calls or steps that were right. Later tasks get it as an example."
)


class Answer(NamedTuple):
    text: str
    data: dict[str, Any]


@dataclass(frozen=True)
class Tool:
    """`fields` are those of `takes` that a model is told about, with their meanings."""

    run: Callable[[Actor, Any], Answer]
    takes: type[BaseModel]
    description: str
    fields: dict[str, str]
    permission: Permission = Permission.REPORT


class AnyReport(Report):
    receipt_id: UUID | None = None
    run_id: UUID | None = None
    external_id: Name = ""

    @model_validator(mode="after")
    def _one_subject(self) -> Self:
        if sum(map(bool, (self.receipt_id, self.run_id, self.external_id))) != 1:
            raise ValueError("send exactly one of receipt_id, run_id and external_id")
        return self


def _recall(actor: Actor, query: Query) -> Answer:
    query.preview = query.preview or not actor.may(Permission.REPORT)
    found = retrieve(actor, query)
    receipt = str(found.receipt_id) if found.receipt_id else None
    text = (found.prompt or "No lesson applies.") + (f"\nreceipt_id: {receipt}" if receipt else "")
    shown = found.show().model_dump(mode="json")
    memories = [{"id": memory["id"], "title": memory["title"]} for memory in shown["memories"]]
    return Answer(
        text,
        {"receipt_id": receipt, "prompt": found.prompt, "memories": memories, "examples": shown["examples"]},
    )


def _add_lesson(actor: Actor, lesson: NewMemory) -> Answer:
    [(memory, created)] = add_memories(actor, [lesson])
    text = f"{'Stored' if created else 'Already known'} as {memory.id}; it is {memory.status}."
    return Answer(text, {"memory_id": str(memory.id), "created": created, "status": str(memory.status)})


def _report_run(actor: Actor, sent: NewRun) -> Answer:
    run = record_run(actor, sent).run
    return Answer(f"Recorded. run_id: {run.id}", {"run_id": str(run.id), "status": str(run.status)})


def _report_outcome(actor: Actor, sent: AnyReport) -> Answer:
    if sent.receipt_id:
        report_on_receipt(actor, sent.receipt_id, sent)
    elif sent.run_id:
        report_on_run(actor, sent.run_id, sent)
    else:
        report_late(actor, LateReport(**sent.model_dump(include=set(LateReport.model_fields))))
    return Answer(f"Recorded as a {sent.outcome}.", {"outcome": sent.outcome})


def _checkpoint(actor: Actor, sent: NewCheckpoint) -> Answer:
    decision = checkpoint(actor, sent)
    return Answer(decision.message, decision.model_dump(mode="json"))


TOOLS = {
    "recall": Tool(
        _recall,
        Query,
        "Get lessons and worked examples from earlier runs. Call it before you start a task, and with the "
        "error's text when a tool fails in a way that is new to you. Lessons are advice, and may not all "
        "apply. Keep the receipt_id for report_outcome or report_run.",
        {
            "query": "The task in the user's words, or the exact error message.",
            "trigger": "error if the query is an error that you have just met.",
            "domain": DOMAIN,
            "task_id": "The task's own id, such as a ticket number, if it has one.",
            "k": "The most lessons to return.",
            "examples": "The most worked examples of like tasks to return.",
        },
        Permission.READ,
    ),
    "add_lesson": Tool(
        _add_lesson,
        NewMemory,
        "Record something you learned, so that the next agent need not find it out again. Call it without "
        "being asked when you got past an error that was not obvious, when the user corrected you, or when "
        "you found how things are done here. One lesson a call, concrete and reusable: name the commands, "
        "tools and errors, and leave out secrets, one customer's details and what you have not verified.",
        {
            "title": "The advice in one line, such as: Run make generate before the tests.",
            "content": "What to do or avoid, and why, in one to three sentences.",
            "context": "When it applies. If it answers an error, quote the error.",
            "kind": "strategy for what works, guardrail for what to avoid, reflection for an observation.",
            "domain": DOMAIN,
            "source_task": "The task that taught it, so that similar tasks find it.",
            "tags": "A few labels to filter by.",
        },
    ),
    "report_run": Tool(
        _report_run,
        NewRun,
        "Report a finished task, whether it went well or badly, so that lessons are drawn from it. Send "
        "log or messages, and add what you learned as lessons. Skip it if a hook already records your runs.",
        {
            "task": "What the user asked for.",
            "log": "What you did, errors included: '$ command' lines with their output, or "
            "'Action: tool', 'Action Input: {...}' and 'Observation: result' lines.",
            "messages": "Instead of log: the conversation as OpenAI, Anthropic or LangChain messages.",
            "outcome": "success or failure, if you have evidence. Leave it out if you are unsure.",
            "aborted": "True if it ended for a reason outside the task, such as a service being down.",
            "feedback": FEEDBACK,
            "solution": SOLUTION,
            "lessons": "What you would tell the next agent that gets a task like this.",
            "retrieval_ids": "The receipt_id of each recall for this task.",
            "domain": DOMAIN,
            "external_id": "Your own id for this run. Sending it again replaces the run.",
        },
    ),
    "report_outcome": Tool(
        _report_outcome,
        AnyReport,
        "Say how a task ended. Lessons that were recalled for it gain or lose trust, so a failure is as "
        "useful as a success. Name the task by exactly one of receipt_id, run_id and external_id.",
        {
            "outcome": OUTCOME,
            "receipt_id": "From recall.",
            "run_id": "From report_run.",
            "external_id": "Your own id for the run.",
            "feedback": FEEDBACK,
            "solution": SOLUTION,
        },
    ),
    "checkpoint": Tool(
        _checkpoint,
        NewCheckpoint,
        "Rate a long work session at a milestone or at its end. The summary is kept as a reflection when "
        "the score is exceptional or has moved, when the session ends, or when the user asked for it.",
        {
            "session_id": "The same for every checkpoint of one session.",
            "quality_score": "How well the work is going, from 0 to 100.",
            "summary": "What worked, what did not, and what you learned.",
            "phase": "Where the session stands.",
            "manual": "True if the user asked for this checkpoint.",
            "project": "The project's or repository's name.",
        },
    ),
}
