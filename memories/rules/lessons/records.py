"""What finding and composing lessons hand to each other."""

from dataclasses import dataclass
from typing import Any, Literal

from memories.rules.safety import Action

VAGUE_FIXES = frozenset({"edit", "rewrite", "path", "resend"})
# The keys of fixes that change how a thing is run, and not the thing itself.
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
    """The runs behind one variant. `details` are the earliest's.

    `repeated` of the runs met the error twice, and in `rejected` of them the user objected to the fix.
    `hazard` is that of any one of them.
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
    """`title` and `context` follow from the signature alone, and only `evidence` holds counts."""

    kind: Literal["strategy", "guardrail"]
    title: str
    description: str
    content: str
    context: str
    evidence: str
    hold_reason: str = ""
    """Why a person must approve it before it is served; empty if nobody has to."""


@dataclass(frozen=True)
class Correction:
    step: int
    lesson: Lesson


@dataclass(frozen=True)
class Fix:
    """What got a run past an error; `clear` if one run is proof enough.

    `advice` is an imperative clause, or for the keys in `VAGUE_FIXES` a gerund: those say that something
    was changed, but not how. `actions` are all that an agent would do if it took the advice.
    """

    key: str
    advice: str
    clear: bool = False
    actions: tuple[Action, ...] = ()
