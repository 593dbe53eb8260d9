import secrets

import httpx
import pytest
from django.conf import settings
from playwright.sync_api import expect

from tests.memories.views.support import PASSWORD, address, signed_in


@pytest.fixture(autouse=True)
def quiet_console(page):
    """A script error, or anything that the Content-Security-Policy blocks, fails the test."""
    expect.set_options(timeout=15_000)
    problems = []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    yield
    assert not problems


@pytest.fixture
def api(server, page):
    """An admin key to a new bank on the real server, where `page` is signed in as a reviewer."""
    name = f"b{secrets.token_hex(4)}"
    server.run("bank", "create", name)
    server.run(
        "user", "create", name, "--bank", name, "--role", "reviewer", "--password-stdin", input=PASSWORD
    )
    key = server.run("key", "create", "--bank", name, "--role", "admin").stdout.strip()
    page.goto(server.url)
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("heading", name="Connect your first agent")).to_be_visible()
    options = {"headers": {"Authorization": f"Bearer {key}"}, "timeout": 70, "trust_env": False}
    with httpx.Client(base_url=f"{server.url}/api/v1", **options) as client:
        yield client


@pytest.fixture
def visit(live_server, page, bank):
    """Opens a path as a new member of `bank`, on a server in this process. It has no worker: `drain`."""

    def open_as(path, name, *, role="reviewer", **options):
        tab = page.context.browser.new_page(**options) if options or page.url != "about:blank" else page
        session = signed_in(bank, role, name).cookies[settings.SESSION_COOKIE_NAME]
        tab.context.add_cookies([{"name": session.key, "value": session.value, "url": live_server.url}])
        tab.goto(live_server.url + address(bank, path))
        return tab

    return open_as
