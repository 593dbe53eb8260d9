import json
import subprocess
import sys
import threading
import time
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.test import Client
from joserfc import jwt
from joserfc.jwk import ECKey

from memories.access import members
from memories.access.actors import Actor
from memories.errors import Forbidden
from memories.models import Member

KEY, OTHER_KEY = (ECKey.generate_key("P-256", {"kid": "one"}) for _ in range(2))


class Provider(BaseHTTPRequestHandler):
    """Discovery, keys, and a token endpoint that checks the client's secret and PKCE."""

    def do_GET(self):
        url = self.server.url
        metadata = {
            "issuer": url,
            "authorization_endpoint": f"{url}/authorize",
            "token_endpoint": f"{url}/token",
            "jwks_uri": f"{url}/keys",
            "id_token_signing_alg_values_supported": ["ES256"],
        }
        self.reply(200, {"keys": [KEY.as_dict(private=False)]} if self.path == "/keys" else metadata)

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        challenge, tokens = self.server.codes.pop(form["code"], (None, None))
        known = self.headers["Authorization"] == f"Basic {b64encode(b'bank:dummy-secret').decode()}"
        if known and challenge == create_s256_code_challenge(form["code_verifier"]):
            self.reply(200, {"access_token": "dummy", "token_type": "Bearer", **tokens})
        else:
            self.reply(400, {"error": "invalid_grant"})

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def provider(settings, bank):
    with HTTPServer(("127.0.0.1", 0), Provider) as server:
        server.url, server.codes = f"http://127.0.0.1:{server.server_port}", {}
        settings.OIDC_ISSUER = server.url
        settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = "bank", "dummy-secret"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def approve(provider, browser, *, key=KEY, destination="", **claims):
    """The address to which the provider sends the browser back."""
    sent_to = browser.get("/sign-in/oidc/start", {"next": destination})["Location"]
    assert sent_to.startswith(f"{provider.url}/authorize?")
    asked, now = dict(parse_qsl(urlsplit(sent_to).query)), int(time.time())
    usual = {"iss": provider.url, "aud": "bank", "sub": "1", "iat": now, "exp": now + 60}
    claims = usual | {"nonce": asked["nonce"], "preferred_username": "ada"} | claims
    tokens = {"id_token": jwt.encode({"alg": "ES256", "kid": "one"}, claims, key)} if key else {}
    provider.codes["code"] = (asked["code_challenge"], tokens or {"userinfo": claims})
    return f"{asked['redirect_uri']}?code=code&state={asked['state']}"


def sign_on(provider, **options):
    browser = Client()
    browser.landing = browser.get(approve(provider, browser, **options))
    return browser


def test_it_is_neither_offered_nor_served_until_it_is_set(client, db):
    assert "single sign-on" not in client.get("/sign-in").text
    assert client.get("/sign-in/oidc/start").status_code == 404


def test_the_sign_in_page_offers_it(client, provider):
    assert "/sign-in/oidc/start?next=%2Freview" in client.get("/sign-in?next=/review").text


def test_a_newcomer_has_no_bank_until_an_admin_gives_one(provider, bank):
    browser = sign_on(provider)
    assert "Your username is ada" in browser.get("/memories").text

    members.grant(Actor.operator(bank), user=members.find_user("ada"), role="viewer")

    assert browser.get("/banks/acme/memories").status_code == 200


def test_a_setting_gives_a_bank_at_the_first_sign_in_only(provider, settings):
    settings.OIDC_BANK, settings.OIDC_ROLE = "acme", "reviewer"
    member = Member.objects.get(user=get_user(sign_on(provider)))
    assert (member.bank.name, member.role) == ("acme", "reviewer")

    member.delete()

    assert sign_on(provider).get("/memories").status_code == 403


def test_the_subject_decides_the_account(provider):
    ada = get_user(sign_on(provider))

    assert get_user(sign_on(provider, preferred_username="lovelace")) == ada
    assert get_user(sign_on(provider, sub="2")).username == "ada-2"


@pytest.mark.parametrize(
    ("claims", "name"),
    [
        ({"preferred_username": "Grace"}, "Grace-2"),
        ({"preferred_username": "admin"}, "admin-2"),
        ({"preferred_username": "new@example.com"}, "new"),
        ({"email": "grace@example.com"}, "ada"),
        ({"email": "grace@example.com", "email_verified": True}, "grace@example.com-2"),
    ],
)
def test_a_name_or_an_email_never_opens_a_local_account(provider, claims, name):
    for local in ("grace", "grace@example.com"):
        User.objects.create_user(local, email="grace@example.com")

    assert get_user(sign_on(provider, **claims)).username == name


@pytest.mark.parametrize(
    "flaw",
    [{"key": OTHER_KEY}, {"key": None}, {"iss": "other"}, {"aud": "other"}, {"nonce": "old"}, {"exp": 1}],
)
def test_a_flawed_token_signs_nobody_in(provider, flaw):
    browser = sign_on(provider, **flaw)

    assert browser.landing.status_code == 403
    assert not User.objects.exists()


def test_the_way_back_works_only_in_the_browser_that_set_out(provider):
    assert Client().get(approve(provider, Client())).status_code == 403


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [("/review", "/review"), ("/banks/a%20b/review", "/banks/a%20b/review"), ("//other.invalid", "/")],
)
def test_it_returns_only_to_a_page_of_ours(provider, wanted, reached):
    assert sign_on(provider, destination=wanted).landing["Location"] == reached


def test_the_account_gets_no_way_in_that_skips_the_provider(provider, settings, bank):
    settings.OIDC_BANK = "acme"

    assert sign_on(provider).get("/banks/acme/password").status_code == 409
    with pytest.raises(Forbidden):
        members.invite(Actor.operator(bank), Member.objects.get().id)


def test_a_provider_under_another_name_is_explained(client, provider, settings):
    settings.OIDC_ISSUER += "/realm"

    response = client.get("/sign-in/oidc/start")

    assert response.status_code == 503
    assert settings.OIDC_ISSUER in response.text


def test_a_web_process_does_not_load_the_library_unasked():
    imports = "import sys, django; django.setup(); import reasoningbank.asgi, reasoningbank.urls"
    check = f"{imports}; sys.exit('authlib' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
