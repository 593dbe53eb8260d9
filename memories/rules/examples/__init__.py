"""Worked examples: `from_run` and `from_solution` write one, and `choosing` picks the best for a query."""

from memories.rules.examples.writing import Masked, Worked, from_run, from_solution

__all__ = ["Masked", "Worked", "from_run", "from_solution"]
