"""The authorization code flow with PKCE, by Authlib. Only a process that signs somebody on imports this."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.django_client import DjangoOAuth2App, OAuth
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from joserfc.errors import JoseError

from memories.errors import Forbidden, Unavailable

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10


def send_to_provider(request: HttpRequest, *, callback: str) -> HttpResponse:
    return discover().authorize_redirect(request, callback)


def verified_claims(request: HttpRequest) -> dict[str, Any]:
    """The ID token's claims, once its state, signature, issuer, audience, nonce and times are checked."""
    client = discover()
    required: Any = {"aud": {"essential": True, "values": [settings.OIDC_CLIENT_ID]}}
    with _reachable():
        try:
            token = client.authorize_access_token(request, claims_options=required)
        except (AuthlibBaseError, JoseError) as error:
            log.warning("A single sign-on was refused: %s", error)
            raise Forbidden("The identity provider refused, or its answer could not be verified.") from None
    if "id_token" not in token:  # `userinfo` would then be unverified
        raise Forbidden("The identity provider sent no ID token.")
    return dict(token["userinfo"])


def discover() -> DjangoOAuth2App:
    """Build the OIDC client. It is not cached: sign-ins are rare, and rotated keys then work at once."""
    client: DjangoOAuth2App = OAuth().register(
        "oidc",
        client_id=settings.OIDC_CLIENT_ID,
        client_secret=settings.OIDC_CLIENT_SECRET or None,
        server_metadata_url=f"{settings.OIDC_ISSUER.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": "openid profile email",
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT_SECONDS,
        },
    )
    with _reachable():
        client.load_server_metadata()
    return client


@contextmanager
def _reachable() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, AuthlibBaseError) as error:
        raise Unavailable(
            f"The identity provider at {settings.OIDC_ISSUER} cannot be used ({type(error).__name__})."
        ) from error
