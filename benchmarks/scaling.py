"""Retrieval at 10,000 and 100,000 memories, and its recall: `python -m benchmarks.scaling DATA_FOLDER`."""

from pathlib import Path
from statistics import fmean

import click

from benchmarks.corpus import queries
from benchmarks.large_bank import large_bank, stopwatch
from benchmarks.scratch import serving
from benchmarks.sizes import SIZES, Timings, compare_sizes

FILTERS = {"no filter": "", "a filter that keeps 1%": "rare", "a filter that keeps 0.1%": "rarest"}


def measure(data_folder: Path, size: int) -> Timings:
    asked = queries(data_folder)
    with large_bank(data_folder, size) as actor, serving() as url:
        watch = stopwatch(url, actor)
        watch.retrievals(asked[:200])
        return {
            f"/retrieve, {name}": watch.retrievals(asked[200:400], domain=domain)
            for name, domain in FILTERS.items()
        }


def report_recall(data_folder: Path) -> None:
    """The share of the true 5 nearest that the search behind a retrieval finds, on one warm connection."""
    with large_bank(data_folder, SIZES[-1]) as actor:
        from memories.embedding import spaces
        from memories.embedding.nearest import RowFilter, nearest
        from memories.retrieve.search import NEAR_MEMORIES

        model, vectors = spaces.serving().id, spaces.embed(queries(data_folder)[:100])
        for name, domain in FILTERS.items():
            rows, shares = RowFilter.memories(actor.bank.id, domain, "family"), []
            for vector in vectors:
                found = nearest(rows, model, vector, NEAR_MEMORIES)
                shares += [pk in found for pk in nearest(rows, model, vector, 5, exact=True)]
            click.echo(f"Recall of the top 5 at {SIZES[-1]:,}, {name}: {fmean(shares):.3f}")


@click.command()
@click.argument("data_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data_folder: Path) -> None:
    compare_sizes(measure, data_folder, rounds=6)  # a machine's speed drifts from one to the next
    report_recall(data_folder)


if __name__ == "__main__":
    main()
