"""Running Django's blocking code for the event loop."""

import asyncio
import atexit
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar, cast

from django.conf import settings
from django.db import connections

from reasoningbank.database.base import DatabaseWrapper

T = TypeVar("T")


class _Job(NamedTuple):
    work: Callable[[], Any]
    reply: asyncio.Future[Any]


Inbox = SimpleQueue[_Job | None]


class Threads:
    """A small pool of threads that share Django's pool of database connections.

    The thread that was last busy gets the next call. With `keep_connections` it also keeps its connection,
    on which the statements are already prepared. With anyio's threads, a retrieval takes 4 to 10% longer.
    """

    def __init__(self, name: str, *, keep_connections: bool = False) -> None:
        self._name, self._keep = name, keep_connections
        self._places = asyncio.Semaphore(settings.SIDE_THREADS)
        self._idle: list[Inbox] = []

    async def run(self, work: Callable[..., T], *arguments: object) -> T:
        await self._places.acquire()
        try:
            inbox = self._idle.pop() if self._idle else self._start()
        except RuntimeError:  # the system has no thread to spare
            self._places.release()
            raise
        reply: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        inbox.put(_Job(partial(work, *arguments), reply))
        return await reply

    def _start(self) -> Inbox:
        inbox: Inbox = SimpleQueue()
        thread = threading.Thread(target=self._serve, args=[inbox], name=self._name, daemon=True)
        thread.start()
        atexit.register(thread.join)
        atexit.register(inbox.put, None)  # runs before the join: atexit goes in reverse
        return inbox

    def _serve(self, inbox: Inbox) -> None:
        database = cast(DatabaseWrapper, connections["default"])
        while job := inbox.get():
            try:
                settle = partial(job.reply.set_result, self._with_connection(database, job.work))
            except BaseException as error:
                settle = partial(job.reply.set_exception, error)
            with suppress(RuntimeError):  # the loop has closed
                job.reply.get_loop().call_soon_threadsafe(self._finish, inbox, job, settle)
            del job, settle  # they may hold a large body

    def _with_connection(self, database: DatabaseWrapper, work: Callable[[], T]) -> T:
        """Run `work`, then release the connection unless it is kept. Django releases only after requests."""
        keep = False
        try:
            database.close_if_dropped()
            result, keep = work(), self._keep
            return result
        finally:
            if not keep:
                database.close()

    def _finish(self, inbox: Inbox, job: _Job, settle: Callable[[], None]) -> None:
        self._idle.append(inbox)
        self._places.release()
        if not job.reply.cancelled():
            settle()


in_thread = Threads("mcp").run
