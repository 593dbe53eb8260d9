from collections import defaultdict, deque
from dataclasses import dataclass
from functools import cached_property

from memories.rules.remembering import remembered
from memories.rules.traces import shell
from memories.rules.traces.failing import failed
from memories.rules.traces.masking import mask
from memories.rules.traces.outputs import error_line, refused, unwrap
from memories.transcript import ToolCall, ToolResult, Transcript

_FEW_LINES = 6
_SHORT_ANSWER = 600


@dataclass(frozen=True)
class Exchange:
    """A call and its result. A call that was never answered has no result, and neither failed nor worked."""

    call: ToolCall
    result: ToolResult | None
    call_step: int
    result_step: int | None
    failed: bool

    @property
    def text(self) -> str:
        return self.result.text if self.result else ""

    @cached_property
    def worked(self) -> bool:
        return self.result is not None and not self.failed and not refused(self.text)

    @property
    def steps(self) -> list[int]:
        return [self.call_step] if self.result_step is None else [self.call_step, self.result_step]

    @cached_property
    def commands(self) -> tuple[shell.Command, ...]:
        return shell.parse(shell.script_of(self.call) or "")

    @cached_property
    def error_line(self) -> str:
        if not self.failed:
            return ""
        phrase = self.result.pattern.casefold() if self.result else ""
        marked = (line for line in unwrap(self.text)[1] if phrase in line.casefold()) if phrase else iter(())
        line = next(marked, "") or error_line(self.text, known_failure=True) or phrase
        if line:
            return line
        # The first line is taken as the error only for an API call, or for a short output flagged as an
        # error.
        lines = unwrap(self.text)[1]
        is_all_error = not self.commands or (
            self.result and self.result.is_error and len(lines) <= _FEW_LINES
        )
        return lines[0] if lines and is_all_error else ""

    @property
    def complaint(self) -> str:
        """The failure's text: a short API response whole, else the error line and last unindented lines."""
        if not self.commands and len(self.text) <= _SHORT_ANSWER:
            return self.text
        lines = [line for line in unwrap(self.text)[1][-8:] if not line.startswith(("  ", "\t"))]
        return "\n".join(dict.fromkeys([self.error_line, *lines]))

    @cached_property
    def error(self) -> str:
        """The masked error; "" if the call did not fail, or gave no message."""
        return mask(self.error_line)

    @cached_property
    def command(self) -> shell.Command | None:
        """For a shell tool, the command that the error names, or else the line's main command."""
        speaker = self.error.partition(": ")[0]
        blamed = (c for c in self.commands if speaker in {c.program, c.words[0]})
        return next(blamed, None) or shell.main_command(self.commands)

    @property
    def tool(self) -> str:
        return self.command.program if self.command else self.call.name


@dataclass(frozen=True)
class ToolCounts:
    tool_calls: int
    tool_results: int
    tool_errors: int


@remembered
def exchanges(transcript: Transcript) -> list[Exchange]:
    """Every call, in order. Results pair by id, else by order; a result with no call is left out."""
    calls: dict[int, ToolCall] = {}
    answers: dict[int, tuple[int, ToolResult]] = {}
    waiting: dict[str, deque[int]] = defaultdict(deque)
    answering = False
    for index, step in enumerate(transcript.steps):
        if isinstance(step, ToolCall):
            # A call left unanswered in an earlier turn must not take this turn's results.
            for key in {"", step.id} if answering else ():
                waiting[key].clear()
            calls[index] = step
            for key in {"", step.id}:
                waiting[key].append(index)
        elif isinstance(step, ToolResult):
            queue = waiting[step.call_id]
            while queue and queue[0] in answers:
                queue.popleft()
            if queue:
                answers[queue.popleft()] = index, step
        answering = not isinstance(step, ToolCall) and (answering or step.kind != "reasoning")
    return [_exchange(index, call, answers.get(index)) for index, call in calls.items()]


def failed_steps(transcript: Transcript) -> set[int]:
    """The indexes of the results that are errors, also of those that answer no call."""
    paired = {call.result_step: call.failed for call in exchanges(transcript)}
    results = ((index, step) for index, step in enumerate(transcript.steps) if isinstance(step, ToolResult))
    return {index for index, result in results if (paired[index] if index in paired else failed(result))}


def count_tools(transcript: Transcript) -> ToolCounts:
    calls, results = (
        sum(isinstance(step, kind) for step in transcript.steps) for kind in (ToolCall, ToolResult)
    )
    return ToolCounts(tool_calls=calls, tool_results=results, tool_errors=len(failed_steps(transcript)))


def _exchange(index: int, call: ToolCall, answer: tuple[int, ToolResult] | None) -> Exchange:
    if answer is None:
        return Exchange(call, None, index, None, failed=False)
    return Exchange(call, answer[1], index, answer[0], failed=failed(answer[1], call))
