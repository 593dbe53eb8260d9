"""What the demo prints. Every figure comes from the runs or from the API."""

import shlex
import textwrap
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from rich.console import Console
from rich.text import Text

from memories.rules.prompt import FAILED
from reasoningbank.demo.agent import CALL_BUDGET
from reasoningbank.demo.experiment import Run
from reasoningbank.demo.service import TRAPS

WIDTH = 80
BAR = 20
LESSONS_SHOWN = 3


class Report:
    def __init__(self) -> None:
        self._console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._full, self._empty = "#." if self._console.options.ascii_only else "█·"

    def opening(self, *, tasks: int, seed: int, with_memory: bool, model: str) -> None:
        self._console.print(f"ReasoningBank demo: {tasks} tasks, seed {seed}", style="bold")
        who = f"The model {model} gets" if model else "Scripted agents get"
        how = (
            "It is told of none of them." if model else "They guess, unless retrieval tells them what to do."
        )
        self._paragraph(
            f"This is a simulation. {who} {CALL_BUDGET} calls a task on a made-up service with {len(TRAPS)} "
            f"traps. {how} The API, the workers and the lessons are real, and the bank starts empty and uses "
            "no LLM. A random half of the tasks is held out, and gets no memory."
        )
        if not with_memory:
            self._paragraph("This is the control: every retrieval comes back empty, so expect no gain.")

    def curve_heading(self) -> None:
        self._heading("Tasks that succeeded")
        self._console.print(f"  {'tasks':>9}  {'with memory':<{BAR + 12}}held out", style="dim")

    def curve_row(self, runs: Sequence[Run], *, last: int) -> None:
        span = f"{last - len(runs) + 1}-{last}"
        with_memory = self._bar([run for run in runs if not run.held_out], "green")
        held_out = self._bar([run for run in runs if run.held_out], "yellow")
        self._console.print(Text.assemble(f"  {span:>9}  ", with_memory, "    ", held_out))

    def lessons(self, memories: Sequence[dict[str, Any]]) -> None:
        fixes = [memory for memory in memories if memory["content"].startswith(FAILED)]
        if fixes:
            self._heading(f"Fixes that the bank wrote from their runs ({len(fixes)} in all)")
        for memory in sorted(fixes, key=lambda memory: -memory["usage_count"])[:LESSONS_SHOWN]:
            for number, line in enumerate(memory["content"].splitlines()):
                self._wrap(line, first="    " if number else "  - ", rest="      ")

    def lift(self, lift: dict[str, Any], runs: Sequence[Run]) -> None:
        self._heading("Measured lift (GET /api/v1/analytics/lift)")
        if lift["status"] != "ok":
            self._console.print("  Not enough data: run it with more --tasks.")
            return
        for label, arm, held_out in (("With memory", "with_memory", False), ("Held out", "holdout", True)):
            calls = fmean(run.talk.calls for run in runs if run.held_out == held_out)
            rate, tasks = lift[arm]["success_rate"], lift[arm]["tasks"]
            self._console.print(f"  {label:<12} {rate:.0%} of {tasks} tasks, at {calls:.1f} calls a task")
        gain, low, high = (f"{100 * lift[name]:+.0f}" for name in ("lift", "low", "high"))
        self._console.print(f"  {'Lift':<12} {gain} points (95% interval {low} to {high})", style="bold")
        self._paragraph(
            f"{conclusion(lift['low'], lift['high'])} That says nothing about your own agents: turn on the "
            "holdout in your bank to measure them."
        )

    def closing(self, *, bank: str, address: str, stats: dict[str, Any]) -> None:
        self._heading("Look around")
        self._wrap(
            f"Run `reasoningbank serve` if it is not running, sign in, and open the bank {bank}. "
            f"It has {stats['trajectories']} runs, {stats['memories']} memories, and "
            f"{stats['open_contradictions'] + stats['pending_memories']} items to review."
        )
        self._console.print(f"\n  {address}", soft_wrap=True)
        command = "reasoningbank demo" + ("" if bank == "demo" else f" --bank {shlex.quote(bank)}")
        self._console.print(f"\n  {command} --without-memory   the control")
        self._console.print(f"  {command} --remove           delete the bank")

    def _bar(self, runs: Sequence[Run], colour: str) -> Text:
        won = sum(run.succeeded for run in runs)
        filled = round(BAR * won / len(runs)) if runs else 0
        bar = (self._full * filled, colour), (self._empty * (BAR - filled), "dim")
        return Text.assemble(*bar, f" {won:>3}/{len(runs):<3}")

    def _wrap(self, text: str, *, first: str = "", rest: str = "") -> None:
        if self._console.options.ascii_only:
            text = text.replace("“", '"').replace("”", '"').replace("…", "...")
        width = min(self._console.width, WIDTH)
        self._console.print(textwrap.fill(text, width, initial_indent=first, subsequent_indent=rest))

    def _heading(self, text: str) -> None:
        self._console.print(f"\n{text}", style="bold")

    def _paragraph(self, text: str) -> None:
        self._console.print()
        self._wrap(text)


def conclusion(low: float, high: float) -> str:
    if low > 0:
        return "The interval is above zero: memory helped in this simulation."
    if high < 0:
        return "The interval is below zero: tasks with memory did worse in this simulation."
    return "The interval includes zero: this simulation shows no gain."
