"""Running Django's blocking code for the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, cast

from django.conf import settings
from django.db import connections

from reasoningbank.database.base import DatabaseWrapper

T = TypeVar("T")


class Threads:
    """They draw on the same pool of connections as Django's own threads, and leave most of it to those.

    With `keep_connections`, a thread gives its connection back only after an error. The pool has room
    for one such set.
    """

    def __init__(self, name: str, *, keep_connections: bool = False) -> None:
        self._executor = ThreadPoolExecutor(settings.SIDE_THREADS, thread_name_prefix=name)
        self._keep = keep_connections

    async def run(self, work: Callable[..., T], *arguments: object) -> T:
        """Outside a Django request, nothing else would give the thread's connection back to the pool."""

        def run() -> T:
            database, keep = cast(DatabaseWrapper, connections["default"]), False
            try:
                database.close_if_dropped()
                result, keep = work(*arguments), self._keep
                return result
            finally:
                if not keep:
                    database.close()

        return await asyncio.get_running_loop().run_in_executor(self._executor, run)


in_thread = Threads("mcp").run
