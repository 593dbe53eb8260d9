"""A bank's settings after a restore. The export's apply, but never loosen a safeguard set here."""

import json
from collections.abc import Callable
from typing import Any

from memories.models.bank_settings import BankSettings


def _least(own: int | None, exported: int | None) -> int | None:
    return min((limit for limit in (own, exported) if limit is not None), default=None)


# For each safeguard, the stricter of two values.
STRICTER: dict[str, Callable[[Any, Any], Any]] = {
    "use_llm": min,
    "daily_token_budget": _least,
    "require_approval": max,
    "review_feedback": max,
    "examples": lambda *both: min(both, key=["off", "masked", "verbatim"].index),
    "redact_fields": lambda own, exported: list(dict.fromkeys([*own, *exported])),
    "retention": lambda own, exported: {name: _least(own.get(name), days) for name, days in exported.items()},
}


def with_stricter(exported: BankSettings, *, chosen: BankSettings) -> dict[str, Any]:
    """Return the export's overrides, keeping any stricter safeguard that was explicitly set in this bank."""
    own, theirs = chosen.model_dump(exclude_unset=True), exported.model_dump()
    kept = {name: stricter(own[name], theirs[name]) for name, stricter in STRICTER.items() if name in own}
    return exported.model_dump(exclude_unset=True) | kept


def describe_changes(before: BankSettings, exported: BankSettings, after: BankSettings) -> list[str]:
    notes = []
    for name, value in after.model_dump().items():
        old, theirs = (settings.model_dump()[name] for settings in (before, exported))
        if value != old:
            notes.append(f"{name} was {json.dumps(old)}, and is now {json.dumps(value)}.")
        elif value != theirs:
            notes.append(
                f"{name} stays {json.dumps(value)}, which is stricter than the export's {json.dumps(theirs)}."
            )
    return notes
