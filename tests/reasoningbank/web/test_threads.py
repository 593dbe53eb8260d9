import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import uvloop
from django.db import connections

from memories.db.sql import fetch
from reasoningbank.web.threads import Threads


def complete(coroutine):
    with ThreadPoolExecutor(1) as apart:  # from any event loop that a browser test has left running
        return apart.submit(uvloop.run, asyncio.wait_for(coroutine, 60)).result()


@pytest.mark.django_db(transaction=True)
def test_a_thread_keeps_its_connection_until_the_server_drops_it():
    threads = Threads("test", keep_connections=True)

    def backend():
        return complete(threads.run(fetch, "SELECT pg_backend_pid()", {}))[0][0]

    kept = backend()
    assert backend() == kept
    assert fetch(f"SELECT pg_terminate_backend({kept}, 5000)", {}) == [(True,)]
    assert backend() != kept
    complete(threads.run(connections.close_all))


def test_a_burst_shares_the_threads_and_then_one_serves_again(settings):
    settings.SIDE_THREADS = 3
    threads, together = Threads("test"), threading.Barrier(3)

    def meet():
        together.wait(30)
        return threading.get_ident()

    async def burst_then_calm():
        burst = await asyncio.gather(*(threads.run(meet) for _ in range(9)))
        return set(burst), {await threads.run(threading.get_ident) for _ in range(5)}

    burst, calm = complete(burst_then_calm())
    assert (len(burst), len(calm)) == (3, 1)


def test_a_thread_outlives_an_error_and_a_caller_who_leaves(settings):
    settings.SIDE_THREADS = 1
    threads, release = Threads("test"), threading.Event()

    async def mishaps():
        with pytest.raises(ValueError, match="invalid literal"):
            await threads.run(int, "x")
        for _ in ("leaves while it is served", "leaves while it waits for the thread"):
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(threads.run(release.wait, 30), 0.01)
        release.set()
        return await threads.run(int, "7")

    assert complete(mishaps()) == 7


def test_a_thread_that_cannot_start_costs_no_place(settings, monkeypatch):
    settings.SIDE_THREADS = 1
    threads = Threads("test")

    def refuse(_thread):
        raise RuntimeError("can't start new thread")

    async def twice():
        with monkeypatch.context() as patch, pytest.raises(RuntimeError, match="can't start"):
            patch.setattr(threading.Thread, "start", refuse)
            await threads.run(int, "7")
        return await threads.run(int, "7")

    assert complete(twice()) == 7
