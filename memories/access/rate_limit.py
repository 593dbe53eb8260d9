"""The limit on one key's requests, counted in Redis so that all processes share it.

A key's minute starts with the first count. Under a large limit, a process counts by itself and reports a
block at a time in the background, so the limit holds to about a block for each process. Under a small one,
each request waits for its count, which is exact. While Redis does not answer, nothing is counted.
"""

import logging
import math
import threading
import time
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from uuid import UUID

from django.conf import settings
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from memories.errors import RateLimited

log = logging.getLogger(__name__)

WINDOW_SECONDS = 60
BLOCKS_IN_A_LIMIT = 600
PATIENCE_SECONDS = 0.25
REST_SECONDS = 1


@dataclass
class _Tally:
    unreported: int = 0
    full_until: float = 0


class Limiter:
    """One process's share of the counting."""

    def __init__(self, url: str) -> None:
        self._redis = Redis.from_url(
            url, socket_timeout=1, socket_connect_timeout=1, retry=Retry(NoBackoff(), 0)
        )
        self._reporter = ThreadPoolExecutor(1, thread_name_prefix="rates")
        self._lock = threading.Lock()
        self._tallies: dict[UUID, _Tally] = defaultdict(_Tally)
        self._answering = True
        self._resting_until = 0.0

    def admit(self, key_id: UUID, *, limit: int) -> None:
        """Count one request, or raise `RateLimited`."""
        block = max(limit // BLOCKS_IN_A_LIMIT, 1)
        with self._lock:
            tally = self._tallies[key_id]
            if time.monotonic() < tally.full_until:
                raise _refusal(tally, limit)
            tally.unreported = (tally.unreported + 1) % block
            if tally.unreported:
                return
        total = self._reporter.submit(self._report, key_id, block, limit)
        if block == 1 and self._answering and self._awaited(total) > limit:
            raise _refusal(tally, limit)

    def _awaited(self, total: Future[int]) -> int:
        try:
            return total.result(PATIENCE_SECONDS)
        except TimeoutError:
            self._answering = False
            return 0

    def _report(self, key_id: UUID, requests: int, limit: int) -> int:
        """The key's total in this minute, or 0 if Redis cannot say."""
        if time.monotonic() < self._resting_until:
            return 0
        name = f"reasoningbank:rate:{key_id}"
        try:
            with self._redis.pipeline() as together:
                together.set(name, 0, nx=True, px=int(WINDOW_SECONDS * 1000))
                together.incrby(name, requests)
                together.pttl(name)
                _, total, milliseconds_left = together.execute()
        except RedisError as error:
            if not self._resting_until:
                log.warning("Rate limits are off until Redis answers (%s).", type(error).__name__)
            self._answering, self._resting_until = False, time.monotonic() + REST_SECONDS
            return 0
        self._answering, self._resting_until = True, 0
        if total >= limit:
            self._tallies[key_id].full_until = time.monotonic() + milliseconds_left / 1000
        return int(total)


def _refusal(tally: _Tally, limit: int) -> RateLimited:
    refusal = RateLimited(f"This key is past its {limit:,} requests a minute (REASONINGBANK_RATE_LIMIT).")
    refusal.retry_after = max(math.ceil(tally.full_until - time.monotonic()), 1)
    return refusal


limiter = Limiter(settings.REDIS_URL)
