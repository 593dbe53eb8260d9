"""Retrieval while an import is digested, and the memory in use: `python -m benchmarks.load DATA_FOLDER`."""

import os
import time
from pathlib import Path

import click

from benchmarks.corpus import queries
from benchmarks.large_bank import large_bank, scratch_bank, stopwatch
from benchmarks.processes import descendants, megabytes
from benchmarks.scratch import running, serving
from reasoningbank.timing import percentile

QUERIES = 500


@click.command()
@click.argument("data_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--size", default=10_000, show_default=True, help="How many runs are behind the bank.")
def main(data_folder: Path, size: int) -> None:
    asked = queries(data_folder)[:QUERIES]
    with large_bank(data_folder, size) as actor, scratch_bank() as other, serving() as url:
        from memories.models import UNFINISHED, Trajectory

        watch, waiting = stopwatch(url, actor), Trajectory.of(other.bank).filter(UNFINISHED)
        watch.retrievals(asked[:100])
        idle = percentile(watch.retrievals(asked), 95)
        with running("import", str(data_folder / "runs"), "--bank", other.bank.name) as importing:
            while not waiting.exists():
                time.sleep(0.5)
            during = percentile(watch.retrievals(asked), 95)
            importing.wait()
        after = percentile(watch.retrievals(asked), 95)
        assert waiting.exists(), "The import was digested before the timing ended."
        click.echo(f"p95 idle: {idle:.1f} ms")
        click.echo(f"p95 while importing and digesting: {during:.1f} ms, {during / idle:.2f}×")
        click.echo(f"p95 while digesting: {after:.1f} ms, {after / idle:.2f}×")
        ours = descendants(os.getpid())  # Postgres, Redis, and `serve` with its own
        whole, buffers = megabytes(ours), megabytes(ours, "Pss_Shmem")
        click.echo(
            f"All processes together: {whole:.0f} MB, of which Postgres's buffers are {buffers:.0f} MB"
        )


if __name__ == "__main__":
    main()
