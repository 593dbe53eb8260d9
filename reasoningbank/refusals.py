"""Refusals made outside a view, each in the form that its caller reads."""

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from memories.api.problems import headers_for, problem
from memories.errors import Refusal, Unavailable
from memories.otlp.views import failure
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
