"""Errors whose messages name their cause, so that any entry point can show them unchanged."""


class Refusal(Exception):
    status = 400
    code = "bad_request"
    retry_after: float | None = None


class Unauthorized(Refusal):
    status = 401
    code = "unauthorized"


class Forbidden(Refusal):
    status = 403
    code = "forbidden"


class NotFound(Refusal):
    status = 404
    code = "not_found"


class WrongMethod(Refusal):
    status = 405
    code = "method_not_allowed"


class Conflict(Refusal):
    status = 409
    code = "conflict"


class TooLarge(Refusal):
    status = 413
    code = "too_large"


class Invalid(Refusal):
    status = 422
    code = "invalid"


class Unembeddable(Invalid):
    """The embedding server refuses this text, however short, although it takes others."""


class RateLimited(Refusal):
    status = 429
    code = "rate_limited"


class Unavailable(Refusal):
    """A service that we depend on is down. A job that hits this waits, and uses up no attempts."""

    status = 503
    code = "unavailable"


class Busy(Unavailable):
    """Other work held a lock for longer than we wait."""

    def __init__(self) -> None:
        super().__init__("The bank is busy with other work. Try again shortly.")
