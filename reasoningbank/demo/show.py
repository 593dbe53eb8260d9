import math
from dataclasses import replace
from functools import partial

from django.conf import settings

from memories.access.addresses import bank_path
from reasoningbank.demo import hosting, llm_agent
from reasoningbank.demo.experiment import Run, Simulation, run_tasks
from reasoningbank.demo.extras import fill_pages
from reasoningbank.demo.report import Report
from reasoningbank.runtime.startup import public_url

CURVE_ROWS = 8


def run_demo(*, name: str, tasks: int, seed: int, with_memory: bool, with_llm: bool = False) -> None:
    bank, report = hosting.fresh_bank(name, seed=seed), Report()
    report.opening(tasks=tasks, seed=seed, with_memory=with_memory, model=settings.LLM if with_llm else "")
    with (
        hosting.server() as http,
        hosting.access(http, bank, role="agent") as api,
        hosting.access(http, bank, role="admin") as admin,
    ):
        simulation = Simulation(api, seed, with_memory, partial(llm_agent.work, bank) if with_llm else None)
        runs = _draw_curve(simulation, tasks, report)
        report.lessons(api.get("/memories?status=active&limit=500")["items"])
        fill_pages(replace(simulation, llm_agent=None), runs, admin=admin)
        report.lift(api.get("/analytics/lift"), runs)
        report.closing(bank=name, address=public_url() + bank_path(name), stats=api.get("/stats"))


def _draw_curve(simulation: Simulation, tasks: int, report: Report) -> list[Run]:
    """Run the experiment, and print each row as soon as its tasks are done."""
    report.curve_heading()
    runs: list[Run] = []
    row_size, printed = math.ceil(tasks / CURVE_ROWS), 0
    for run in run_tasks(simulation, tasks):
        runs.append(run)
        if len(runs) in (printed + row_size, tasks):
            report.curve_row(runs[printed:], last=len(runs))
            printed = len(runs)
    return runs
