"""Retrieval and insertion beside mem0, at 10,000 memories: `python -m benchmarks.versus_mem0 DATA_FOLDER`.

Both use one Postgres, the same texts and the same MiniLM model, and take turns. Ours is timed over HTTP, with
its key and its receipt; mem0 is timed inside its own process. It is installed on first use.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

import click
import numpy as np

from benchmarks.corpus import queries, splice, vectors_of
from benchmarks.large_bank import large_bank, scratch_bank, stopwatch
from benchmarks.scratch import CACHE, serving, wait_for_workers
from reasoningbank.timing import Stopwatch, percentile

SIZE, TURN, BATCH = 10_000, 30, 300
REST_SECONDS = 0.15  # for which the last one's model may keep a core busy
PACKAGES = ("mem0ai==2.2.1", "fastembed", "psycopg[binary,pool]")
PEERS = {
    "mem0 as installed, fp32": {"precision": "fp32", "seqscan": "on"},
    "mem0, enable_seqscan=off, fp32": {"precision": "fp32", "seqscan": "off"},
    "mem0, enable_seqscan=off, int8": {"precision": "int8", "seqscan": "off"},
}
OURS = "ReasoningBank over HTTP, int8"

Peer = Callable[..., list[float]]


@click.command()
@click.argument("data_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data_folder: Path) -> None:
    texts = [f"{lesson.title}\n{lesson.content}" for lesson in splice(data_folder, SIZE + 2 * BATCH)]
    with large_bank(data_folder, SIZE) as actor, _mem0(texts[:SIZE]) as peer, serving() as url:
        _compare_retrieval(stopwatch(url, actor), peer, queries(data_folder))
        with scratch_bank() as other:
            _compare_insertion(stopwatch(url, other), peer, texts[SIZE:])


def _compare_retrieval(ours: Stopwatch, peer: Peer, asked: list[str]) -> None:
    contenders: dict[str, Peer] = {OURS: ours.retrievals}
    contenders |= {name: partial(peer, "search", **how) for name, how in PEERS.items()}
    seconds: dict[str, list[float]] = defaultdict(list)
    turns = [asked[start : start + TURN] for start in range(0, len(asked) - TURN, TURN)]
    for number, turn in enumerate(turns * 2):
        for name, search in contenders.items():
            time.sleep(REST_SECONDS)
            timed = search(queries=turn)
            seconds[name] += timed if number > 2 else []  # the first turns warm both sides up
    for name, times in seconds.items():
        ratio = median(seconds[OURS]) / median(times)
        middle, slow = percentile(times, 50), percentile(times, 95)
        click.echo(f"{name:34}median {middle:5.1f} ms, p95 {slow:5.1f} ms; ours takes {ratio:.2f}×")


def _compare_insertion(ours: Stopwatch, peer: Peer, texts: list[str]) -> None:
    seconds: dict[str, float] = defaultdict(float)
    for start in range(0, len(texts), BATCH):
        batch = texts[start : start + BATCH]
        items = [dict(zip(("title", "content"), text.split("\n"), strict=True)) for text in batch]
        seconds[OURS] += ours.post("/memories/batch", {"items": items})
        wait_for_workers()  # the consolidation that follows must not take cores from mem0
        for precision in ("fp32", "int8"):
            seconds[f"mem0, infer=False, {precision}"] += peer("add", texts=batch, precision=precision)[0]
    for name, taken in seconds.items():
        click.echo(
            f"{name:34}{len(texts) / taken:5.0f} insertions a second; ours {taken / seconds[OURS]:.2f}×"
        )


@contextmanager
def _mem0(texts: list[str]) -> Iterator[Peer]:
    from django.db import connection

    environment = CACHE / "benchmarks" / "mem0"
    if not environment.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([environment / "bin" / "pip", "install", "--quiet", *PACKAGES], check=True)
    database = "host={HOST} user={USER} dbname={NAME}".format(**connection.settings_dict)
    command = [environment / "bin" / "python", "-I", Path(__file__).with_name("mem0_peer.py"), database]
    with tempfile.TemporaryDirectory() as home, connection.cursor() as cursor:
        variables = {
            "MEM0_TELEMETRY": "False",
            "MEM0_DIR": home,
            "FASTEMBED_CACHE_PATH": str(environment / "models"),
        }
        cursor.execute("DROP TABLE IF EXISTS mem0, mem0_entities")
        pipe = subprocess.PIPE
        with subprocess.Popen(
            command, env=os.environ | variables, stdin=pipe, stdout=pipe, text=True
        ) as process:

            def peer(name: str, **arguments: object) -> list[float]:
                assert process.stdin and process.stdout
                print(json.dumps([name, arguments]), file=process.stdin, flush=True)
                return list(json.loads(process.stdout.readline()))

            vectors = vectors_of(texts)
            np.save(file := f"{home}/vectors.npy", [vectors[text] for text in texts])
            peer("fill", texts=texts, vectors=file)
            cursor.execute("VACUUM ANALYZE mem0")
            yield peer
        cursor.execute("DROP TABLE IF EXISTS mem0, mem0_entities")


if __name__ == "__main__":
    main()
