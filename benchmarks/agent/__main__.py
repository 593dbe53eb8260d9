"""Whether memory makes a model better: `python -m benchmarks.agent DATA_FOLDER office|sql`.

A bank learns from half of a suite's problems. `evaluate` then tries the other half with each form of memory,
and without. Replies are cached, so a second run asks the model only what has changed.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import click
from openai import OpenAI
from reasoningbank_client import Recalled, Run

from benchmarks.agent import office, office_solver, sql
from benchmarks.agent.bank import Bank, fresh_server
from benchmarks.agent.loop import Problem, Workplace, work
from benchmarks.agent.model import Model
from benchmarks.agent.split import halves
from benchmarks.scratch import CACHE

ROWS = ("both", "examples", "lessons", "verbatim", "unrelated", "own", "rewordings", "distilled")


@dataclass
class Trials:
    model: Model
    place: Callable[[Problem], Workplace]
    concurrency: int

    def run(self, problem: Problem, memory: str = "") -> Run:
        return work(self.model, problem, self.place(problem), memory)

    def row(self, name: str, bank: Bank, problems: list[Problem], *, fixed: str = "", **options: Any) -> None:
        """Evaluate and print one form of memory. `fixed` is given in place of what the bank serves."""
        added = []

        def execute(task: dict[str, Any], recalled: Recalled) -> Run:
            run = self.run(task["problem"], "" if recalled.withheld else fixed or recalled.prompt)
            added.append((run.metadata or {})["first_prompt_tokens"] * (-1 if recalled.withheld else 1))
            return run

        tasks = [
            {"task": p.text, "task_id": p.id, "group": p.group, "domain": p.domain, "problem": p}
            for p in problems
        ]
        done = bank.client.evaluate(tasks, execute, name=name, concurrency=self.concurrency, **options)
        rates = (done.without_memory.success_rate, done.with_memory.success_rate)
        click.echo(
            f"{name:10} {done.tasks} tasks in {done.groups} groups: "
            f"{rates[0]:.1%} without, {rates[1]:.1%} with, "
            f"lift {done['lift']:+.1%} ({done['low']:+.1%} to {done['high']:+.1%}), "
            f"{len(done.better)} better, {len(done.worse)} worse, {2 * fmean(added):.0f} tokens added, "
            + ", ".join(f"{name} {done[name]['difference']:+.2f}" for name in ("tool_calls", "tool_errors"))
        )


@click.command()
@click.argument("data_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("suite", type=click.Choice(["office", "sql"]))
@click.option(
    "--url", default="http://127.0.0.1:8090/v1", show_default=True, help="An OpenAI-compatible server."
)
@click.option(
    "--model", "name", default="smollm3", show_default=True, help="Its key is read from AGENT_API_KEY."
)
@click.option("--row", "rows", type=click.Choice(ROWS), multiple=True, help="Only these rows.")
@click.option("--tune", is_flag=True, help="Try the learning half, each task without its own runs.")
@click.option("--every", default=1, help="Try only every nth task.")
@click.option("--concurrency", default=1)
def main(
    data_folder: Path,
    suite: str,
    url: str,
    name: str,
    rows: tuple[str, ...],
    tune: bool,
    every: int,
    concurrency: int,
) -> None:
    folder, key, rows = data_folder / suite, os.environ.get("AGENT_API_KEY", "none"), rows or ROWS
    model = Model(OpenAI(base_url=url, api_key=key), name, CACHE / "benchmarks" / "replies")
    if suite == "office":
        trials = Trials(model, lambda problem: office.Office(folder, problem), concurrency)
        learning, rest = halves(office.problems(folder), office.stratum)
        taught = [
            (group[0], office_solver.solve(group[0], office.Office(folder, group[0]))) for group in learning
        ]
    else:
        trials = Trials(model, lambda problem: sql.Database(folder, problem), concurrency)
        learning, rest = halves(sql.problems(folder), sql.stratum)
        taught = [(group[0], _corrected(group[0], trials.run(group[0]))) for group in learning]
    tried = [group[0] for group in (learning if tune else rest)][::every]

    with fresh_server() as server:
        bank = Bank(server).learn(taught)
        _list(bank)
        for row, options in (("both", {}), ("examples", {"kind": "example"}), ("lessons", {"examples": 0})):
            if row in rows:
                trials.row(row, bank, tried, **options)
        if "unrelated" in rows:
            first = taught[0][0]
            fixed = bank.client.retrieve(first.text, domain=first.domain, kind="example", preview=True).prompt
            trials.row("unrelated", bank, tried, fixed=fixed)
        if suite == "sql" and "rewordings" in rows:
            corrected = [group for group, (_, run) in zip(learning, taught, strict=True) if run.solution]
            trials.row("rewordings", bank, [problem for group in corrected for problem in group[1:]][::every])
        if "verbatim" in rows:
            bank.configure(examples="verbatim")
            trials.row("verbatim", bank, tried)
        if suite == "sql" and "own" in rows:
            trials.row("own", Bank(server).learn((p, replace(run, solution="")) for p, run in taught), tried)
    if "distilled" in rows:
        llm = {"LLM": f"openai:{name}", "LLM_BASE_URL": url, "LLM_API_KEY": key, "LLM_CONTEXT_TOKENS": "4000"}
        with fresh_server(**llm) as server:
            _list(bank := Bank(server).learn(taught))
            trials.row("distilled", bank, tried, examples=0)


def _corrected(problem: Problem, run: Run) -> Run:
    return replace(run, solution=problem.row["gold"]) if run.outcome == "failure" else run


def _list(bank: Bank) -> None:
    for lesson in bank.lessons():
        click.echo(f"Lesson [{lesson['domain']}] {lesson['title']}: {lesson['content']}", err=True)


if __name__ == "__main__":
    main()
