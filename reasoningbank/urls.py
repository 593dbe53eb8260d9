from django.urls import include, path, re_path
from django.views.decorators.csrf import csrf_exempt

from memories.access import addresses
from memories.api.traces import traces
from memories.views.urls import outside_banks
from reasoningbank.api import api, no_such_route
from reasoningbank.sso import views as sso
from reasoningbank.web import health
from reasoningbank.web.metrics import metrics

pages = [path("", include("analytics.urls")), path("", include("memories.views.urls"))]

urlpatterns = [
    path("healthz", health.alive),
    path("readyz", health.ready),
    path("metrics", metrics),
    path("sign-in/oidc/start", sso.start, name="sso-start"),
    path("sign-in/oidc/callback", sso.callback, name="sso-callback"),
    path("v1/traces", traces),
    re_path(r"^api/v1/$", csrf_exempt(no_such_route)),
    path("api/v1/", api.urls),
    re_path(r"^api/", csrf_exempt(no_such_route)),
    *outside_banks,
    # Namespaced so that `reverse` uses the bankless routes below, and prefixes the current bank.
    path(addresses.ROUTE, include((pages, "bank"))),
    *pages,
]
