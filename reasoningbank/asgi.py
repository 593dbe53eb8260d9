"""What uvicorn serves: Django as WSGI on a pool of threads, which is faster than Django's ASGI handler."""

from typing import Any, cast

from a2wsgi import WSGIMiddleware
from django.conf import settings
from django.core.wsgi import get_wsgi_application

from reasoningbank.mcp.gate import with_mcp
from reasoningbank.web.messages import App
from reasoningbank.web.request_body import whole_bodies
from reasoningbank.web.shortcut import with_shortcut
from reasoningbank.web.waiting import with_waiting

_django = cast(App, WSGIMiddleware(cast(Any, get_wsgi_application()), workers=settings.WEB_THREADS))

application = whole_bodies(with_shortcut(with_mcp(with_waiting(_django))), limit=settings.MAX_BODY_BYTES)
