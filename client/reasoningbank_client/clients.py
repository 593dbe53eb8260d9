"""The two clients. They differ only in how they carry out effects."""

import asyncio
import contextvars
import inspect
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast

import httpx

from reasoningbank_client import calls, delivery, evaluation, matts, tasks
from reasoningbank_client.effects import Agent, Disk, Effect, Flow, Http, Together
from reasoningbank_client.session import Session

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(start: Callable[Concatenate[Session, P], Flow[T]]) -> "Callable[Concatenate[Any, P], T]":
    @wraps(start)
    def method(self: "ReasoningBank", /, *arguments: P.args, **options: P.kwargs) -> T:
        return self._drive(start(self, *arguments, **options))

    return method


def _awaitable(
    start: Callable[Concatenate[Session, P], Flow[T]],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]:
    @wraps(start)
    async def method(self: "AsyncReasoningBank", /, *arguments: P.args, **options: P.kwargs) -> T:
        return await self._drive(start(self, *arguments, **options))

    return method


class ReasoningBank(Session):
    """A connection to one bank. Threads may share it."""

    retrieve = _blocking(calls.retrieve)
    on_error = _blocking(calls.on_error)
    record = _blocking(calls.record)
    report = _blocking(calls.report)
    report_ref = _blocking(calls.report_ref)
    run_task = _blocking(tasks.run_task)
    matts_parallel = _blocking(matts.matts_parallel)
    matts_sequential = _blocking(matts.matts_sequential)
    evaluate = _blocking(evaluation.evaluate)
    checkpoint = _blocking(calls.checkpoint)
    consolidate = _blocking(calls.consolidate)
    stats = _blocking(calls.stats)
    flush = _blocking(delivery.flush)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _connect(self, **options: Any) -> None:
        self._http = httpx.Client(**options)

    def _drive(self, flow: Flow[T]) -> T:
        resume: Callable[[Any], Effect] = flow.send
        value: Any = None
        with closing(flow):
            while True:
                try:
                    effect = resume(value)
                except StopIteration as end:
                    return cast(T, end.value)
                try:
                    resume, value = flow.send, self._perform(effect)
                except Exception as error:
                    resume, value = flow.throw, error

    def _perform(self, effect: Effect) -> Any:
        match effect:
            case Http(method, path, content, timeout):
                return self._http.request(method, path, content=content, timeout=timeout)
            case Disk(work) | Agent(work):
                return work()
            case Together(flows, 1):  # in the caller's thread, which its own objects may be bound to
                return [self._drive(flow) for flow in flows]
            case Together(flows, at_once):
                pool = ThreadPoolExecutor(at_once)
                try:
                    jobs = [pool.submit(contextvars.copy_context().run, self._drive, flow) for flow in flows]
                    return [job.result() for job in jobs]
                finally:
                    pool.shutdown(cancel_futures=True)


class AsyncReasoningBank(Session):
    """The same for asyncio: every call is awaited, and `execute` may be a coroutine function."""

    retrieve = _awaitable(calls.retrieve)
    on_error = _awaitable(calls.on_error)
    record = _awaitable(calls.record)
    report = _awaitable(calls.report)
    report_ref = _awaitable(calls.report_ref)
    run_task = _awaitable(tasks.run_task)
    matts_parallel = _awaitable(matts.matts_parallel)
    matts_sequential = _awaitable(matts.matts_sequential)
    evaluate = _awaitable(evaluation.evaluate)
    checkpoint = _awaitable(calls.checkpoint)
    consolidate = _awaitable(calls.consolidate)
    stats = _awaitable(calls.stats)
    flush = _awaitable(delivery.flush)

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    def _connect(self, **options: Any) -> None:
        self._http = httpx.AsyncClient(**options)

    async def _drive(self, flow: Flow[T]) -> T:
        resume: Callable[[Any], Effect] = flow.send
        value: Any = None
        with closing(flow):
            while True:
                try:
                    effect = resume(value)
                except StopIteration as end:
                    return cast(T, end.value)
                try:
                    resume, value = flow.send, await self._perform(effect)
                except Exception as error:
                    resume, value = flow.throw, error

    async def _perform(self, effect: Effect) -> Any:
        match effect:
            case Http(method, path, content, timeout):
                return await self._http.request(method, path, content=content, timeout=timeout)
            case Disk(work):
                return await asyncio.to_thread(work)
            case Agent(work):
                return await result if inspect.isawaitable(result := work()) else result
            case Together(flows, at_once):
                turn = asyncio.Semaphore(at_once)
                jobs = [asyncio.create_task(self._drive_in_turn(flow, turn)) for flow in flows]
                try:
                    return await asyncio.gather(*jobs)
                finally:
                    for job in jobs:
                        job.cancel()

    async def _drive_in_turn(self, flow: Flow[T], turn: asyncio.Semaphore) -> T:
        async with turn:
            return await self._drive(flow)
