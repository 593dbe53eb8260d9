"""Whether failure patterns are real, and what Compare names: `python -m benchmarks.failures DATA_FOLDER`."""

import random
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

import click
import numpy as np

from benchmarks.real_runs import digested, learning_tasks, one_task, read_runs
from benchmarks.scratch import installation
from memories.rules.failures import Run, Table, mine
from memories.rules.failures.comparison import Comparison
from memories.rules.failures.mining import Pattern

if TYPE_CHECKING:
    from memories.models import Bank

Domains = dict[str, list[Run]]


@click.command()
@click.argument("data_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--splits", default=100)
@click.option("--shuffles", default=200)
@click.option("--home", type=click.Path(path_type=Path), help="Keep the bank here, or use the one that is.")
def main(data_folder: Path, splits: int, shuffles: int, home: Path | None) -> None:
    with installation(home):
        from memories.failures.mining import latest_runs
        from memories.models import Bank, Mining

        bank = Bank.objects.filter(name="whole").first() or digested("whole", read_runs(data_folder)).bank
        names = sorted(Mining.of(bank).values_list("domain", flat=True))
        domains = {name: list(latest_runs(bank, name).table.runs) for name in names}
        _report_boards(bank, names)
        joined = {
            name: [run._replace(task=one_task(run.task)) for run in runs] for name, runs in domains.items()
        }
        _report_splits("ids as they are", domains, splits)
        _report_splits("versions of a task as one", joined, splits)
        _report_shuffles(domains, shuffles)
        _report_twins(bank)


def _report_boards(bank: "Bank", domains: list[str]) -> None:
    from analytics.failures import failure_board
    from memories.schemas.filters import DomainPeriod

    for domain in domains:
        board = failure_board(bank, DomainPeriod(domain=domain))
        shares = (count / board.failures for count in (board.explained, board.met_an_error))
        click.echo(
            "{}: {} failures, {:.0%} with a pattern, {:.0%} more with an error".format(
                domain, board.failures, *shares
            )
        )
        for problem in board.problems:
            if pattern := problem.pattern:
                gap = f"{pattern.difference:+.0%} ({pattern.low:+.0%} to {pattern.high:+.0%}) {pattern.basis}"
                click.echo(f"    {problem.text} {problem.failures} of {problem.runs} failed, {gap}")


def _report_splits(name: str, domains: Domains, splits: int) -> None:
    """Mine 70% of the tasks, and measure each pattern on the rest. One that cannot be measured is a miss."""
    held: list[tuple[bool, bool]] = []
    for seed in range(splits):
        known = learning_tasks((run.task for runs in domains.values() for run in runs), seed)
        for runs in domains.values():
            rest = Table([run for run in runs if run.task not in known])
            held += [
                _holds_on(rest, found) for found in mine(Table([run for run in runs if run.task in known]))
            ]
    alike, plainly = np.mean(held, axis=0)
    click.echo(f"With {name}, {splits} splits give {len(held)} patterns. On the other tasks,")
    click.echo(
        f"{alike:.0%} point the same way if compared as in mining, and {plainly:.0%} by plain failure rates."
    )


def _holds_on(rest: Table, pattern: Pattern) -> tuple[bool, bool]:
    failed, shown = np.array([bool(run.failed) for run in rest.runs]), rest.has(pattern.fact)
    rows = rest.repeats == (pattern.basis == "within_tasks")
    agents = [run.who for run in compress(rest.runs, rows)]
    difference = Comparison(failed[rows], rest.groups[rows].tolist(), agents).difference(shown[rows])
    return difference > 0, shown.any() and failed[shown].mean() > failed[~shown].mean()


def _report_shuffles(domains: Domains, shuffles: int) -> None:
    for name, group in (("a domain", lambda run: ""), ("a task", lambda run: run.task)):
        alarms = 0
        for seed in range(shuffles):
            dealt = (
                _shuffled(runs, list(map(group, runs)), random.Random(seed)) for runs in domains.values()
            )
            alarms += any(mine(Table(runs)) for runs in dealt)
        click.echo(
            f"Outcomes shuffled within {name}: {alarms} of {shuffles} shuffles show a pattern in any domain"
        )


def _shuffled(runs: list[Run], groups: list[str], chance: random.Random) -> list[Run]:
    outcomes: dict[str, list[bool | None]] = {group: [] for group in groups}
    for run, group in chance.sample(list(zip(runs, groups, strict=True)), len(runs)):
        outcomes[group].append(run.failed)
    return [run._replace(failed=outcomes[group].pop()) for run, group in zip(runs, groups, strict=True)]


def _report_twins(bank: "Bank") -> None:
    from memories.failures.twins import nearest_twin
    from memories.models import Trajectory

    failed = (
        Trajectory.of(bank).filter(domain__startswith="support.", outcome="failure").order_by("external_id")
    )
    twins = [
        (run, twin.contrast) for run in failed.select_related("recording") if (twin := nearest_twin(run))
    ]
    named, changing = (sum(contrast.distance[place] > 0 for _, contrast in twins) for place in (1, 0))
    click.echo(f"Of {len(twins)} failed support runs with a twin, Compare names a call in {named},")
    click.echo(f"and one that changes something in {changing}. Twenty at random, with the first call named:")
    for run, contrast in random.Random(0).sample(twins, 20):
        first = [f"{each.state} {each.call.tool}" for each in contrast.differences[:1]]
        click.echo(f"    {run.external_id} {''.join(first)}")


if __name__ == "__main__":
    main()
