"""Errors that arise outside a view, answered as a page, JSON or OTLP to suit the caller."""

from django.contrib.sessions.middleware import SessionMiddleware
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from memories.api.problems import headers_for, outage_behind, problem
from memories.api.traces import failure
from memories.errors import Refusal, Unavailable
from memories.views.policy import POLICY

UNSENT = {"heading": "That could not be sent", "advice": "Nothing was changed."}
INTERRUPTED = {"heading": "The server cannot do that now", "advice": "A change may not have been saved."}


def refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    if request.path == "/v1/traces":
        return failure(request, refusal)
    if request.path.startswith(("/api/", "/mcp")) or "text/html" not in request.headers.get("Accept", ""):
        return problem(request, refusal)
    words = INTERRUPTED if isinstance(refusal, Unavailable) else UNSENT
    page = render_to_string("refusal.html", {**words, "cause": str(refusal)})
    headers = {"Content-Security-Policy": POLICY, **headers_for(refusal)}
    return HttpResponse(page, status=refusal.status, headers=headers)


class SessionsAndOutages(SessionMiddleware):
    """Django's session middleware, plus a 503 for an outage in a view or while saving the session."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        outage = outage_behind(error)
        return refused(request, outage) if outage else None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        try:
            return super().process_response(request, response)
        except Exception as error:
            if answer := self.process_exception(request, error):
                return answer
            raise
