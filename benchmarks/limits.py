"""How long input past each limit takes to refuse under a memory cap, and how ingest grows with a run's size.

Linux only. Run: python -m benchmarks.limits
"""

import asyncio
import gzip
import json
import re
import resource
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import httpx

from benchmarks.scratch import installation

MIB = 1024 * 1024
ROOM = 31 * MIB
MEMORY_CAP = 512 * MIB
RUNS, QUERY, IMPORTS, TRACES = "/api/v1/trajectories", "/api/v1/retrieve", "/api/v1/imports", "/v1/traces"
JSON = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}

Case = tuple[str, str, dict[str, Any]]


def filled(start: bytes, unit: bytes, end: bytes) -> bytes:
    return start + unit * (ROOM // len(unit)) + end


def body(content: bytes, **headers: str) -> dict[str, Any]:
    return {
        "content": content,
        "headers": JSON | {name.replace("_", "-"): value for name, value in headers.items()},
    }


def upload(content: bytes) -> dict[str, Any]:
    return {"files": {"file": ("runs.jsonl.gz", content)}}


def cases() -> Iterator[Case]:
    bomb = gzip.compress(bytes(64 * MIB)) * 64
    yield "a body of 33 MiB", RUNS, body(bytes(33 * MIB))
    yield "a gzip bomb of 4 GiB", RUNS, body(bomb, Content_Encoding="gzip")
    yield "the same in an uploaded file", IMPORTS, upload(bomb)
    yield "an upload of blank lines", IMPORTS, upload(gzip.compress(b"\n" * ROOM))
    yield "an upload of 2,000,000 bad lines", IMPORTS, upload(gzip.compress(b"{}\n" * 2_000_000))
    yield "20,001 messages", RUNS, {"json": {"messages": [{"role": "user", "content": "x"}] * 20_001}}
    yield (
        "20,001 typed steps",
        RUNS,
        {"json": {"transcript": {"steps": [{"kind": "reasoning", "text": "x"}] * 20_001}}},
    )
    yield "20,001 steps of a log", RUNS, {"json": {"log": "User: x\n" * 20_001}}
    yield "a log of tiny commands", RUNS, body(filled(b'{"log":"', b"$ a\\n", b'"}'))
    yield "deep nesting", RUNS, body(b"[" * 1_000_000)
    tiny = filled(b'{"log":"x","metadata":{"a":[', b"{},", b"{}]}}")
    yield "31 MiB of empty objects", RUNS, body(tiny)
    yield "the same by MCP", "/mcp", body(tiny)
    yield "the same by OTLP", TRACES, body(tiny)
    yield "the same in an uploaded file", IMPORTS, upload(gzip.compress(tiny))
    yield "31 MiB of empty strings", RUNS, body(filled(b'{"messages":[', b'"",', b'""]}'))
    yield (
        "31 MiB of empty protobuf",
        TRACES,
        body(filled(b"", b"\n\0", b""), Content_Type="application/x-protobuf"),
    )
    yield "200,000 unknown fields", QUERY, {"json": dict.fromkeys(map(str, range(200_000)), 0)}
    yield "a query of 31 MiB", QUERY, body(filled(b'{"query":"', b"mail a@b.co ", b'"}'))
    yield "a task of 31 MiB", RUNS, body(filled(b'{"log":"x","task":"', b"mail a@b.co ", b'"}'))


def cap_memory() -> None:
    found = re.search(r"VmData:\s+(\d+)", Path("/proc/self/status").read_text())
    assert found
    resource.setrlimit(resource.RLIMIT_DATA, (int(found[1]) * 1024 + MEMORY_CAP, resource.RLIM_INFINITY))


async def refusals(client: httpx.AsyncClient) -> None:
    await client.post(QUERY, json={"query": "warm " * 1000})
    await client.post("/mcp", **body(b"{}"))
    cap_memory()
    print(f"With {MEMORY_CAP // MIB} MiB to spare\n{'':36}status  seconds  CPU seconds")
    for name, path, options in cases():
        request = client.build_request("POST", path, **options)
        started, used = time.perf_counter(), time.process_time()
        response = await client.send(request)
        wall, cpu = time.perf_counter() - started, time.process_time() - used
        print(f"{name:36}{response.status_code:6}{wall:9.2f}{cpu:13.2f}")
    resource.setrlimit(resource.RLIMIT_DATA, (resource.RLIM_INFINITY,) * 2)


def run_of(calls: int, seed: int) -> dict[str, Any]:
    messages: list[dict[str, Any]] = [{"role": "user", "content": f"Settle the orders of store {seed}"}]
    for number in range(calls):
        arguments = json.dumps({"order": f"A{seed}-{number}"})
        call = {
            "id": f"c{number}",
            "type": "function",
            "function": {"name": f"tool_{number % 7}", "arguments": arguments},
        }
        result = "Error: the order is locked" if number % 5 == 0 else f"order {number} is paid; " * 30
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    return {"messages": messages, "domain": f"store{seed}"}


async def growth(client: httpx.AsyncClient) -> None:
    from memories.pipeline import workers

    async def seconds(calls: int, seed: int) -> float:
        run, started = run_of(calls, seed), time.perf_counter()
        (await client.post(RUNS, json=run)).raise_for_status()
        while await asyncio.to_thread(workers.work, seconds=60):
            pass
        return time.perf_counter() - started

    print("\nIngest and digest\n tool calls  seconds  times the row above")
    before = None
    for calls in (30, 300, 3000):
        taken = median([await seconds(calls, calls + seed) for seed in range(3)])
        print(f"{calls:11,}{taken:9.2f}" + (f"{taken / before:7.1f}" if before else ""))
        before = taken


async def measure(token: str) -> None:
    from reasoningbank.asgi import application

    transport, headers = httpx.ASGITransport(application), {"Authorization": f"Bearer {token}"}
    async with httpx.AsyncClient(transport=transport, base_url="http://localhost", headers=headers) as client:
        await refusals(client)
        await growth(client)


def main() -> None:
    with installation():
        from django.conf import settings

        from memories.access import actors, banks, keys, rate_limit

        key, token = keys.create_key(actors.Actor.operator(banks.create_bank("limits")), role="agent")
        asyncio.run(measure(token))
        started = time.perf_counter()
        for _ in range(50_000):
            rate_limit.limiter.admit(key.id, limit=settings.RATE_LIMIT)
        print(f"\nThe rate limit costs a request {(time.perf_counter() - started) / 50_000 * 1e6:.1f} µs.")


if __name__ == "__main__":
    main()
