"""Middleware that answers a page with a 503 when the database or the disk fails under it."""

from django.contrib.sessions.middleware import SessionMiddleware
from django.http import HttpRequest, HttpResponse

from memories.api.problems import outage_behind
from reasoningbank.refusals import refused


class SessionsAndOutages(SessionMiddleware):
    """Django's sessions. Saving one is the only use of the database that lies outside a view."""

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
