from dataclasses import dataclass
from typing import Any, Literal

from memories.rules.safety import Action

VAGUE_FIXES = frozenset({"edit", "rewrite", "path", "resend"})
# Key prefixes of fixes that change how code is run, and not the code itself.
SETTING_UP = ("use:", "env:", "run:", "first:")


@dataclass(frozen=True)
class Finding:
    """What one run shows about one error, or about the lead-up to one action.

    Findings with one signature make one lesson. `variant` tells their fixes or lead-ups apart, and is ""
    for an error that the run never got past. Both have at most 200 characters.
    """

    kind: Literal["error", "sequence"]
    signature: str
    variant: str
    steps: list[int]
    details: dict[str, Any]


@dataclass(frozen=True)
class Support:
    """Totals for the runs that share one variant. `details` come from the earliest run.

    `repeated` counts runs that sent the failing call again in vain, and `rejected` those whose user objected
    to the fix. `hazard` is set if any run had one.
    """

    variant: str
    runs: int
    tasks: int
    successes: int
    failures: int
    repeated: int
    details: dict[str, Any]
    rejected: int = 0
    hazard: str = ""


@dataclass(frozen=True)
class Lesson:
    """A rule-made lesson. `title` and `context` depend only on the signature; only `evidence` has counts."""

    kind: Literal["strategy", "guardrail"]
    title: str
    description: str
    content: str
    context: str
    evidence: str
    hold_reason: str = ""
    """Why a person must approve the lesson before it is served, or ""."""


@dataclass(frozen=True)
class Correction:
    step: int
    lesson: Lesson


@dataclass(frozen=True)
class Fix:
    """What got a run past an error. `clear` means that one run is proof enough.

    `failed` and `worked` show the calls, cut to what differs. `worked` is empty for keys in `VAGUE_FIXES`,
    which only count that the run got past. `actions` are all that an agent would do if it followed the fix.
    """

    key: str
    failed: str = ""
    worked: str = ""
    clear: bool = False
    actions: tuple[Action, ...] = ()
