"""The Python client of ReasoningBank.

Names are imported when first used, so that the hook, which shares this package, starts quickly.
"""

TYPE_CHECKING = False  # importing `typing` would cost the hook several milliseconds
if TYPE_CHECKING:
    from reasoningbank_client.clients import AsyncReasoningBank, ReasoningBank
    from reasoningbank_client.errors import ReasoningBankError, Refused, Unauthorized, Unavailable
    from reasoningbank_client.replies import (
        Checkpoint,
        Consolidation,
        Evaluation,
        Example,
        Memory,
        Stats,
        Trajectory,
        Trial,
        Verdict,
    )
    from reasoningbank_client.values import Delivery, MattsResult, Progress, Recalled, Run, TaskResult
else:

    def __getattr__(name: str) -> object:
        if name in __all__:
            from importlib import import_module

            for module in ("errors", "replies", "values", "clients"):
                if found := getattr(import_module(f"{__name__}.{module}"), name, None):
                    return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*globals(), *__all__]


__all__ = [
    "AsyncReasoningBank",
    "Checkpoint",
    "Consolidation",
    "Delivery",
    "Evaluation",
    "Example",
    "MattsResult",
    "Memory",
    "Progress",
    "ReasoningBank",
    "ReasoningBankError",
    "Recalled",
    "Refused",
    "Run",
    "Stats",
    "TaskResult",
    "Trajectory",
    "Trial",
    "Unauthorized",
    "Unavailable",
    "Verdict",
]
