"""A web server on a free loopback port, for a command that must go through the real API."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from memories.embedding import spaces
from reasoningbank.database import schema
from reasoningbank.runtime import listener, supervisor
from reasoningbank.runtime.startup import ignore_stop_signals

LOOPBACK = "127.0.0.1"


@contextmanager
def private_server(*, with_worker: bool) -> Iterator[str]:
    """Yield the server's URL. Its processes stop when the block ends."""
    with schema.set_up_lock():
        spaces.prepare()
    os.environ["REASONINGBANK_ALLOWED_HOSTS"] = LOOPBACK
    children = [supervisor.Child("worker", "--concurrency", "1")] if with_worker else []
    try:
        with listener.bind(LOOPBACK, 0) as sock:
            listener.listen(sock)
            url = listener.url(sock)
            children.append(supervisor.Child("web", "--socket", str(sock.fileno()), pass_fds=[sock.fileno()]))
            for child in children:
                child.tend()
        yield url
    finally:
        ignore_stop_signals()
        supervisor.stop(children)
