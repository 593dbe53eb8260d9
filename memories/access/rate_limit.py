"""The limit on one key's requests a minute, counted in Redis so that all processes share it.

A key's minute starts with its first request. While Redis does not answer, nothing is counted.
"""

import logging
import math
import time
from uuid import UUID

from django.conf import settings
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from memories.errors import RateLimited

WINDOW_SECONDS = 60
PATIENCE_SECONDS = 0.25
# After a failure Redis is not asked for this long, so that few requests wait for one that hangs.
REST_SECONDS = 5

# Counts a request, and gives the key's total and the milliseconds that are left of its minute.
COUNT = """
    local total = redis.call('INCR', KEYS[1])
    if total == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end
    return {total, redis.call('PTTL', KEYS[1])}
"""

log = logging.getLogger(__name__)


class Limiter:
    def __init__(self, url: str) -> None:
        timeouts = {"socket_timeout": PATIENCE_SECONDS, "socket_connect_timeout": PATIENCE_SECONDS}
        self._count = Redis.from_url(url, retry=Retry(NoBackoff(), 0), **timeouts).register_script(COUNT)
        self._resting_until = 0.0

    def admit(self, key_id: UUID, *, limit: int) -> None:
        """Count one request, or raise `RateLimited`."""
        if time.monotonic() < self._resting_until:
            return
        try:
            total, left = self._count([f"reasoningbank:rate:{key_id}"], [int(WINDOW_SECONDS * 1000)])
        except RedisError as error:
            if not self._resting_until:
                log.warning("Rate limits are off until Redis answers (%s).", type(error).__name__)
            self._resting_until = time.monotonic() + REST_SECONDS
            return
        self._resting_until = 0
        if total > limit:
            refusal = RateLimited(
                f"This key is past its {limit:,} requests a minute (REASONINGBANK_RATE_LIMIT)."
            )
            refusal.retry_after = max(math.ceil(left / 1000), 1)
            raise refusal


limiter = Limiter(settings.REDIS_URL)
