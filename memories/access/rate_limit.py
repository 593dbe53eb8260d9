"""The limit on one key's requests a minute, counted in Redis so that all processes share it.

Under a large limit, a process tells Redis of a block of requests at a time, so the limit holds to about one
block for each process. A small limit is exact. While Redis does not answer, nothing is counted.
"""

import logging
import math
import time
from collections import defaultdict
from itertools import count
from uuid import UUID

from django.conf import settings
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from memories.errors import RateLimited

WINDOW_SECONDS = 60
BLOCKS_IN_A_LIMIT = 600
PATIENCE_SECONDS = 0.25
# After a failure skip Redis for this long, so that few requests wait on a hung server.
REST_SECONDS = 5

log = logging.getLogger(__name__)


class Limiter:
    def __init__(self, url: str) -> None:
        timeouts = {"socket_timeout": PATIENCE_SECONDS, "socket_connect_timeout": PATIENCE_SECONDS}
        self._redis = Redis.from_url(url, retry=Retry(NoBackoff(), 0), **timeouts)
        self._requests: dict[UUID, count[int]] = defaultdict(lambda: count(1))
        self._full_until: dict[UUID, float] = {}
        self._resting_until = 0.0

    def admit(self, key_id: UUID, *, limit: int) -> None:
        """Count one request, or raise `RateLimited`."""
        block = max(limit // BLOCKS_IN_A_LIMIT, 1)
        is_full = time.monotonic() < self._full_until.get(key_id, 0)
        if not is_full and next(self._requests[key_id]) % block == 0:
            total, seconds_left = self._report(key_id, block)
            if is_full := total > limit:
                self._full_until[key_id] = time.monotonic() + seconds_left
        if is_full:
            refusal = RateLimited(
                f"This key is past its {limit:,} requests a minute (REASONINGBANK_RATE_LIMIT)."
            )
            refusal.retry_after = max(math.ceil(self._full_until[key_id] - time.monotonic()), 1)
            raise refusal

    def _report(self, key_id: UUID, requests: int) -> tuple[int, float]:
        """Add `requests` to the key's count. Return (count, seconds to reset), or zeros if Redis is down."""
        if time.monotonic() < self._resting_until:
            return 0, 0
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
            self._resting_until = time.monotonic() + REST_SECONDS
            return 0, 0
        self._resting_until = 0
        return total, milliseconds_left / 1000


limiter = Limiter(settings.REDIS_URL)
