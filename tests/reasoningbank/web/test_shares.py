import asyncio

from reasoningbank.web.shares import with_shares
from tests.reasoningbank.web.test_threads import complete


def test_one_banks_writes_take_half_the_threads_and_then_give_up(settings):
    settings.LOCK_SECONDS = 0.05
    entered, statuses = [], []

    async def app(scope, receive, send):
        entered.append((scope["method"], scope["path"]))
        await asyncio.sleep(1 if scope["method"] == "POST" and "locked" in scope["path"] else 0)

    async def send(message):
        statuses.extend(
            [(message["status"], dict(message["headers"])[b"retry-after"])] if "status" in message else []
        )

    async def burst():
        shared = with_shares(app, threads=4)
        asked = [("POST", "/banks/locked/review")] * 5 + [
            ("GET", "/banks/locked/"),
            ("POST", "/banks/calm/review"),
        ]
        scopes = ({"type": "http", "method": method, "path": path, "headers": []} for method, path in asked)
        await asyncio.gather(*(shared(scope, None, send) for scope in scopes))
        return asked

    asked = complete(burst())
    assert entered == asked[3:]
    assert statuses == [(503, b"5")] * 3
