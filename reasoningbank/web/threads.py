"""Running Django's blocking code for the event loop, in anyio's worker threads."""

from collections.abc import Callable
from typing import TypeVar

from anyio import CapacityLimiter, to_thread
from django.conf import settings
from django.db import connection

T = TypeVar("T")


class Threads:
    """Runs up to `SIDE_THREADS` calls at once. Each instance has its own limit, so none holds up another."""

    def __init__(self) -> None:
        self._limit = CapacityLimiter(settings.SIDE_THREADS)

    async def run(self, work: Callable[..., T], *arguments: object) -> T:
        def work_and_release() -> T:
            try:
                return work(*arguments)
            finally:
                connection.close()  # outside a Django request, nothing else returns it to the pool

        return await to_thread.run_sync(work_and_release, limiter=self._limit)


in_thread = Threads().run
