"""What the client raises."""

from typing import Any


class ReasoningBankError(Exception):
    """`status` is the HTTP status, or 0 without one. `code` is the server's stable name for the cause."""

    def __init__(self, detail: str, status: int = 0, code: str = "") -> None:
        super().__init__(detail)
        self.detail, self.status, self.code = detail, status, code


class Unavailable(ReasoningBankError):
    """The server is down, slow or overloaded. Only `stats`, `consolidate` and `evaluate` let this out."""


class Refused(ReasoningBankError):
    """The request is wrong, and trying again will not help.

    When `run_task` cannot record a finished task, `result` is what the task gave.
    """

    result: Any = None


class Unauthorized(Refused):
    """The key is missing, unknown or revoked, or its role does not allow the call."""
