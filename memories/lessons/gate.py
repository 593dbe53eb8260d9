"""The gate: the check that holds a risky lesson for review before agents are told it.

Every lesson that the bank derives passes it, when it is stored and when it is reworded. One that gets a
`hold_reason` is pending until a person approves it. A constraint of the table keeps it from being active,
so until then it is not served, or exported as advice (skill, CSV, Markdown). A whole-bank export has it.
"""

from collections.abc import Collection, Iterable

from memories.models import Bank, Memory, Trajectory
from memories.rules import lessons, safety
from memories.transcript import ToolResult, Transcript

FROM_FEEDBACK = "It comes from feedback on a run, which an outsider may have written."
FROM_A_TAKEOVER = "It was written after reading a tool's answer that gives orders to the agent."
DERIVED = (Memory.Origin.RULE, Memory.Origin.LLM)


def apply_gate(memory: Memory) -> None:
    """Set a draft's `hold_reason`, unless it has one, and its `status`."""
    if memory.origin in DERIVED and not memory.signature:  # rules check those with a signature
        memory.hold_reason = memory.hold_reason or hazard_in_wording(memory)
    memory.status = allowed_status(memory, wanted=memory.status)


def allowed_status(memory: Memory, *, wanted: str) -> str:
    """Return `wanted`, but pending in place of active if the memory is held and not approved."""
    is_held = memory.hold_reason and not memory.approved
    return Memory.Status.PENDING if is_held and wanted == Memory.Status.ACTIVE else wanted


def hazard_in_wording(memory: Memory) -> str:
    return safety.hazard_in_text("\n".join([memory.title, memory.context, memory.content]))


def doubt_of_feedback(bank: Bank, runs: Iterable[Trajectory]) -> str:
    """Return why a lesson based on these runs' feedback needs approval, or ""."""
    read = any(run.feedback and not lessons.is_exception(run.feedback) for run in runs)
    return FROM_FEEDBACK if read and bank.settings.review_feedback else ""


def doubt_of_run(memory: Memory, transcript: Transcript, cited: Collection[int] = ()) -> str:
    """Return why a lesson that an LLM or the agent wrote about this run needs approval, or "".

    Harmless words can describe a risky step. So a strategy is held if it cites such a step, or if it cites
    none and the run has one.
    """
    if any(safety.is_injection(step.text) for step in transcript.steps if isinstance(step, ToolResult)):
        return FROM_A_TAKEOVER
    if memory.kind != Memory.Kind.STRATEGY:
        return ""
    risky = (
        hazard for steps, hazard in lessons.risky_fixes(transcript) if not cited or set(cited) & set(steps)
    )
    return next((f"Its run got past an error by a risky step. {hazard}" for hazard in risky), "")
