"""Whether memory makes a model better: `python -m benchmarks.agent DATA_FOLDER office|sql`.

A bank learns from half of a suite's problems. `evaluate` then tries the other half with each form of memory,
and without. Replies are cached, so a second run asks the model only what has changed.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any
from zlib import crc32

import click
from openai import OpenAI
from reasoningbank_client import Recalled, Run

from benchmarks.agent import office, office_solver, sql
from benchmarks.agent.bank import Bank, fresh_server
from benchmarks.agent.loop import Problem, Workplace, work
from benchmarks.agent.model import Model
from benchmarks.agent.split import Groups, halves
from benchmarks.scratch import CACHE

# The rows that differ only in what is asked of one bank.
ASKED: dict[str, dict[str, Any]] = {"both": {}, "examples": {"kind": "example"}, "lessons": {"examples": 0}}
ROWS = (*ASKED, "unrelated", "verbatim", "own", "rewordings", "distilled")

Taught = list[tuple[Problem, Run]]


@dataclass
class Trials:
    model: Model
    place: Callable[[Problem], Workplace]
    concurrency: int

    def run(self, problem: Problem, memory: str = "") -> Run:
        return work(self.model, problem, self.place(problem), memory)

    def corrected(self, groups: Groups) -> Taught:
        """Try each group's first question, and give a run that fails the right query as its solution."""
        firsts = [group[0] for group in groups]
        with ThreadPoolExecutor(self.concurrency) as pool:
            runs = list(zip(firsts, pool.map(self.run, firsts), strict=True))
        return [(p, replace(run, solution=p.row["gold"] * (run.outcome == "failure"))) for p, run in runs]

    def row(self, name: str, bank: Bank, problems: list[Problem], *, fixed: str = "", **options: Any) -> None:
        """Evaluate and print one form of memory. `fixed` is given in place of what the bank serves."""
        first_prompts: dict[bool, list[int]] = {True: [], False: []}

        def execute(task: dict[str, Any], recalled: Recalled) -> Run:
            run = self.run(task["problem"], "" if recalled.withheld else fixed or recalled.prompt)
            first_prompts[recalled.withheld].append(run.result)
            return run

        tasks = [
            {
                "task": p.text,
                "task_id": p.id,
                "group": crc32(p.group.encode()),
                "domain": p.domain,
                "problem": p,
            }
            for p in problems
        ]
        done = bank.client.evaluate(tasks, execute, name=name, concurrency=self.concurrency, **options)
        arms = (done.without_memory, done.with_memory)
        figures = [
            f"{done.tasks} tasks in {done.groups} groups",
            "success {:.1%} to {:.1%}".format(*(arm["success_rate"] for arm in arms)),
            "lift {lift:+.1%} ({low:+.1%} to {high:+.1%})".format_map(done),
            f"{len(done.better)} better and {len(done.worse)} worse",
            f"{fmean(first_prompts[False]) - fmean(first_prompts[True]):.0f} tokens added",
            "errors {:.2f} to {:.2f}".format(*(arm["tool_errors"] for arm in arms)),
        ]
        click.echo(f"{name}: {', '.join(figures)}")


@click.command()
@click.argument("data_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("suite", type=click.Choice(["office", "sql"]))
@click.option(
    "--url", default="http://127.0.0.1:8090/v1", show_default=True, help="An OpenAI-compatible server."
)
@click.option(
    "--model", "name", default="smollm3", show_default=True, help="Its key is read from AGENT_API_KEY."
)
@click.option("--row", "rows", type=click.Choice(ROWS), multiple=True, default=ROWS, help="Only these rows.")
@click.option("--tune", is_flag=True, help="Try the learning half, each task without its own runs.")
@click.option("--every", default=1, help="Try only every nth task.")
@click.option("--distill-every", default=1, help="Let the model distill only every nth run.")
@click.option("--concurrency", default=1, help="How many tasks to try at once.")
@click.option(
    "--replies",
    type=click.Path(path_type=Path),
    default=CACHE / "benchmarks" / "replies",
    help="Their cache.",
)
def main(
    data_folder: Path,
    suite: str,
    url: str,
    name: str,
    rows: tuple[str, ...],
    tune: bool,
    every: int,
    distill_every: int,
    concurrency: int,
    replies: Path,
) -> None:
    folder, key = data_folder / suite, os.environ.get("AGENT_API_KEY", "none")
    model = Model(OpenAI(base_url=url, api_key=key), name, replies)
    if suite == "office":
        trials = Trials(model, partial(office.Office, folder), concurrency)
        learning, rest = halves(office.problems(folder), office.stratum)
        taught = [
            (group[0], office_solver.solve(group[0], office.Office(folder, group[0]))) for group in learning
        ]
    else:
        trials = Trials(model, partial(sql.Database, folder), concurrency)
        learning, rest = halves(sql.problems(folder), sql.stratum)
        taught = trials.corrected(learning)
    groups = (learning if tune else rest)[::every]
    tried = [group[0] for group in groups]
    with fresh_server() as server:
        _forms_of_memory(trials, Bank(server).learn(taught), tried, rows, first=taught[0][0])
        if suite == "sql" and "own" in rows:
            trials.row("own", Bank(server).learn((p, replace(run, solution="")) for p, run in taught), tried)
        if suite == "sql" and "rewordings" in rows:
            runs = trials.corrected(groups)
            failed = (group for group, (_, run) in zip(groups, runs, strict=True) if run.solution)
            trials.row("rewordings", Bank(server).learn(runs), [p for group in failed for p in group[1:]])
    if "distilled" in rows:
        # On a small machine, a call may wait minutes behind another worker's.
        limits = {"LLM_CONTEXT_TOKENS": "4000", "LLM_REPLY_TOKENS": "500", "LLM_TIMEOUT_SECONDS": "1800"}
        with fresh_server(LLM=f"openai:{name}", LLM_BASE_URL=url, LLM_API_KEY=key, **limits) as server:
            trials.row("distilled", Bank(server).learn(taught[::distill_every]), tried, examples=0)


def _forms_of_memory(
    trials: Trials, bank: Bank, tried: list[Problem], rows: tuple[str, ...], *, first: Problem
) -> None:
    for row in filter(rows.__contains__, ASKED):
        trials.row(row, bank, tried, **ASKED[row])
    if "unrelated" in rows:
        one = bank.client.retrieve(first.text, domain=first.domain, kind="example", examples=1, preview=True)
        trials.row("unrelated", bank, tried, fixed=one.prompt)
    if "verbatim" in rows:
        bank.configure(examples="verbatim")
        trials.row("verbatim", bank, tried)


if __name__ == "__main__":
    main()
