"""What is learned from real runs with no LLM: `python -m benchmarks.learning DATA_FOLDER`.

The folder's `runs/` holds JSON Lines of runs with outcomes. One bank learns from 70% of the tasks and is
measured on the rest. Another takes all the runs, for its size and the speed of digestion.
"""

import random
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any

import click

from benchmarks.real_runs import Run, digest, digested, learning_tasks, read_runs
from benchmarks.scratch import installation
from memories.formats.messages import read_messages
from memories.rules.lessons import find
from memories.rules.traces import exchanges

if TYPE_CHECKING:
    from memories.access.actors import Actor
    from memories.models import Memory


@click.command()
@click.argument("data_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--seed", default=0, help="Draws the split and the sample.")
@click.option("--home", type=click.Path(path_type=Path), help="Keep the banks here.")
def main(data_folder: Path, seed: int, home: Path | None) -> None:
    runs = read_runs(data_folder)
    known = learning_tasks((run["task_id"] for run in runs), seed)
    learning, rest = ([run for run in runs if (run["task_id"] in known) == side] for side in (True, False))
    with installation(home):
        whole = digested("whole", runs)
        _report_speed(whole)
        _report_sample(whole, seed)
        _report_examples(whole, runs)
        actor = digested("split", learning)
        _report_errors(actor, learning, rest)
        _report_tasks(actor, rest)
        _report_judge(actor, rest)


def _report_speed(actor: "Actor") -> None:
    from memories.models import Trajectory

    done = Trajectory.of(actor.bank).filter(status="done")
    ends = sorted(end.timestamp() for end in done.values_list("finished_at", flat=True) if end)
    tenth = len(ends) // 10
    rates = [(len(part) - 1) / (part[-1] - part[0]) for part in (ends, ends[:tenth], ends[-tenth:])]
    click.echo(f"Done: {len(ends)} of {Trajectory.of(actor.bank).count()} runs")
    click.echo("Runs a second: {:.1f} in all, {:.1f} in the first tenth, {:.1f} in the last".format(*rates))


def _report_sample(actor: "Actor", seed: int) -> None:
    from memories.models import Memory

    active = list(Memory.of(actor.bank).filter(status="active").order_by("domain", "title"))
    click.echo(f"Active memories: {len(active)}. Forty of them, at random:")
    for number, memory in enumerate(random.Random(seed).sample(active, min(40, len(active))), 1):
        click.echo(f"{number:4}. [{memory.domain}] {memory.content!r} {memory.evidence}")


def _report_examples(actor: "Actor", runs: list[Run]) -> None:
    """Time each task's retrieval with examples and without, in this process, so that HTTP hides nothing."""
    from memories.models import Memory
    from memories.retrieve.stage import retrieve
    from memories.schemas.inputs import Query, parse

    made = Counter(Memory.examples_of(actor.bank).values_list("domain", "status"))
    click.echo(f"Examples: {dict(sorted(made.items()))}")
    seconds: dict[bool, list[float]] = {True: [], False: []}
    for number, run in enumerate(runs):
        took, given = {}, 0
        for wanted in (True, False) if number % 2 else (False, True):
            asked = {"query": run["task"], "domain": run["domain"], "examples": None if wanted else 0}
            started = time.perf_counter()
            given += len(retrieve(actor, parse(Query, asked)).show().examples)
            took[wanted] = time.perf_counter() - started
        for wanted in took if given else ():
            seconds[wanted].append(took[wanted])
    with_them, without = (1000 * median(times) for times in seconds.values())
    click.echo(
        f"The {len(seconds[True])} retrievals that gave one: median {with_them:.1f} ms, against "
        f"{without:.1f} ms without, or {with_them / without:.2f} times as long"
    )


def _served(actor: "Actor", run: Run, text: str, trigger: str) -> list["Memory"]:
    from memories.retrieve.stage import retrieve
    from memories.schemas.inputs import Query, parse

    query = parse(Query, {"query": text, "domain": run["domain"], "trigger": trigger, "preview": True})
    answer = retrieve(actor, query)
    return [answer.memories[item.memory.id] for item in answer.served]


def _report_errors(actor: "Actor", learning: list[Run], rest: list[Run]) -> None:
    """An error's kind is its masked message, within a domain."""
    known, fixes = set(), defaultdict(set)
    for run in learning:
        transcript = read_messages(run["messages"])
        known |= {(run["domain"], call.error) for call in exchanges(transcript) if call.error}
        for finding in find(transcript):
            if fix := finding.details.get("fix"):
                fixes[run["domain"], finding.details["error"]].add(fix)
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for run in rest:
        for call in exchanges(read_messages(run["messages"])):
            if (kind := (run["domain"], call.error)) in known:
                about = [m for m in _served(actor, run, call.text, "error") if m.error == call.error]
                named = any(fix in memory.content for memory in about for fix in fixes[kind])
                counts = {
                    "errors": 1,
                    "found": bool(about),
                    "fixable": bool(about and fixes[kind]),
                    "named": named,
                }
                _add(tallies, run, counts)
    _table(
        "Recurring errors", tallies, {"lesson found": ("found", "errors"), "fix named": ("named", "fixable")}
    )


def _report_tasks(actor: "Actor", rest: list[Run]) -> None:
    """A lesson is needed if the run went on to meet its error."""
    met = [{finding.signature for finding in find(read_messages(run["messages"]))} for run in rest]
    by_domain: dict[str, Counter[str]] = defaultdict(Counter)
    for run, signatures in zip(rest, met, strict=True):
        by_domain[run["domain"]].update([*signatures, "runs"])
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for run, signatures in zip(rest, met, strict=True):
        domain = by_domain[run["domain"]]
        for memory in _served(actor, run, run["task"], "task"):
            if memory.error:
                chance = domain[memory.signature] / domain["runs"]
                _add(tallies, run, {"served": 1, "needed": memory.signature in signatures, "chance": chance})
    columns = {
        "needed": ("needed", "served"),
        "by chance": ("chance", "served"),
        "ratio": ("needed", "chance"),
    }
    _table("Errors' lessons served for tasks", tallies, columns)


def _report_judge(actor: "Actor", rest: list[Run]) -> None:
    from memories.models import Trajectory

    digest(actor, ({**run, "outcome": None} for run in rest))
    verdicts = dict(Trajectory.of(actor.bank).values_list("external_id", "outcome"))
    labelled = Counter(
        Trajectory.of(actor.bank).filter(verdict_source="reported").values_list("domain", "outcome")
    )
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for run in rest:
        verdict = verdicts[run["external_id"]]
        commoner = max(("success", "failure"), key=lambda outcome: labelled[run["domain"], outcome])
        counts = {"decided": verdict != "unknown", "right": verdict == run["outcome"]}
        _add(tallies, run, {"runs": 1, "guessed": commoner == run["outcome"], **counts})
    columns = {"decided": ("decided", "runs"), "right": ("right", "decided"), "majority": ("guessed", "runs")}
    _table("The judge on unlabelled runs", tallies, columns)


def _add(tallies: dict[str, Counter[str]], run: Run, counts: dict[str, Any]) -> None:
    for row in (run["domain"], "~all"):
        tallies[row].update(counts)


def _table(title: str, tallies: dict[str, Counter[str]], columns: dict[str, tuple[str, str]]) -> None:
    click.echo(title)
    for row, tally in sorted(tallies.items()):
        cells = (
            f"{name} {tally[part] / tally[whole]:.2f} of {tally[whole]:.0f}" if tally[whole] else f"{name} -"
            for name, (part, whole) in columns.items()
        )
        click.echo(f"  {row.lstrip('~'):18}" + "".join(f"{cell:28}" for cell in cells))


if __name__ == "__main__":
    main()
