"""Waiting for background work. The waiting command runs jobs too, so it ends even without a server."""

import time
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from rich.progress import Progress

    from memories.models import Bank

IDLE_SECONDS = 0.2


def progress_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    return Progress(console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal)


def work_off(bank: "Bank") -> None:
    """Process jobs until the bank has no unfinished run."""
    from memories.models import UNFINISHED, Trajectory
    from memories.pipeline import workers

    unfinished = Trajectory.of(bank).filter(UNFINISHED)
    told: set[str] = set()
    with progress_bar() as progress:
        total = unfinished.count()
        bar = progress.add_task("Digesting", total=total)
        while left := unfinished.count():
            progress.update(bar, completed=total - left)
            if not workers.work(seconds=1):
                for reason in set(unfinished.exclude(error="").values_list("error", flat=True)[:5]) - told:
                    click.echo(f"Waiting: {reason}", err=True)
                    told.add(reason)
                time.sleep(IDLE_SECONDS)
