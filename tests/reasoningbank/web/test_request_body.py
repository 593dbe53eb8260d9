import asyncio
import gzip
import hashlib
from pathlib import Path

import httpx
import pytest
from a2wsgi import WSGIMiddleware

from reasoningbank.web import request_body
from reasoningbank.web.request_body import whole_bodies

LIMIT = 3_000_000
GZIP = {"Content-Encoding": "gzip"}


def digest(environ, start_response):
    body = environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"]))
    start_response("200 OK", [])
    return [hashlib.sha256(body).digest()]


def post(body, headers=None, *, chunk=None):
    async def chunks():
        for start in range(0, len(body), chunk):
            yield body[start : start + chunk]

    async def send():
        transport = httpx.ASGITransport(whole_bodies(WSGIMiddleware(digest), limit=LIMIT))
        async with httpx.AsyncClient(transport=transport, base_url="http://test") as client:
            return await client.post("/", content=chunks() if chunk else body, headers=headers)

    return asyncio.run(send())


@pytest.mark.parametrize("size", [0, 10, LIMIT])
@pytest.mark.parametrize("chunk", [None, 1000])
@pytest.mark.parametrize("compressed", [False, True])
def test_a_body_arrives_whole(size, chunk, compressed):
    body = b"0123456789" * (size // 10)

    response = post(gzip.compress(body), GZIP, chunk=chunk) if compressed else post(body, chunk=chunk)

    assert response.content == hashlib.sha256(body).digest()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="Only Linux has a file that is always full.")
def test_a_body_that_the_disk_has_no_room_for_is_a_503(monkeypatch):
    with Path("/dev/full").open("wb", buffering=0) as full:
        monkeypatch.setattr(request_body, "SpooledTemporaryFile", lambda _: full)
        response = post(b"x" * LIMIT)

    assert (response.status_code, response.json()["detail"]) == (503, "The server's disk is full.")


def test_gzip_members_are_joined():
    assert post(gzip.compress(b"ab") + gzip.compress(b"cd"), GZIP).content == hashlib.sha256(b"abcd").digest()


@pytest.mark.parametrize("chunk", [None, 65_536])
@pytest.mark.parametrize("compressed", [False, True])
def test_one_byte_past_the_limit_is_a_413(chunk, compressed):
    body = bytes(LIMIT + 1)

    response = post(gzip.compress(body), GZIP, chunk=chunk) if compressed else post(body, chunk=chunk)

    assert (response.status_code, response.json()["code"]) == (413, "too_large")


@pytest.mark.parametrize("body", [b"not gzip at all", gzip.compress(b"cut short")[:-4]])
def test_broken_gzip_is_a_400(body):
    response = post(body, GZIP)

    assert response.status_code == 400
    assert "gzip" in response.json()["detail"]


def test_an_unknown_encoding_is_a_415():
    assert post(b"x", {"Content-Encoding": "br"}).status_code == 415
