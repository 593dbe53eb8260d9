"""Digesting the real runs, beside another release: `python -m benchmarks.digestion DATA_FOLDER PROGRAM`.

PROGRAM is the `reasoningbank` command of that release, installed in an environment of its own.
"""

import json
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import click
import httpx

from benchmarks.real_runs import read_runs
from benchmarks.scratch import PROGRAM, scratch_home, serving


def measure(program: Path, file: Path) -> tuple[float, float]:
    """The seconds that it takes to store the runs, and then for `serve` to digest them."""

    def command(*arguments: str | Path) -> str:
        return subprocess.run(
            [program, *arguments], check=True, capture_output=True, text=True
        ).stdout.strip()

    with scratch_home():
        command("init")
        headers = {"Authorization": f"Bearer {command('key', 'create', '--role', 'admin')}"}
        started = time.monotonic()
        command("import", file)
        stored = time.monotonic() - started
        with serving(program=program) as url, httpx.Client(headers=headers, timeout=60) as client:
            client.get(f"{url}/readyz")  # the workers have started by now, too
            started = time.monotonic()
            while client.get(f"{url}/api/v1/stats").json()["pending_trajectories"]:
                time.sleep(0.5)
            return stored, time.monotonic() - started


@click.command()
@click.argument("data_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("other", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--rounds", default=2, show_default=True, help="How many turns each takes.")
def main(data_folder: Path, other: Path, rounds: int) -> None:
    runs = read_runs(data_folder)
    times: dict[Path, list[tuple[float, float]]] = {other: [], PROGRAM: []}
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        file.writelines(json.dumps(run) + "\n" for run in runs)
        file.flush()
        for program in [*times] * rounds:
            times[program].append(measure(program, Path(file.name)))
    for step, name in enumerate(("Stored", "Digested")):
        theirs, ours = (len(runs) / median(turn[step] for turn in turns) for turns in times.values())
        click.echo(
            f"{name} a second: {ours:.1f}, against {theirs:.1f}. That is {ours / theirs:.2f} times as fast."
        )


if __name__ == "__main__":
    main()
