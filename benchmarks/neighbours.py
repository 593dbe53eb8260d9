"""What one bank's heavy work costs another: `python -m benchmarks.neighbours DATA_FOLDER`."""

import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count, cycle, islice
from pathlib import Path
from typing import TYPE_CHECKING

import click
import httpx

from benchmarks.real_runs import Run, read_runs
from benchmarks.scratch import installation, serving, wait_for_workers
from benchmarks.sizes import Timings
from reasoningbank.timing import percentile

if TYPE_CHECKING:
    from memories.access.actors import Actor

WAITING, ERASED, WITHDRAWN = 5000, 500, 500
CALM_SECONDS, PAUSE_SECONDS = 20, 0.02


class Neighbour:
    """The quiet bank. It takes turns at four things, and times each."""

    def __init__(self, url: str, runs: list[Run]) -> None:
        from django.test import Client

        from memories.access.members import create_user

        actor, browser = _new_bank("quiet"), Client()
        user = create_user(actor, name="reader", role="viewer", password=None).user
        browser.force_login(user, backend="django.contrib.auth.backends.ModelBackend")
        self.client, self.runs, self.numbers = _client(url, actor), cycle(runs), count()
        self.client.cookies.update({name: cookie.value for name, cookie in browser.cookies.items()})
        lesson = {"title": "Check first", "content": "Look the order up before you change it."}
        self.lesson = self.client.post("/api/v1/memories", json=lesson).json()["id"]

    def watch(self, is_over: Callable[[], bool]) -> Timings:
        timings = defaultdict(list)
        while not is_over():
            for name, act in self._acts().items():
                started = time.perf_counter()
                act().raise_for_status()
                timings[name].append(time.perf_counter() - started)
                time.sleep(PAUSE_SECONDS)
        return timings

    def watch_for(self, seconds: float) -> Timings:
        end = time.monotonic() + seconds
        return self.watch(lambda: time.monotonic() > end)

    def _acts(self) -> dict[str, Callable[[], httpx.Response]]:
        run, client = next(self.runs) | {"external_id": str(next(self.numbers))}, self.client
        return {
            "A write": lambda: client.post(
                f"/api/v1/memories/{self.lesson}/outcomes", json={"outcome": "success"}
            ),
            "Digestion": lambda: client.post("/api/v1/trajectories?wait=60", json=run),
            "A page": lambda: client.get("/banks/quiet/memories"),
            "/healthz": lambda: client.get("/healthz"),
        }


def _new_bank(name: str) -> "Actor":
    from memories.access.actors import Actor
    from memories.access.banks import create_bank

    return Actor.operator(create_bank(name))


def _client(url: str, actor: "Actor") -> httpx.Client:
    from memories.access.keys import create_key

    headers = {"Authorization": f"Bearer {create_key(actor, role='admin')[1]}"}
    return httpx.Client(base_url=url, headers=headers, timeout=3600, trust_env=False)


def _queue_runs(actor: "Actor", runs: list[Run]) -> str:
    """Some are one customer's, and some one key's. Returns that key's id."""
    from memories.access.actors import Actor
    from memories.access.keys import create_key
    from memories.ingest.runs import record_run
    from memories.schemas.inputs import NewRun

    key, _ = create_key(actor, role="agent")
    for number, run in enumerate(islice(cycle(runs), WAITING)):
        own = {"external_id": str(number), "subject_id": "leaver" if number < ERASED else ""}
        record_run(Actor.for_key(key) if number >= WAITING - WITHDRAWN else actor, NewRun(**run | own))
    return str(key.id)


@click.command()
@click.argument("data_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data_folder: Path) -> None:
    runs = read_runs(data_folder)
    with installation(REASONINGBANK_MAX_BODY_BYTES=str(2**29)):
        busy = _new_bank("busy")
        key = _queue_runs(busy, runs)
        with serving() as url, ThreadPoolExecutor(1) as beside:
            admin, quiet = _client(url, busy), Neighbour(url, runs)

            quiet.watch_for(5)
            waiting = quiet.watch_for(CALM_SECONDS)
            wait_for_workers()
            calm = quiet.watch_for(CALM_SECONDS)
            click.echo(f"{'95th percentile':28}" + "".join(f"{name:>12}" for name in (*calm, "turns")))
            click.echo(
                f"{'Calm':28}" + "".join(f"{percentile(times, 95):9.1f} ms" for times in calm.values())
            )
            _report(f"{WAITING:,} runs waiting", waiting, calm)

            def during(name: str, request: Callable[[], httpx.Response]) -> None:
                answer = beside.submit(request)
                _report(name, quiet.watch(answer.done), calm)
                answer.result().raise_for_status()
                wait_for_workers()

            during(
                f"Erasing {ERASED} runs",
                lambda: admin.post("/api/v1/erasures", json={"subject_id": "leaver"}),
            )
            during(f"Withdrawing {WITHDRAWN}", lambda: admin.post(f"/api/v1/keys/{key}/withdraw"))
            export, empty = {"file": admin.get("/api/v1/export").content}, _client(url, _new_bank("copy"))
            during("Restoring the rest", lambda: empty.post("/api/v1/imports", files=export))


def _report(name: str, timings: Timings, calm: Timings) -> None:
    ratios = (percentile(timings[act], 95) / percentile(calm[act], 95) for act in calm)
    click.echo(f"{name:28}" + "".join(f"{ratio:11.1f}×" for ratio in ratios) + f"{len(timings['A page']):12}")


if __name__ == "__main__":
    main()
