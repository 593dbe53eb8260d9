from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache, partial

from pydantic import BaseModel

from memories.formats.otel.conventions import Kind, attributes_of, read_content
from memories.formats.otel.run_attributes import Evaluation, Labels, read_evaluations, read_labels
from memories.formats.otel.spans import Span, first, text
from memories.formats.strict_json import Object
from memories.formats.usage import Usage, read_usage
from memories.rules.redaction import clean, redact
from memories.rules.redaction.steps import redact_step
from memories.rules.text import digest
from memories.transcript import Step, ToolCall

_MODEL = ("gen_ai.request.model", "llm.model_name", "gen_ai.response.model")
# What names the conversation of which a trace is one turn. LangSmith's own "session" is a project.
_SESSION = (
    *("gen_ai.conversation.id", "session.id", "langfuse.session.id"),
    *(
        f"{metadata}.{name}"
        for metadata in (
            *("langsmith.metadata", "traceloop.association.properties"),
            *("ai.telemetry.metadata", "ai.settings.context"),
        )
        for name in ("thread_id", "session_id", "conversation_id", "threadId", "sessionId", "conversationId")
    ),
)
_USAGE = {
    "input_tokens": ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    "output_tokens": (
        "gen_ai.usage.output_tokens",
        "gen_ai.usage.completion_tokens",
        "llm.token_count.completion",
    ),
    "cost": ("gen_ai.usage.cost", "llm.cost.total", "operation.cost"),
}


class Operation(BaseModel):
    """The redacted part of a span that is kept. It is stored as JSON: never rename or remove a field."""

    trace_id: str
    span_id: str
    parent_id: str = ""
    remote_parent: bool = False
    start: int = 0
    end: int = 0
    kind: Kind = "other"
    inputs: list[Step] = []
    outputs: list[Step] = []
    agent: str = ""
    service: str = ""
    model: str = ""
    release: str = ""
    session: str = ""
    """A hash of the conversation's id."""
    usage: Usage = {}
    labels: Labels = Labels()
    resource_labels: Labels = Labels()
    evaluations: list[Evaluation] = []

    @property
    def has_content(self) -> bool:
        """Whether text or arguments were recorded, which is opt-in. A tool's name alone teaches nothing."""
        steps = [*self.inputs, *self.outputs]
        return any(step.arguments if isinstance(step, ToolCall) else step.text for step in steps)

    @property
    def rank(self) -> str:
        """A sort key for cutting a large trace. Root, labelled and evaluated spans are kept first."""
        decisive = not self.parent_id or self.evaluations or self.labels.values or self.labels.receipts
        return f"{0 if decisive else 2 if self.kind == 'other' else 1}:{self.start:020}:{self.span_id}"

    @property
    def version(self) -> str:
        """A sort key: of two spans with one id, the greater version wins, whichever arrived first."""
        return f"{self.end:020}:{digest(self.model_dump_json())}"


def read_operations(spans: Iterable[Span], *, fields: Collection[str] = ()) -> Iterator[Operation]:
    """Redact each span with valid ids into an operation. `fields` are a bank's `redact_fields`."""
    # Cache redaction, because every model call repeats the conversation so far.
    scrub = lru_cache(maxsize=4096)(partial(redact, fields=fields))
    return (_operation(span, scrub, fields) for span in spans if span.identified)


def _operation(span: Span, scrub: Callable[[str], str], fields: Collection[str]) -> Operation:
    attributes = attributes_of(span)
    kind, inputs, outputs = read_content(span, attributes)
    return Operation(
        trace_id=span.trace_id,
        span_id=span.span_id,
        parent_id=span.parent_id,
        remote_parent=span.remote_parent,
        start=span.start,
        end=max(span.start, span.end),
        kind=kind,
        inputs=[redact_step(step, scrub, fields) for step in inputs],
        outputs=[redact_step(step, scrub, fields) for step in outputs],
        agent=_name(first(attributes, "gen_ai.agent.name", "agent.name")),
        service=_name(span.resource.get("service.name")),
        model=scrub(_name(first(attributes, *_MODEL))),
        release=_name(attributes.get("gen_ai.agent.version") or span.resource.get("service.version")),
        session=(session := text(first(attributes, *_SESSION))) and digest(session),
        usage={} if kind == "other" else _usage(attributes),
        labels=read_labels(attributes),
        resource_labels=read_labels(span.resource),
        evaluations=[
            Evaluation(name=scrub(found.name), outcome=found.outcome, explanation=scrub(found.explanation))
            for found in read_evaluations(span)
        ],
    )


def _usage(attributes: Object) -> Usage:
    return read_usage({ours: first(attributes, *names) for ours, names in _USAGE.items()})


def _name(value: object) -> str:
    return clean(text(value)).strip()[:300]
