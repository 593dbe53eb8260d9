"""A real web process with an https PUBLIC_URL. The tests send what a proxy would."""

import os
import re
import subprocess
import sys

import httpx
import pytest
from axes.models import AccessAttempt
from django.db import connection

from tests.harness.environment import CHECKOUT
from tests.harness.server import COMMAND

PUBLIC = {"REASONINGBANK_PUBLIC_URL": "https://bank.example.com"}
FORWARDED = {"Host": "bank.example.com", "X-Forwarded-Proto": "https", "X-Forwarded-For": "203.0.113.7"}
PROXY, STRANGER = "127.0.0.2", "127.0.0.1"


@pytest.fixture(scope="module")
def web(django_db_setup):
    database = connection.settings_dict
    variables = {
        **os.environ,
        **PUBLIC,
        "REASONINGBANK_DATABASE_URL": f"postgres://{database['USER']}@/{database['NAME']}?host={database['HOST']}",
        "REASONINGBANK_TRUSTED_PROXIES": PROXY,
    }
    command = [COMMAND, "web", "--port", "0"]
    with subprocess.Popen(command, env=variables, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield next(line.split()[-1] for line in process.stderr if line.startswith("Listening at"))
        finally:
            process.terminate()


def call(method, url, *, peer, **options):
    with httpx.Client(transport=httpx.HTTPTransport(local_address=peer), trust_env=False) as client:
        return client.request(method, url, timeout=60, **options)


def test_pages_get_hsts_and_secure_cookies(web):
    page = call("GET", f"{web}/sign-in", peer=PROXY, headers=FORWARDED)

    assert page.headers["Strict-Transport-Security"] == "max-age=31536000"
    assert "Secure" in page.headers["Set-Cookie"]


@pytest.mark.parametrize(("peer", "counted"), [(PROXY, "203.0.113.7"), (STRANGER, STRANGER)])
def test_only_a_trusted_proxy_says_whose_sign_in_failed(web, django_db_blocker, peer, counted):
    page = call("GET", f"{web}/sign-in", peer=peer, headers=FORWARDED)
    token = re.search(r"reasoningbank_csrf=(\w+)", page.headers["Set-Cookie"])[1]
    headers = FORWARDED | {"Cookie": f"reasoningbank_csrf={token}", "Origin": "https://bank.example.com"}
    form = {"username": "ada", "password": "wrong", "csrfmiddlewaretoken": token}

    call("POST", f"{web}/sign-in", peer=peer, headers=headers, data=form)

    with django_db_blocker.unblock():
        addresses = list(AccessAttempt.objects.values_list("ip_address", flat=True))
        AccessAttempt.objects.all().delete()
    assert addresses == [counted]


@pytest.mark.parametrize(
    ("host", "path", "status"),
    [("other.example.com", "/sign-in", 400), ("localhost", "/sign-in", 200), ("pod-7", "/healthz", 200)],
)
def test_other_hosts_are_refused_but_for_loopback_and_health_checks(web, host, path, status):
    assert call("GET", web + path, peer=STRANGER, headers={"Host": host}).status_code == status


def test_djangos_deployment_checks_pass():
    command = [sys.executable, CHECKOUT / "manage.py", "check", "--deploy", "--fail-level", "WARNING"]

    result = subprocess.run(command, env=os.environ | PUBLIC, capture_output=True, text=True)

    assert result.returncode == 0, result.stderr
