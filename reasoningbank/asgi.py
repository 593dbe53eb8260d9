"""What uvicorn serves: Django as WSGI on a pool of threads, which is faster than Django's ASGI handler."""

from typing import Any, cast

from a2wsgi import WSGIMiddleware
from django.conf import settings
from django.core.wsgi import get_wsgi_application

from reasoningbank.mcp.gate import with_mcp
from reasoningbank.web.health import with_liveness
from reasoningbank.web.messages import App
from reasoningbank.web.request_body import whole_bodies
from reasoningbank.web.shares import with_shares
from reasoningbank.web.shortcut import with_shortcut
from reasoningbank.web.waiting import with_waiting

_django = cast(App, WSGIMiddleware(cast(Any, get_wsgi_application()), workers=settings.WEB_THREADS))
_routes = with_shortcut(with_mcp(with_waiting(with_shares(_django, threads=settings.WEB_THREADS))))

application = with_liveness(whole_bodies(_routes, limit=settings.MAX_BODY_BYTES))
