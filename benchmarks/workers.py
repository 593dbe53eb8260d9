"""Digestion by 1 and by 4 workers, with an LLM that takes a second a call: `python -m benchmarks.workers`."""

import re
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

import click

from benchmarks.drill.roles import Roles, service_urls
from benchmarks.drill.traffic import Story
from benchmarks.scratch import installation
from tests.harness.llm import MockLlm, Request, success
from tests.harness.server import eventually

FEW, MANY = 1, 4
PATIENCE_SECONDS = 90


@click.command()
@click.option("--runs", type=click.IntRange(1), default=10, show_default=True, help="Timed runs a worker.")
def main(runs: int) -> None:
    with MockLlm(delay=1) as llm, tempfile.TemporaryDirectory() as folder:
        home = Path(folder) / "home"
        with installation(home), Roles(Path(folder), **service_urls(home), **llm.variables()) as roles:
            rates = _rates(roles, llm, runs)
            click.echo(f"{MANY} workers against {FEW}: {rates[MANY] / rates[FEW]:.2f}×")
            _check_judged_once(llm)


def _rates(roles: Roles, llm: MockLlm, runs: int) -> dict[int, float]:
    """Each worker is a `worker` command with one process on the LLM's queue. One more screens for all."""
    numbers, rates = count(), {}
    roles.start("beat", "beat")
    roles.start("quick", "worker", "--queues", "quick", "--concurrency", "1")
    for workers in (FEW, MANY):
        for name in {f"llm-{number}" for number in range(workers)} - roles.processes.keys():
            roles.start(name, "worker", "--queues", "llm", "--concurrency", "1")
        _warm_up(llm, workers, numbers)
        seconds = _digest(islice(numbers, runs * workers))
        rates[workers] = runs * workers / seconds
        click.echo(
            f"Workers: {workers}. {runs * workers} runs in {seconds:.1f} s, {rates[workers]:.2f} a second"
        )
    return rates


def _warm_up(llm: MockLlm, workers: int, numbers: Iterator[int]) -> None:
    """No call is answered until every worker has made one, so each digests a run."""
    everyone = threading.Barrier(workers, timeout=PATIENCE_SECONDS)

    def together(request: Request) -> Any:
        everyone.wait()
        return success(request)

    llm.script("judge", *[together] * workers, success)
    _digest(islice(numbers, workers))


def _digest(numbers: Iterator[int]) -> float:
    """Seconds from recording the first run to the end of the last. Each is judged and distilled."""
    from memories.access.actors import Actor
    from memories.access.banks import find_bank
    from memories.ingest.runs import record_run
    from memories.models import UNFINISHED, Trajectory
    from memories.schemas.inputs import NewRun

    actor, started = Actor.operator(find_bank("default")), time.monotonic()
    for number in numbers:
        story = Story(number, "parcel", stumbles=True, outcome="success", receipt="none", verdict="none")
        record_run(actor, NewRun(messages=story.messages))
    eventually(lambda: not Trajectory.objects.filter(UNFINISHED).exists(), seconds=PATIENCE_SECONDS)
    return time.monotonic() - started


def _check_judged_once(llm: MockLlm) -> None:
    """By the requests that the model's server saw."""
    from memories.models import Judge, Status, Trajectory

    asked = Counter(re.findall(r"parcel (N\d+)", request.text)[0] for request in llm.calls("judge"))
    twice = sum(times > 1 for times in asked.values())
    runs = Trajectory.objects.count()
    done = Trajectory.objects.filter(status=Status.DONE, verdict_source=Judge.LLM).count()
    click.echo(f"Runs with warm-up: {runs}; judged by the LLM and done: {done}; judged twice: {twice}")
    if twice or done != runs:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
