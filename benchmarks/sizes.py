"""Comparing a measurement at several sizes. Django is set up once a process, so each has its own."""

import multiprocessing
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from pathlib import Path
from statistics import median

import click

SIZES, A_YEAR = (10_000, 100_000), 1_000_000

Timings = dict[str, list[float]]


def compare_sizes(
    measure: Callable[[Path, int], Timings], data_folder: Path, *, rounds: int, sizes: Sequence[int] = SIZES
) -> None:
    """Print each timing's median at each size, and the ratio of each to the last. The sizes take turns."""
    found: dict[int, Timings] = {size: {} for size in sizes}
    for size in [*sizes] * rounds:
        with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
            for name, seconds in pool.submit(measure, data_folder, size).result().items():
                found[size].setdefault(name, []).extend(seconds)
    click.echo(f"{'':36}" + "".join(f"{size:>12,}" for size in sizes) + f"{'ratio':>8}")
    for name in found[sizes[0]]:
        medians = [median(found[size][name]) * 1000 for size in sizes]
        ratios = "".join(f"{large / small:8.2f}" for small, large in pairwise(medians))
        click.echo(f"{name:36}" + "".join(f"{each:9.1f} ms" for each in medians) + ratios)
