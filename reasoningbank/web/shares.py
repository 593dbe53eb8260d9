"""ASGI middleware that keeps one bank from taking all of a pool's threads.

A write may wait for its bank's lock, and holds a thread while it does. Beyond the bank's share, requests
wait on the event loop, which costs other banks nothing.
"""

import asyncio
from contextlib import suppress
from io import BytesIO
from weakref import WeakValueDictionary

from django.conf import settings
from django.core.handlers.asgi import ASGIRequest
from django.db import Error

from memories.access.addresses import bank_named_in
from memories.access.keys import hash_token
from memories.errors import Busy
from memories.models import ApiKey
from reasoningbank.web.messages import App, Message, Receive, Send, respond
from reasoningbank.web.refusals import refused
from reasoningbank.web.threads import Threads

# A burst of writes that are each quick also queues here, so this wait is longer than that for a lock.
LOCK_WAITS = 6

_lookups = Threads("keys")
_banks: dict[str, str] = {}  # by the digest of a key, which never changes its bank


def with_shares(app: App, *, threads: int) -> App:
    shares: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    async def wrapped(scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] in ("GET", "HEAD"):
            return await app(scope, receive, send)
        share = shares.setdefault(await _bank_of(scope), asyncio.Semaphore(max(1, threads // 2)))
        try:
            async with asyncio.timeout(LOCK_WAITS * settings.LOCK_SECONDS):
                await share.acquire()
        except TimeoutError:
            return await respond(send, refused(ASGIRequest(scope, BytesIO()), Busy()))
        try:
            return await app(scope, receive, send)
        finally:
            share.release()

    return wrapped


async def _bank_of(scope: Message) -> str:
    """The name of the request's bank, or "" if that is not known. Later layers check the key."""
    token = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1").split()[-1:]
    if not token:
        return bank_named_in(scope["path"])
    digest = hash_token(token[0])
    if digest not in _banks:
        with suppress(ApiKey.DoesNotExist, Error):
            _banks[digest] = await _lookups.run(_bank_with_key, digest)
    return _banks.get(digest, "")


def _bank_with_key(digest: str) -> str:
    return ApiKey.objects.values_list("bank__name", flat=True).get(digest=digest)
