"""A run that a reader is building. Malformed steps are refused; malformed metadata is dropped."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from memories.errors import Invalid
from memories.formats.lenient_json import moment
from memories.formats.records import Record
from memories.formats.strict_json import Object
from memories.formats.usage import Usage, read_usage, total
from memories.transcript import Step, ToolCall, Transcript

_UUID = re.compile(r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)
_MAX_NAME = 200
_STEP_OVERHEAD = 200


@dataclass
class Run:
    format: str
    session: str = ""
    agent: str = ""
    model: str = ""
    version: str = ""
    task: str = ""
    task_id: str = ""
    subject_id: str = ""
    refs: list[str] = field(default_factory=list)
    outcome: str = ""
    feedback: str = ""
    metadata: dict[str, str] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    start: datetime | None = None
    end: datetime | None = None
    size: int = 0
    calls: dict[object, Usage] = field(default_factory=dict)
    totals: Usage = field(default_factory=dict)
    """What the file itself says that the whole run used. It outranks the sum of `calls`."""

    def add(self, steps: Iterable[Step]) -> None:
        self.steps += self.weighed(steps)

    def weighed(self, steps: Iterable[Step]) -> list[Step]:
        """Return the steps, after adding their approximate size in bytes to `size`."""
        listed = list(steps)
        for step in listed:
            self.size += _STEP_OVERHEAD + len(
                str(step.arguments) if isinstance(step, ToolCall) else step.text
            )
        return listed

    def saw(self, *times: object) -> None:
        """Record timestamps: the run starts at the first one seen, and ends at the latest."""
        for time in filter(None, map(moment, times)):
            self.start = self.start or time
            self.end = max(self.end or time, time)

    def spent(self, counts: object, *, call: str = "") -> None:
        """Record what one call to the model used. A `call` that is named again counts once, as it ended."""
        if usage := read_usage(counts):
            self.calls[call or len(self.calls)] = usage

    def record(self, place: str) -> Record:
        if not self.steps:
            raise Invalid(f"the {self.format} file holds no conversation")
        metadata = {"format": self.format, "model": self.model, **self.metadata}
        body: Object = {
            "transcript": Transcript(steps=self.steps),
            "task": self.task,
            "task_id": self.task_id[:_MAX_NAME],
            "external_id": self._external_id(),
            "agent": (self.agent or self.model)[:_MAX_NAME],
            "model": self.model[:_MAX_NAME],
            "version": self.version[:_MAX_NAME],
            "usage": _nonzero(total(self.calls.values())) | _nonzero(self.totals),
            "subject_id": self.subject_id[:_MAX_NAME],
            "refs": [ref[:_MAX_NAME] for ref in self.refs],
            "outcome": self.outcome,
            "feedback": self.feedback,
            "started_at": self.start,
            "duration_ms": self.start and self.end and (self.end - self.start).total_seconds() * 1000,
            "metadata": {key: value for key, value in metadata.items() if value},
        }
        return Record("trajectory", {key: value for key, value in body.items() if value}, place)

    def _external_id(self) -> str:
        """An id that stays the same as the file grows, or "" to identify the run by its whole content.

        Subagents and retries share session ids, so the start time and first step are hashed in. Without
        a start time, only a UUID is trusted to tell two attempts at one task apart.
        """
        if not (self.session and (self.start or _UUID.search(self.session))):
            return ""
        opening = json.dumps([self.session, str(self.start), self.steps[0].model_dump(), self.agent])
        return f"{self.format}:{self.session[:_MAX_NAME]}:{hashlib.sha256(opening.encode()).hexdigest()[:12]}"


def _nonzero(usage: Usage) -> Usage:
    """Writers put 0 for what they did not count."""
    return {name: amount for name, amount in usage.items() if amount}
